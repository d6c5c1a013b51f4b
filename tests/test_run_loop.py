"""The options of a developer's loop: -k, -v, -x and --failed."""

import json
import os
import re
import shlex
import subprocess

import pytest
from stacks import need, need_programs

GRID = """
    axes: {n: [1, 2, 12], mode: [a b, c]}
    cases:
      prepare: {over: [], command: "true"}
      halo: {over: [n], needs: prepare, command: "true"}
      halo_wide: {over: [mode], command: "true"}
    """


def ids(cells):
    return " ".join(cell["id"] for cell in cells)


@pytest.mark.parametrize(
    ("patterns", "chosen"),
    [
        (["wide"], "halo_wide:mode=a%20b halo_wide:mode=c"),
        (["a b"], "halo_wide:mode=a%20b"),
        (["a%20b"], "halo_wide:mode=a%20b"),
        (["halo:*=?"], "halo:n=1 halo:n=2 prepare"),
        (["n=1", "2"], "halo:n=12 prepare"),
    ],
)
def test_k_takes_cells_by_text_or_glob_with_what_they_need(project, patterns, chosen):
    project.suite(GRID)
    options = [word for pattern in patterns for word in ("-k", pattern)]
    assert sorted(ids(project.listed(*options)).split()) == chosen.split()


def test_k_narrows_other_selections_and_marks_the_run_as_partial(project):
    project.write("cells", "halo_wide:mode=c\nhalo:n=2\n")
    run = project.run(GRID, "--cells", "cells", "-k", "wide")
    assert ids(run.cells) == "halo_wide:mode=c"
    assert project.run(None, "-k", "wide").results["selection"]["named"]


def test_v_shows_lines_while_the_program_runs_even_unfinished_ones(project):
    project.write("t.sh", 'echo one; printf two; until [ -e "$1" ]; do sleep 0.05; done; echo\n')
    project.suite('cases: {t: {command: "sh ${suite.dir}/t.sh ${suite.dir}/go"}}')
    process = project.start("run", "-v")
    lines = [process.stdout.readline() for _ in range(3)]
    project.write("go", "")
    run = project.collect(process)
    assert lines[1:] == ["[rank 0] one\n", "[rank 0] two\n"]
    assert "[rank 0]" not in run.stdout


def test_v_hides_secrets_and_makes_control_characters_harmless(project):
    project.write(
        "t.sh",
        r"""
        printf 'a hunter'; sleep 0.1; printf '2-xyz b\n'
        printf 'c hunt\033[1mer2-xyz\033]0;title\a\b\377\r\n\n%s\nend' "$KEY_TOKEN"
        """,
    )
    env = {"MY_TOKEN": "hunter2-xyz", "KEY_TOKEN": "first-half\nsecond-half"}
    run = project.run('cases: {t: {command: "sh ${suite.dir}/t.sh"}}', "-v", env=env)
    shown = [line[9:] for line in run.stdout.splitlines() if line.startswith("[rank 0]")]
    assert shown == ["a *** b", r"c ***\x08\xff", "", "***", "end"]


def test_v_marks_ranks_and_cells_also_in_repro(project):
    need_programs("mpiexec.mpich")
    suite = """
        axes: {mpi: [mpich], ranks: [1, 2]}
        cases: {t: {command: [sh, -c, 'echo I am $PMI_RANK >&2']}}
        """
    assert "I am" not in project.run(suite).stdout
    assert "[t:mpi=mpich,ranks=2 rank 1] I am 1\n" in project.run(None, "-v").stdout
    again = project.command("repro", "rankgrid-out", "t:mpi=mpich,ranks=2", "-v")
    assert "\n[rank 1] I am 1\n" in again.stdout


def verdicts(run):
    return {cell["id"]: cell["verdict"] for cell in run.cells}


def started_last(run):
    events = [json.loads(line) for line in (run.out / "journal.jsonl").read_text().splitlines()]
    last = max(i for i, event in enumerate(events) if event["event"] in ("run", "resume"))
    return [event["id"] for event in events[last:] if event["event"] == "start"]


STEPS = """
    axes: {n: [1, 2, 3]}
    cases: {t: {cwd: ., command: [sh, -c, "test ${n} = 1 -o -e fixed"]}}
    """


def test_x_stops_and_what_did_not_run_is_never_green(project):
    run = project.run(STEPS, "-x", "-j1")
    assert (run.status, list(verdicts(run).values())) == (1, ["pass", "fail", "not-run"])
    assert run.cell(n=3)["message"] == "-x stopped the run at t:n=2"
    project.write("fixed", "")
    run = project.run(None, "--failed")
    assert (run.status, list(verdicts(run).values())) == (3, ["pass", "pass", "not-run"])
    run = project.run(None, "--resume")
    assert (run.status, started_last(run)) == (0, ["t:n=3"])


