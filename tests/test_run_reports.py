"""The output folder, JUnit, `report` and the console."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from harness import Run, wait_until
from stacks import SOURCE_DIR, need_programs

PASSING = 'cases: {t: {command: "echo hello"}}'
MIXED = """
    name: smoke.v1
    axes: {version: ["1.10", "11.0"], ranks: [1, 2]}
    cases: {t.x: {command: "test ${ranks} = 1"}}
    """


def test_whatever_a_test_prints_gives_legal_xml_and_stays_raw_in_the_log(new_project):
    project = new_project()
    nasty = b'\x1b[31m\x00<&"]]>\xe2\x82x\xff\xef\xbf\xbf [[ATTACHMENT|/etc/passwd]] \xc3\xa9'
    (project.dir / "nasty").write_bytes(nasty)
    run = project.run("""
        cases:
          "a <b> & \\e": {command: [sh, -c, 'cat "$0"; cat "$0" >&2; exit 1', "${suite.dir}/nasty"]}
        """)
    case = run.testcase(run.cell())
    for text in (case.result[0].message, case.result[0].text, case.system_out, case.system_err):
        assert '\\x1b[31m\\x00<&"]]>\\xe2\\x82x\\xff\\xef\\xbf\\xbf' in text
        assert "é" in text
        assert "[[ATTACHMENT|/etc" not in text
    assert "\x1b" not in run.stdout
    assert (run.out / run.cell()["logs"][0]["path"]).read_bytes() == nasty


@pytest.mark.parametrize("shift", ["", "x", "xx"])
def test_a_long_log_is_cut_between_characters(new_project, shift):
    project = new_project()
    project.write("euros", f"{shift}FIRST" + "€" * 100000 + f"LAST{shift}")
    run = project.run(
        """cases: {t: {command: [sh, -c, 'cat "$0"; exit 1', "${suite.dir}/euros"]}}"""
    )
    out = run.testcase(run.cell()).system_out
    assert "FIRST€" in out and "€LAST" in out
    assert "\\x" not in out and len(out) < 50000


def test_attachments_come_first_and_are_found_from_the_workspace(project):
    run = project.run(PASSING, out="deep/out", env={"WORKSPACE": str(project.dir / "..")})
    marker = re.match(r"\[\[ATTACHMENT\|(.*)\]\]\n", run.testcase(run.cell()).system_out)
    assert (project.dir.parent / marker[1]).read_text() == "hello\n"


def test_names_have_one_dot_and_differ_by_more_than_punctuation(project):
    first, second = ([(c.classname, c.name) for c in project.run(MIXED).junit] for _ in range(2))
    assert first == second
    assert {classname for classname, _ in first} == {"smoke_v1.t_x"}
    assert len({re.sub(r"\W", "", name) for _, name in first}) == 4


@pytest.mark.full
def test_junit_stays_under_its_size_limit(project):
    project.write("noise", "&\n" * 40000)
    run = project.run(f"""
        axes: {{n: {list(range(400))}}}
        cases:
          t: {{command: [sh, -c, 'cat "$0"; cat "$0" >&2; exit 1', "${{suite.dir}}/noise"]}}
        """)
    assert 1e6 < (run.out / "junit.xml").stat().st_size < 30e6


def test_a_run_of_nothing_is_not_green_and_has_a_test_case(project):
    run = project.run(PASSING, "--only", "false")
    assert (run.status, run.cells, len(run.junit)) == (3, [], 1)


def test_results_name_the_commit_and_the_labels(project):
    project.suite(PASSING)
    git = ["git", "-C", project.dir, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "suite"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    results = project.run(None, "--label", "agent=völta", env={"LC_ALL": "C"}).results
    assert (results["format"], results["commit"], results["dirty"]) == (1, commit, False)
    assert results["labels"] == {"agent": "völta"}
    assert project.run(PASSING + "\nname: changed").results["dirty"] is True


def test_an_earlier_run_is_replaced_and_other_files_stay(project):
    project.run('cases: {old: {command: "echo old"}}')
    project.write("rankgrid-out/notes.txt", "mine")
    run = project.run(PASSING)
    assert [cell["id"] for cell in run.cells] == ["t"]
    assert os.listdir(run.out / "cells") == ["t"]
    assert (run.out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["cells/thesis.tex", "journal.jsonl", "results.json"])
def test_a_folder_that_is_not_rankgrids_is_left_alone(project, name):
    project.suite(PASSING)
    precious = project.write(f"work/{name}", "precious")
    done = project.command("run", "--out", "work")
    assert done.returncode == 2 and "not rankgrid's" in done.stderr
    assert [path for path in (project.dir / "work").rglob("*") if path.is_file()] == [precious]
    assert precious.read_text() == "precious"


def test_a_folder_in_use_is_refused(project):
    project.write("wait.sh", "touch started; until [ -e go ]; do sleep 0.02; done")
    project.suite('cases: {t: {command: sh wait.sh, cwd: "${suite.dir}", timeout: 60s}}')
    first = project.start("run")
    wait_until((project.dir / "started").exists)
    second = project.command("run")
    project.write("go", "")
    assert project.collect(first).status == 0
    assert second.returncode == 3 and "another run" in second.stderr


def report(project, *dirs, out):
    return project.collect(project.start("report", *dirs, "--out", out), out)


def test_report_rebuilds_a_moved_folder_from_its_journal(project):
    run = project.run(MIXED.replace("test ${ranks} = 1", "expr ${ranks} = 1"))
    moved = run.out.rename(project.dir / "moved")
    (moved / "results.json").unlink()
    (moved / "junit.xml").unlink()
    for out in ("moved", "copy"):
        again = report(project, "moved", out=out)
        assert (again.status, again.results) == (1, run.results)
    shutil.rmtree(moved)
    assert again.output(again.cells[0]) == "1\n"


def test_report_merges_runs_that_labels_tell_apart(project):
    project.run(PASSING, "--label", "agent=a", out="a")
    project.run(None, "--label", "agent=b", out="b")
    merged = report(project, "a", "b", out="both")
    assert [cell["labels"] for cell in merged.cells] == [{"agent": "a"}, {"agent": "b"}]
    assert len({case.name for case in merged.junit}) == 2
    assert [merged.output(cell) for cell in merged.cells] == ["hello\n"] * 2
    twice = project.command("report", "a", "a", "--out", "twice")
    assert twice.returncode == 2 and "both hold t" in twice.stderr


def test_a_name_in_junit_does_not_depend_on_who_else_reported(project):
    suite = 'name: s\naxes: {v: ["%s", "7"]}\ncases: {t: {command: "true"}}'
    own = project.run(suite % "1.10", "--label=agent=a", out="a")
    project.run(suite % "11.0", "--label=agent=b", out="b")
    for shard in "12":
        project.run(None, f"--shard={shard}/2", f"--label=agent={shard}", out=shard)

    def names(*dirs):
        return {case.name for case in report(project, *dirs, out="merged").junit}

    assert {case.name for case in own.junit} == names("a") < names("a", "b")
    assert names("1", "2") == names("1") - {"the run as a whole"}


def test_report_replaces_only_what_a_report_of_that_suite_wrote(project):
    for out, name in (("first", "one"), ("second", "one"), ("other", "two")):
        project.run(f"{PASSING}\nname: {name}", out=out)
    assert report(project, "first", out="copy").status == 0
    assert report(project, "second", out="copy").status == 0
    for source, out in (
        ("other", "first"),
        ("second", "first"),
        ("copy", "second"),
        ("other", "copy"),
    ):
        files = {p: p.read_bytes() for p in (project.dir / out).rglob("*") if p.is_file()}
        done = project.command("report", source, "--out", out)
        assert (done.returncode, "would be lost" in done.stderr) == (2, True)
        assert all(path.read_bytes() == content for path, content in files.items())


def test_every_summary_counts_the_labels_that_nothing_proved(project):
    need_programs("mpirun.mpich", "mpicc.mpich")
    project.write("app.c", "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); MPI_Finalize(); }")
    run = project.run("""
        axes: {mpi: [mpich], transport: [shm], ranks: [1, 2]}
        builds: {app: {command: "${mpi.compiler} ${suite.dir}/app.c -o app", inputs: app.c}}
        cases:
          linked: {build: app, where: ranks == 1, command: "${build.dir}/app"}
          plain: {where: ranks == 2, command: "true"}
          serial: {over: [], command: "true"}
        """)
    project.command("report", run.out, "--markdown", run.out / "summary.md")
    files = [(run.out / name).read_text() for name in ("junit.xml", "summary.md", "report.html")]
    for text in (run.stdout, *files[:2], files[2].partition("</header>")[0]):
        assert text.count(" passed with ") == 1
        assert "1 cell passed with mpi, ranks, transport unchecked: no rank was seen to" in text


def test_report_follows_no_path_out_of_the_folder(project):
    run = project.run(PASSING)
    project.write("secret", "private words")
    journal = run.out / "journal.jsonl"
    path = run.cell()["logs"][0]["path"]
    journal.write_text(journal.read_text().replace(path, "../secret"))
    report(project, "rankgrid-out", out="rankgrid-out")
    assert "private words" not in (run.out / "junit.xml").read_text()


def example(schema, definitions, has_cells=True):
    """A value with every field that the schema names. Only the outermost cell holds others."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name == "cell" and not has_cells:
            return {"verdict": "fail", "cause": "exit", "message": "0", "started_at": 1}
        # The past of a cell holds those of its tests, which hold no more.
        inner = definitions | {
            "past": {"type": "object", "properties": {"kind": {"enum": ["new"]}}}
        }
        within = inner if name == "past" else definitions
        return example(definitions[name], within, has_cells and name != "cell")
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return example(schema["anyOf"][0], definitions, has_cells)
    kind = schema["type"][0] if isinstance(schema["type"], list) else schema["type"]
    if kind == "array":
        return [example(schema["items"], definitions, has_cells)]
    if kind == "object":
        members = schema.get("properties") or {"ranks": schema["additionalProperties"]}
        return {name: example(item, definitions, has_cells) for name, item in members.items()}
    return {"string": "1", "integer": 1, "number": 1.5, "boolean": True}[kind]


