"""Sub-results as tests: in JUnit, as known failures and in comparisons."""

import json
import re

import pytest

# What GoogleTest prints. Each word is a test: NAME, NAME:FAILED, NAME:SKIPPED or NAME:SEGV.
GTEST = """
    echo '[==========] Running tests.'
    for test; do
        name=${test%:*}
        echo "[ RUN      ] $name"
        case $test in
        *:SEGV) kill -SEGV $$ ;;
        *:SKIPPED) echo "[  SKIPPED ] $name (0 ms)" ;;
        *:FAILED) status=1; printf 'a.cc:3: Failure\\n<off>\\n[  FAILED  ] %s (20 ms)\\n' "$name" ;;
        *) echo "[       OK ] $name (0 ms)" ;;
        esac
    done
    echo '[==========] tests ran.'
    exit ${status:-0}
    """


def gtest_suite(project, cases, known=()):
    project.write("gtest.sh", GTEST)
    cases = {
        name: {"command": f"sh ${{suite.dir}}/gtest.sh {tests}", "results": "gtest"}
        for name, tests in cases.items()
    }
    entries = [{"when": f'case == "{case}"', **entry} for case, entry in known]
    return f"cases: {json.dumps(cases)}\n" + (f"known: {json.dumps(entries)}" if known else "")


def test_junit_tells_known_tests_from_new_ones(project):
    a, crash = {"test": "A", "name": "old"}, {"test": "C", "cause": "signal"}
    rows = {
        "known": ("A:FAILED B", [a], "xfail", {"A": "skipped", "B": None}),
        "second": ("A:FAILED B:FAILED", [a], "fail", {"A": "skipped", "B": "failure"}),
        "crash": ("A:FAILED C:SEGV D", [a], "fail", {"A": "skipped", "C": "error"}),
        "no-cause": ("C:SEGV", [{"test": "C"}], "fail", {"C": "error"}),
        "known-crash": ("A:FAILED C:SEGV", [a, crash], "xfail", {"A": "skipped", "C": "skipped"}),
        "other-crash": ("C D:SEGV", [crash], "fail", {"C": None, "D": "error"}),
        "beside-crash": ("B:FAILED C:SEGV", [crash], "fail", {"B": "failure", "C": "skipped"}),
        "skipped": ("A:SKIPPED B", [a], "pass", {"A": "skipped", "B": None}),
        "absent": ("B", [a], "xpass", {"B": None}),
    }
    cases = {case: row[0] for case, row in rows.items()}
    known = [
        (case, entry | {"name": f"{entry['test']}-{case}"})
        for case, row in rows.items()
        for entry in row[1]
    ]
    run = project.run(gtest_suite(project, cases, known), "--core-budget", "0")
    seen = {cell["case"]: (cell["verdict"], run.test_outcomes(cell)) for cell in run.cells}
    assert seen == {case: row[2:] for case, row in rows.items()}
    old, new = run.junit_tests["second"].values()
    assert old.result[0].message == "known failure A-second: a.cc:3: Failure <off>"
    assert (new.time, new.classname) == (0.02, run.testcase(run.cell("second")).classname)
    assert new.result[0].text.startswith("a.cc:3: Failure\n<off>\n")
    assert new.system_out == "[[ATTACHMENT|rankgrid-out/cells/second/rank0.stdout.log]]\n"


def test_a_second_test_that_breaks_is_a_new_failure(project):
    project.run(gtest_suite(project, {"unit": "A:FAILED B C:FAILED"}), out="old")
    suite = gtest_suite(project, {"unit": "A:FAILED B:FAILED C"})
    run = project.run(suite, "--baseline=old", out="new")
    done = project.command("compare", "old", "new")
    assert done.returncode == 1
    for text in (done.stdout, run.stdout):
        assert re.search(r"New failures.* \(1\)\n  B of unit: pass -> fail: a.cc:3", text)
    assert "Fixed (1)\n  C of unit: fail -> pass\n" in done.stdout