def test_x_lets_running_cells_and_clean_ups_finish(project):
    need(len(os.sched_getaffinity(0)) > 1, "two cores")
    suite = """
        cases:
          serve: {command: "true", finally: stop}
          slow:
            needs: serve
            cwd: .
            command: [sh, -c, 'until grep -q exited rankgrid-out/journal.jsonl; do sleep .05; done']
          bad: {needs: serve, command: "false"}
          later: {needs: slow, command: "true", finally: unused}
          unused: {command: "true"}
          stop: {command: "true"}
        """
    assert verdicts(project.run(suite, "--fail-fast", "-j2")) == {
        **dict.fromkeys(["serve", "slow", "stop"], "pass"),
        **dict.fromkeys(["later", "unused"], "not-run"),
        "bad": "fail",
    }


def test_x_waits_for_retries_and_cuts_repeats_short(project):
    suite = """
        cases:
          a: {cwd: ., command: [sh, -c, "echo >> a; test $(wc -l < a) != 1"]}
          b: {cwd: ., command: [sh, -c, "echo >> b; test $(wc -l < b) -lt 3"]}
        """
    run = project.run(suite, "-x", "-j1", "--retries", "1", "--repeat", "50")
    assert verdicts(run) == {"a": "flaky", "b": "fail"}
    assert run.cell("b")["notes"] == ["the run stopped after 3 of its 50 repeats"]
    assert "of its 50 repeats" in run.cell("a")["notes"][0]


BUILT = """
    builds: {app: {inputs: [a.c], command: "cc ${suite.dir}/a.c -o app"}}
    cases:
      good: {build: app, command: "${build.dir}/app"}
      bad: {build: app, command: "${build.dir}/app x"}
      other: {command: [echo, kept]}
    """


def test_failed_rebuilds_and_labels_what_it_keeps(project):
    project.write("a.c", "int main(int argc, char **argv) { return argc > 1; }")
    project.run(BUILT, out="my out")
    run = project.run(None, "--failed", out="my out")
    assert (run.status, started_last(run), "outdated" in run.stdout) == (1, ["bad"], False)

    project.write("a.c", "int main(void) { return 0; }")
    (again,) = re.findall("after a fix: rankgrid (.*)", run.stdout)
    run = project.collect(project.start(*shlex.split(again)), "my out")
    assert (run.status, started_last(run), run.results["dirty"]) == (0, ["bad"], True)
    labelled = {cell["id"]: cell["notes"] for cell in run.cells if cell.get("notes")}
    assert labelled == {"good": [f"outdated: {project.dir}/a.c has changed"]}
    assert run.output(run.cell("other")) == "kept\n"
    assert run.stdout.splitlines()[-1].startswith("3 passed, 0 failed (1 outdated) in ")
    for text in (run.stdout, *((run.out / f).read_text() for f in ("junit.xml", "report.html"))):
        assert "1 result is outdated, since --failed did not run it again" in text

    run = project.run(None, "--failed", out="my out")
    assert started_last(run) == [] and "1 result is outdated" in run.stdout
    run = project.run(None, "--resume", out="my out")
    assert started_last(run) == ["good"] and "outdated" not in run.stdout


def test_failed_sees_an_edit_behind_an_incremental_build(project):
    need_programs("make")
    project.write("a.c", "int main(int argc, char **argv) { return argc > 1; }")
    project.write("Makefile", f"app: {project.dir}/a.c\n\tcc $< -o app\n")
    build = '{incremental: true, command: "make -f ${suite.dir}/Makefile"}'
    project.run(re.sub(r"\{inputs.*\}(?=\})", build, BUILT))
    project.write("a.c", "int main(void) { return 0; }")
    run = project.run(None, "--failed")
    assert run.status == 0 and run.cell("good")["notes"][0].startswith("outdated: ")


def test_failed_takes_an_edited_suite_and_forgets_no_failure(project):
    project.run(STEPS, "--require", "n == 9")
    run = project.run(STEPS.replace(", 3]", "]").replace("-e fixed", "1"), "--failed")
    assert list(verdicts(run).values()) == ["pass", "pass", "fail"]
    assert run.cell(n=1)["notes"] == ["outdated: the suite has changed"]
    assert run.results["problems"] == ["no cell matches --require n == 9"]
    assert "-e fixed" not in (run.out / "suite.resolved.yaml").read_text()