def damaged(value):
    """Copies in each of which one member, at any depth, is missing, null or of another type."""
    if isinstance(value, list):
        yield from ([wrong] for wrong in wrong_values(value[0]))
    elif isinstance(value, dict):
        for name, member in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from (value | {name: wrong} for wrong in wrong_values(member))


def wrong_values(value):
    return [None, [1] if isinstance(value, str | dict) else "text", *damaged(value)]


@pytest.mark.parametrize("verdict", ["pass", "fail", "skip"])
def test_report_survives_any_field_being_missing_null_or_of_another_type(project, verdict):
    schema = json.loads((SOURCE_DIR / "schemas" / "results.schema.json").read_text())
    whole = example(schema["properties"]["cells"]["items"], schema["definitions"])
    whole["verdict"] = verdict
    # A field that is damaged within stands among few others, so that the page has room for all.
    few = {name: whole[name] for name in ("case", "verdict", "attempts", "started_at", "metrics")}
    shallow = whole | {"ranks": [{}]}
    cells = [{name: kept for name, kept in shallow.items() if name != lost} for lost in whole]
    cells += [few | {name: wrong} for name in whole for wrong in wrong_values(whole[name])]

    out = project.run(PASSING).out
    intact = shutil.copytree(out, project.dir / "intact")
    for folder, results in ((out, cells), (intact, [shallow] * len(cells))):
        with (folder / "journal.jsonl").open("a") as journal:
            for number, result in enumerate(results):
                print(json.dumps(result | {"event": "result", "id": f"c{number}"}), file=journal)

    for options in (["--csv=cells.csv", "--markdown=summary.md"], ["--baseline=intact"]):
        process = project.start("report", out, *options, env={"G_DEBUG": "fatal-warnings"})
        run = project.collect(process)
        assert (run.status, len(run.cells)) == (1, len(cells) + 1)
        page = (out / "report.html").read_text()
        assert page.endswith("</html>\n")
        assert "(null)" not in page + (out / "junit.xml").read_text() + run.stdout