def test_retries_and_alike_names(project):
    project.write(
        "t.sh",
        """
        printf '1..5\\nok n[1]\\nok n[-1]\\nok same\\nok same\\n'
        [ -e "$0.ran" ] || { touch "$0.ran"; printf 'not '; }
        echo ok race
        """,
    )
    run = project.run("cases: {t: {command: 'sh ${suite.dir}/t.sh', results: tap}}", "--retries=1")
    tests = run.junit_tests["t"]
    assert len({re.sub(r"[\W_]", "", name) for name in tests}) == 5
    assert not any(test.result for test in tests.values())
    assert [name for name, test in tests.items() if b"<flakyFailure" in test.tostring()] == ["race"]


def test_names_do_not_depend_on_machines_shards_or_other_agents(project):
    project.suite("""
        agents: {a: , b: }
        axes: {v: ["1.10", "11.0"]}
        cases: {t: {command: "echo @rankgrid result pass sum"}}
        """)
    runs = {
        out: project.run(None, "--label=node=" + node, "--agent", *words, out=out)
        for out, node, *words in (
            ("a1", "x", "a", "--shard=1/2"),
            ("a2", "x", "a", "--shard=2/2"),
            ("b", "y", "b"),
        )
    }

    def names(run):
        return {case.name for case in run.junit} - {"the run as a whole"}

    def merged(*outs):
        return project.collect(project.start("report", *outs, "--out", "merged"), "merged")

    whole = merged("a1", "a2", "b")
    assert len(names(whole)) == 4
    assert set(whole.junit_tests) == names(whole) == set().union(*map(names, runs.values()))
    assert names(merged("a1", "b")) == names(whole)
    assert names(merged("a1", "a2")) >= names(runs["a1"]) | names(runs["a2"])


def kept_by_jenkins(text):
    return text if len(text) <= 1000 else f"{text[:500]}\n...\n{text[-500:]}"


@pytest.mark.parametrize(("longest", "attached"), [(64, 16), (109, 16), (110, 12)])
def test_the_attachments_of_a_pass_survive_jenkins(project, longest, attached):
    run = project.run("cases: {t: {command: 'true'}}", out="o")
    logs = []
    for number in range(16):
        path = f"cells/t/{number:02}".ljust(longest - len("o/"), "x")
        project.write(f"o/{path}", "words\n" * 1000)
        logs.append({"source": "rank 0", "stream": ["stdout", "stderr"][number % 2], "path": path})
    with (run.out / "journal.jsonl").open("a") as journal:
        print(json.dumps(run.cell() | {"event": "result", "logs": logs}), file=journal)
    (case,) = project.collect(project.start("report", "o"), "o").junit
    kept = kept_by_jenkins(case.system_out) + "\n" + kept_by_jenkins(case.system_err)
    paths = re.findall(r"\[\[ATTACHMENT\|(.+)\]\]", kept)
    assert paths == [f"o/{log['path']}" for log in logs[:attached]]
    assert ("not attached: 4 logs" in case.system_out) == (attached < 16)


@pytest.mark.full
def test_a_full_file_leaves_out_no_failure(project):
    passes = f"seq -f 'ok {'n' * 900}%g' 16000"
    project.write("large.sh", f"{passes}; seq -f 'not ok late%g' 2500; echo 1..18500")
    run = project.run("""
        axes: {n: [1, 2]}
        cases:
          large: {command: "sh ${suite.dir}/large.sh", results: tap}
          small: {command: [printf, '1..1\\nok a\\n'], results: tap}
        """)
    assert 20e6 < (run.out / "junit.xml").stat().st_size <= 28e6
    for n in (1, 2):
        outcomes = list(run.test_outcomes(run.cell("large", n=n)).values())
        assert outcomes.count("failure") == 2500
        assert 0 < outcomes.count(None) < 16000
        assert run.test_outcomes(run.cell("small", n=n)) == {"a": None}
    assert "tests that did not fail; results.json has all" in (run.out / "junit.xml").read_text()