def test_failed_with_x_keeps_the_failures_that_it_did_not_reach(project):
    project.run(STEPS)
    run = project.run(None, "--failed", "-x", "-j1")
    assert (started_last(run), list(verdicts(run).values())[1:]) == (["t:n=2"], ["fail", "fail"])


def test_failed_runs_the_tests_of_a_build_that_had_failed(project):
    need_programs("cmake", "ctest")
    suite = """
        builds: {b: {inputs: [CMakeLists.txt], command: "cmake ${suite.dir}"}}
        cases: {tests: {build: b, discover: {ctest: "${build.dir}"}}}
        """
    lists = "project(p NONE)\nenable_testing()\nadd_test(one true)\n"
    project.write("CMakeLists.txt", lists + "broken(")
    assert verdicts(project.run(suite)) == {"tests": "error"}
    project.write("CMakeLists.txt", lists)
    run = project.run(None, "--failed")
    assert (run.status, verdicts(run)) == (0, {"tests": "skip", "tests.one": "pass"})


TWO_BUILDS = """
    axes: {kind: [a, b]}
    builds:
      b:
        over: [kind]
        incremental: true
        command: cp ${suite.dir}/${kind} CTestTestfile.cmake
    cases: {tests: {build: b, discover: {ctest: "${build.dir}"}}}
    """
TWO_TESTS = "add_test(one true)\nadd_test(two true)\n"


def test_a_mended_build_leaves_no_problem_behind_k_and_failed(project):
    need_programs("ctest")
    project.write("a", TWO_TESTS)
    run = project.run(TWO_BUILDS, "-k", "one")
    assert verdicts(run) == {"tests:kind=b": "error", "tests.one:kind=a": "pass"}
    assert project.run(None, "--failed", "-k", "one").results["problems"] == []
    assert "the tests of tests are not known: the build b:kind=b" in project.command("list").stderr
    project.write("b", TWO_TESTS)
    run = project.run(None, "--failed", "-k", "one")
    assert (run.status, started_last(run)) == (0, ["tests.one:kind=b"])


def test_a_build_that_broke_between_two_runs_of_failed_is_forgotten(project):
    need_programs("ctest")
    project.write("a", "add_test(one false)")
    project.write("b", TWO_TESTS)
    project.run(TWO_BUILDS)
    (project.dir / "a").unlink()
    for _ in range(2):
        (problem,) = project.run(None, "--failed").results["problems"]
        assert "the build b:kind=a failed" in problem
    project.write("a", TWO_TESTS)
    assert project.run(None, "--failed").status == 0


def test_k_with_a_value_makes_no_build_for_other_values(project):
    need_programs("ctest")
    project.write("a", TWO_TESTS)
    run = project.run(TWO_BUILDS, "-k", "kind=a", "-k", "two")
    assert (run.status, verdicts(run)) == (0, {"tests.two:kind=a": "pass"})
    assert "kind=b" not in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run halo", "this argument names a suite; to choose cells by name, use -k halo"),
        ("list halo:n=2", "use -k halo:n=2"),
        ("run rankgrid.yaml halo", "one argument too many; to choose cells by name, use -k"),
        ("run /bin/true", "rankgrid exec -- /bin/true"),
        ("list --only halo", "use -k halo"),
        ("run -k hlao", "no cell's id matches -k hlao; did you mean 'halo'?"),
        ("list -k HALO", "did you mean 'halo'?"),
        ("list -k 'wi?e'", "did you mean '*wi?e*'?"),
        ("list -k 'n == 2'", "--only an expression"),
        ("list -k zzzzzz", "`rankgrid list` shows the ids, such as prepare"),
        ("list -k wide -k n=2", "must meet all the options"),
        ("run --only 'n > 20'", "no cell meets --only 'n > 20'; n has 1, 2, 12"),
        ("list --only 'has(mpi.vendor)'", "did you mean 'mpi.name'?"),
        ("list --only 'has(mpi.cc)'", "did you mean 'mpi.compiler'?"),
        ("list --only 'has(gpu.arch)'", "did you mean 'gpu.architecture'?"),
        ("list --only 'has(host.memory)'", "choose from: host.arch, host.cores, host.kernel"),
        ("list --only 'cores > 1'", "did you mean 'host.cores'?"),
        ("run --failed", "there is no earlier run in rankgrid-out"),
        ("run --failed --resume", "cannot be given with"),
        ("run -k halo --cover 2", "narrow a cover with --only"),
    ],
)
def test_a_wrong_command_line_gets_a_suggestion(project, words, said):
    project.suite(GRID)
    done = project.command(*shlex.split(words))
    assert said in done.stderr
    assert done.returncode != 0 or "# 0 cells" in done.stdout