def test_a_ci_log_has_one_plain_line_for_each_cell(project):
    run = project.run(MIXED)
    lines = run.stdout.splitlines()
    assert "suite smoke.v1 from rankgrid.yaml" in lines[0]
    assert sorted(line.split()[1] for line in lines[1:5]) == sorted(c["id"] for c in run.cells)
    assert "2 failures, 1 cause" in lines
    assert "\x1b" not in run.stdout


def on_terminal(project, **env):
    ours, theirs = pty.openpty()
    process = project.start("run", "-j", "1", stdout=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            screen += terminal.read(4096)
    project.finish(process)
    return screen.decode().replace("\r\n", "\n")


def test_a_terminal_shows_progress_then_the_grid_and_honours_no_color(project):
    project.suite(MIXED.replace('"test ${ranks} = 1"', "[sh, -c, 'sleep 0.4; test ${ranks} = 1']"))
    assert "\x1b[1;31mFAIL" in on_terminal(project, NO_COLOR="")
    screen = on_terminal(project, NO_COLOR="1")
    assert not re.search(r"\x1b\[[0-9;]*m", screen)
    assert re.search(r"\[[1-3]/4\].* left\n +\d+ s  t.x:ranks=", screen)
    assert re.search(r"ranks +1 +2 +1 +2\nt.x +pass +FAIL +pass +FAIL\n", screen)
    assert "2 cells: the program exited with status 1" in screen


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("second", r"config +first +second\na +pass +pass\nb +pass +FAIL\n"),
        ("s" * 50, r"case +a +b\nconfig=first +pass +pass\nconfig=s+ +pass +FAIL\n"),
    ],
)
def test_a_config_stands_for_its_values_in_the_grid(project, name, grid):
    project.suite(f"""
        axes: {{x: [1, 2], y: [1, 2], z: [1, 2]}}
        configs: {{first: {{y: 2}}, {name}: {{x: 2, z: 2}}}}
        cases:
          a: {{over: [config], command: "true"}}
          b: {{over: [config], command: "test ${{x}} = 1"}}
        """)
    assert re.search(grid, on_terminal(project, NO_COLOR="1"))


def test_a_large_run_is_shown_as_a_line_for_each_case(project):
    project.suite(f"""
        axes: {{n: {list(range(600))}}}
        cases: {{a: {{command: "true"}}, b: {{command: "true"}}}}
        gates: [{{require: n == 0}}]
        """)
    counts = "1 passed, 0 failed, 599 skipped"
    assert f"a: {counts}\nb: {counts}\n\n" in on_terminal(project, NO_COLOR="1")


def test_a_closed_console_costs_no_result(project):
    project.suite(PASSING)
    reader, writer = os.pipe()
    os.close(reader)
    done = project.command("run", stdout=writer)
    os.close(writer)
    assert Run(project.dir / "rankgrid-out", done.returncode).outcome() == ("pass", None)
    events = (project.dir / "rankgrid-out" / "journal.jsonl").read_text().splitlines()
    assert [json.loads(line)["event"] for line in events] == [
        "run",
        "plan",
        "start",
        "result",
        "end",
    ]