def test_a_command_cannot_begin_with_a_variable(project):
    project.suite("cases: {t: {command: N=1 true}}")
    done = project.command("run")
    assert done.returncode == 2 and "set N under 'env:'" in done.stderr
    assert project.run("cases: {t: {command: env N=1 printenv N}}").status == 0


def test_repro_takes_a_part_of_an_id(project):
    project.run(GRID)
    parts = {"n=1": "halo:n=1", "12": "halo:n=12", "n=2,halo": "halo:n=2", "p*e": "prepare"}
    for part, whole in parts.items():
        done = project.command("repro", "rankgrid-out", part)
        assert done.returncode == 0 and f"the cell is {whole}\n" in done.stderr
    done = project.command("repro", "rankgrid-out", "halo")
    assert done.returncode == 2 and "matches 3 cells; name one:\n  halo:n=1  pass" in done.stderr


CRASH = """
    #include <pthread.h>
    #include <stdio.h>
    #include <unistd.h>
    static void *idle(void *none) { pause(); return none; }
    static int load(int *place)
    {
        return *place; /* key: hunter2-xyz */
    }
    int main(void)
    {
        pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL);
        fputs("loading\\n", stderr);
        return load(NULL);
    }
    """


def test_the_console_ends_with_the_users_frames_and_the_next_command(project):
    source = project.write("a.c", CRASH)
    subprocess.run(["cc", "-g", "-pthread", "a.c", "-o", "app"], cwd=project.dir, check=True)
    run = project.run('cases: {t: {command: "${suite.dir}/app"}}', env={"A_TOKEN": "hunter2-xyz"})
    assert run.stdout.split("(a.c:7)\n", 2)[2].splitlines()[:-1] == [
        '      when: case == "t"',
        "      rank 0:",
        "        load (a.c:7)",
        "          7 | return *place; /* key: *** */",
        "        main (a.c:13)",
        "      stderr of rank 0 ends:",
        "        | loading",
        "      log: rankgrid-out/cells/t/rank0.stderr.log",
        "",
        "Failed cells:",
        "  t",
        "Next:",
        "  to run the first alone: rankgrid repro rankgrid-out t",
        "  to run them after a fix: rankgrid run --failed --out=rankgrid-out",
        "",
    ]
    assert "thread " in run.cell()["diagnosis"] and "_start" in run.cell()["diagnosis"]
    later = (project.dir / "app").stat().st_mtime + 5
    os.utime(source, (later, later))
    assert "*place" not in project.run(None).stdout


def test_a_silent_hang_names_no_log(project, both_mpis):
    """Its only log is the launcher's complaint of being stopped."""
    launcher = project.write(
        "launcher",
        '#!/bin/sh\necho "waiting for the ranks" >&2; exec mpiexec.mpich "$@"',
        executable=True,
    )
    run = project.run(f"""
        axes: {{mpi: {{mpich: {{launcher: {launcher}}}}}, ranks: [1]}}
        cases: {{t: {{command: sleep 60, timeout: 500ms, observe: off}}}}
    """)
    assert "timed out" in run.stdout and "log: " not in run.stdout


def test_a_failed_fortran_check_shows_its_line_and_no_raw_backtrace(project):
    need_programs("gfortran")
    project.write("a.f90", "program p\ninteger :: a(3), i = 4\na(i) = 1\nend\n")
    subprocess.run(
        ["gfortran", "-g", "-fcheck=all", project.dir / "a.f90"], cwd=project.dir, check=True
    )
    shown = project.run('cases: {t: {command: "${suite.dir}/a.out"}}').stdout
    assert "p (a.f90:3)\n          3 | a(i) = 1\n" in shown and " 0x" not in shown
    assert "| Fortran runtime error: Index '4'" in shown


def test_many_noisy_failures_still_end_in_one_screen(project):
    cases = {
        f"c{i}": {"command": ["sh", "-c", f"seq 50; echo why{'x' * i}; exit {i}"]}
        for i in range(1, 13)
    }
    run = project.run(f"axes: {{n: [1, 2]}}\ncases: {json.dumps(cases)}")
    ending = run.stdout[run.stdout.index("24 failures, 12 causes") :]
    assert len(ending.splitlines()) <= 60 and "2 more causes are in the reports" in ending
    assert "| whyxxxx\n" in ending and "  c10:n=1\n  and 14 more\n" in ending
