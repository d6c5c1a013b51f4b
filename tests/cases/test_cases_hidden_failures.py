"""Nothing that was seen stays out of the verdict, and the message is the program's own."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from harness import wait_until

DEEDS = Path(__file__).parent / "programs" / "deeds.c"
APP = "${build.dir}/app"
PIPED = ["sh", "-c", '"$@" | cat', "sh", "${mpi.launch}"]


def deeds(*ranks, **keys):
    return {"build": "app", "command": [APP, *ranks], "timeout": "1m", **keys}


def piped(*ranks, **keys):
    return deeds(launch="self", **keys) | {"command": [*PIPED, APP, *ranks]}


def shell(script, **keys):
    return {"command": ["sh", "-c", script], **keys}


def check(project, rows, mpi=None, flags=""):
    """Each row has a case, how its verdict, cause and message begin, and its known failures."""
    suite = {
        "cases": {name: row[0] for name, row in rows.items()},
        "known": [
            {"when": f'case == "{name}"', **known}
            for name, row in rows.items()
            for known in row[2:]
        ],
    }
    if mpi:
        suite["axes"] = {"mpi": [mpi], "ranks": [2]}
        suite["builds"] = {"app": {"command": f"${{mpi.compiler}} -g {flags} {DEEDS} -o app"}}
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in suite.items())
    run = project.run(text, "-j", "4", "--core-budget", "0")
    said = {
        cell["case"]: f"{cell['verdict']} {cell['cause']} {cell['message']}" for cell in run.cells
    }
    assert {name: text for name, text in said.items() if not text.startswith(rows[name][1])} == {}
    return run


def test_an_abort_fails_with_the_programs_own_words(project, mpi):
    run = check(
        project,
        {
            "zero": (deeds("", "ptangled/a0"), "fail exit rank 1 called MPI_Abort with code 0"),
            "asked": (deeds("", "a0", expect={"abort": 0}), "pass"),
        },
        mpi,
    )
    assert run.cell("zero")["message"].endswith("): tangled")
    assert run.cell("zero")["excerpt"]["text"] == "tangled"


@pytest.mark.full
def test_aborts_crashes_and_skips_of_ranks(project, mpi):
    aborted = "fail exit rank 1 called MPI_Abort with code "
    crashed = "fail signal rank 1 died of SIGSEGV in new_fault"
    absent = {"skip_output": "absent"}
    check(
        project,
        {
            "low-byte": (deeds("", "a333"), aborted + "333"),
            "other-code": (deeds("", "a256", expect={"abort": 0}), aborted + "256"),
            "any-status": (deeds("", "a3", expect={"exit": "any"}), aborted + "3"),
            "named-skip": (deeds("", "a77", expect={"skip_exit": 77}), "skip"),
            "piped-abort": (piped("", "a5"), aborted + "5"),
            "piped-asked": (piped("", "a5", expect={"abort": 5}), "pass"),
            "piped-crash": (piped("", "n"), crashed),
            "any-end": (deeds("", "n", expect={"exit": "any-or-crashes"}), "pass"),
            "late-crash": (deeds("f/x1", "f/n", expect={"fails": "true"}), crashed),
            "death-test": (deeds("c", "cexec"), "pass"),
            "skip-then-exit": (deeds("x77", "w/x3"), "fail exit rank 1 exited with status 3"),
            "skip-then-abort": (deeds("x77", "w/a3"), aborted + "3"),
            "skip-of-one": (deeds("pabsent", "f/x3", expect=absent), "fail exit rank 1"),
            "skip-for-all": (deeds("pabsent/f/x1", "f/x1", expect=absent), "skip"),
        },
        mpi,
    )


@pytest.mark.full
def test_an_unobserved_abort_is_told_from_what_mpi_prints(project, mpi):
    """On a busy machine Open MPI 4 may garble its own report, and then says so."""
    run = check(project, {"unobserved": (deeds("", "a0", observe="off"), "")}, mpi)
    cell = run.cell()
    is_garbled = "show_help.c" in run.output(cell, "launcher", "stderr")
    assert (cell["verdict"], cell["message"]) == (
        ("error", "the launcher exited with status 0 before any rank had ended")
        if is_garbled
        else ("fail", "rank 1 called MPI_Abort with code 0")
    )


@pytest.mark.full
def test_a_known_failure_covers_no_other_rank(project, mpi):
    old, order = {"frame": "old_fault"}, {"output": "out of order"}
    run = check(
        project,
        {
            "other-frame": (deeds("o", "n"), "fail signal rank 1 died of SIGSEGV in new_", old),
            "same-frame": (deeds("o", "o"), "xfail", old),
            "both-known": (deeds("o", "n"), "xfail", old, {"frame": "new_fault"}),
            "other-words": (
                deeds("f/pout of order/x1", "f/pwrong energy/x1"),
                "fail exit rank 1 exited with status 1: wrong energy",
                order,
            ),
            "one-speaks": (deeds("f/pout of order/x1", "f/x1"), "xfail", order),
            "silent-crash": (deeds("f/pout of order/x1", "f/n"), "fail signal rank 1", order),
        },
        mpi,
    )
    assert run.cell("other-frame")["culprits"] == [1]
    assert run.cell("other-frame")["signature"] != run.cell("same-frame")["signature"]


@pytest.mark.full
def test_findings_of_ranks(project, mpi):
    found = "fail finding rank 1: UndefinedBehaviorSanitizer: signed integer overflow"
    known = {"cause": "finding"}
    check(
        project,
        {
            "clean": (deeds(), "pass"),
            "found": (deeds("", "u"), found),
            "beside-skip": (deeds("f/x77", "u/f/x77"), found),
            "allowed": (deeds("", "u", expect={"findings": "allow"}), "pass"),
            "known": (deeds("", "u"), "xfail finding", known),
            "known-and-more": (deeds("f/x5", "u"), "fail exit rank 0", known),
        },
        mpi,
        "-fsanitize=signed-integer-overflow",
    )


@pytest.mark.full
def test_the_output_of_a_spawned_process_is_judged(project, both_mpis):
    check(
        project,
        {
            "forbidden": (
                deeds("spERROR", expect={"no_output": "ERROR"}),
                "fail output a spawned process printed",
            ),
            "wanted": (deeds("spready", expect={"output": "^ready$"}), "pass"),
            "reported": (deeds("sp@rankgrid result fail halo"), "fail output halo failed"),
        },
        "openmpi",
    )


@pytest.mark.full
def test_the_abort_of_a_spawned_process_is_no_launch_error(project, both_mpis):
    # Open MPI's launcher then exits with 0, crashes or hangs.
    run = check(project, {"zero": (deeds("sa0", timeout="10s"), "fail")}, "openmpi")
    assert "a spawned process called MPI_Abort with code 0" in run.cell("zero")["message"]


def test_what_ranks_write_beside_each_other(project, both_mpis):
    def report(body):
        return f"echo '<testsuite><testcase name=\"a\">{body}</testcase></testsuite>' > r.xml"

    junit = {"format": "junit", "file": "r.xml"}
    first, second = "test ${rank} = 0", "test ${rank} = 1"
    after_first = f"{first} || until test -s r.xml; do sleep 0.05; done; {first} || sleep 0.1"
    run = check(
        project,
        {
            "nan": (
                shell(f"echo @rankgrid metric e $({first} && echo 1 || echo nan)"),
                "fail metric",
            ),
            "matched-nan": (
                shell(f"{first} && echo e=1 || echo e=NaN", metrics={"e": {"match": "e=(.*)"}}),
                "fail metric metric e is NaN",
            ),
            "shared": (
                shell(
                    f"{after_first}; {first} && {report('<failure/>')} || {report('')}",
                    results=junit,
                ),
                "error output the ranks wrote the result file r.xml over each other",
            ),
            "one-writer": (shell(f"{second} || {report('')}", results=junit), "pass"),
        },
        "mpich",
    )
    assert "${rank}" in run.cell("shared")["message"]
    assert run.cell("nan")["culprits"] == [1]


def test_no_protocol_line_is_missed(project):
    many = "seq 2100 | sed 's/.*/@rankgrid metric m& 1/'"
    check(
        project,
        {
            "late": (shell(f"{many}; echo @rankgrid metric e inf"), "fail metric metric e is inf"),
            "listed": (shell(f"{many}; echo @rankgrid metric e 1", metrics={"e": {}}), "pass"),
            "replaced": (shell("printf '@rankgrid metric e %s\\n' nan 1"), "fail metric"),
            "dots": (
                shell("printf %5000s . | tr ' ' .; echo @rankgrid result fail a"),
                "fail output a failed",
            ),
            "after-text": (shell("echo solving...@rankgrid metric e nan"), "fail metric"),
            "progress-bar": (
                shell("seq 3000 | tr '\\n' '\\r'; echo @rankgrid result fail a"),
                "fail output a failed",
            ),
            "coloured": (
                shell("printf '\\033[2K\\033[31m@rankgrid metric e nan\\033[0m\\n'"),
                "fail metric metric e is nan,",
            ),
        },
    )


def test_a_known_failure_covers_no_other_test(project):
    def tap(*lines, then=""):
        text = "\\n".join([f"1..{len(lines)}", *lines])
        return shell(f"printf '{text}\\n'; {then}", results="tap")

    gather, both = {"test": "Pme.Gather"}, ("not ok Pme.Gather", "not ok Pme.Spread")
    check(
        project,
        {
            "by-name": (tap("not ok Pme.Gather", "ok b", then="exit 1"), "xfail", gather),
            "by-glob": (tap(*both), "xfail", {"test": "Pme.*"}),
            "by-two": (tap(*both), "xfail", gather, {"output": "Spread"}),
            "one-of-two": (tap(*both, then="exit 1"), "fail output Pme.Spread failed", gather),
            "passing": (tap("ok Pme.Gather", "not ok b"), "fail output b", {"output": "Gather"}),
            "mended": (tap("ok Pme.Gather", "not ok b"), "xpass", gather, {"test": "b"}),
            "crash": (tap("not ok Pme.Gather", then="kill -SEGV $$"), "fail signal", gather),
            "nan": (
                tap("not ok Pme.Gather", then="echo @rankgrid metric e nan"),
                "fail metric",
                gather,
            ),
        },
    )


def test_a_known_failure_covers_no_other_pattern_or_metric(project):
    def forbid(script, *patterns, **expect):
        return shell(script, expect={"no_output": patterns, **expect})

    def measure(script):
        return shell(script, metrics={name: {"match": f"{name}=(.*)", "max": 1} for name in "ef"})

    printed = "fail output rank 0 printed what no_output 'NEW'"
    new_line = "fail output rank 0 printed what no_output 'E:' forbids: E: NEW"
    exits, prints = {"cause": "exit", "output": "OLD"}, {"cause": "output", "output": "OLD"}
    only_e = {"cause": "metric", "output": "metric e "}
    check(
        project,
        {
            "two": (forbid("echo OLD; echo NEW", "OLD", "NEW"), printed, prints),
            "both": (
                forbid("echo OLD; echo NEW", "OLD", "NEW"),
                "xfail",
                prints,
                {"output": "NEW"},
            ),
            "later": (forbid("echo E: OLD; echo E: NEW", "E:"), new_line, prints),
            "earlier": (forbid("echo E: NEW; echo E: OLD >&2", "E:"), new_line, prints),
            "far": (forbid("yes E: OLD | head -99999; echo E: NEW", "E:"), new_line, prints),
            "repeated": (forbid("echo E: OLD 1; echo E: OLD 2", "E:"), "xfail", prints),
            "headed": (forbid("echo OLD; echo E: 1; echo E: 2", "E:"), "xfail", prints),
            "missing": (forbid("echo OLD", "OLD", output="done"), "fail output no output", prints),
            "test": (
                forbid("echo @rankgrid result fail a; echo NEW", "NEW"),
                printed,
                {"test": "a"},
            ),
            "crash": (forbid("echo NEW; kill -SEGV $$", "NEW"), printed, {"cause": "signal"}),
            "own-line": (forbid("echo ERROR OLD; exit 1", "ERROR", output="done"), "xfail", exits),
            "wrong": (measure("echo OLD; echo e=5; exit 1"), "fail metric metric e is 5", exits),
            "nan": (shell("echo OLD; echo @rankgrid metric e nan; exit 1"), "fail metric", exits),
            "cut-short": (measure("echo OLD; echo e=1; exit 1"), "xfail", exits),
            "named": (measure("echo e=5; echo f=1"), "xfail", only_e),
            "unnamed": (measure("echo e=5; echo f=5"), "fail metric metric f is 5", only_e),
        },
    )


def test_a_command_that_never_ran_is_no_expected_failure(project):
    unrun = "error launch rankgrid could not start a command: "
    check(
        project,
        {
            "nonzero": (shell("./absent", expect={"exit": "nonzero"}), unrun),
            "fails": (shell("touch plain; ./plain 2>&1", expect={"fails": "true"}), unrun),
            "named": (shell("./absent", expect={"exit": 127}), "pass"),
            "own-status": (shell("exit 127", expect={"exit": "nonzero"}), "pass"),
            "own-words": (shell("cat absent", expect={"exit": "nonzero"}), "pass"),
        },
    )


def test_a_crash_behind_a_script_meets_no_expected_status(project):
    crash = "sh -c 'kill -SEGV $$'"
    check(
        project,
        {
            "nonzero": (shell(f"{crash}; exit $?", expect={"exit": "nonzero"}), "fail signal"),
            "any": (shell(f"{crash} || exit 1", expect={"exit": "any"}), "fail signal"),
            "number": (shell(f"{crash}; exit $?", expect={"exit": 139}), "fail signal"),
            "fails": (shell(f"{crash}; exit $?", expect={"fails": "true"}), "fail signal"),
            "asked": (shell(f"{crash}; exit $?", expect={"fails": "or-crashes"}), "pass"),
        },
    )


def test_messages_say_what_the_status_does_not(project):
    stop = "echo STOP negative density >&2"
    run = check(
        project,
        {
            "killed": (shell("kill -KILL $$"), "fail signal the program died of SIGKILL, as when"),
            "stop": (shell(stop), "pass None the program ended with STOP negative density"),
            "numbered": (
                shell("echo no mesh; echo ERROR STOP 2 >&2; exit 2"),
                "fail exit the program exited with status 2: no mesh",
            ),
        },
    )
    assert "memory runs out (its peak was" in run.cell("killed")["message"]


def test_the_middle_of_a_long_log_keeps_errors_and_matches(project):
    filler = "yes 'nothing of interest in this line at all' | head -n 70000"
    noise = "seq 3000 | sed 's/.*/solve & failed, retrying/'"
    script = f"{filler}; echo FATAL: diverged; {noise}; echo odd 7; echo panic; {filler}; exit 1"
    run = check(
        project,
        {
            "plain": (shell(script), "fail exit the program exited with status 1: FATAL: diverged"),
            "matched": (shell(script, expect={"output": r"odd \d"}), "fail exit"),
        },
    )
    log = run.output(run.cell("matched"))
    assert "\nFATAL: diverged\nsolve 1 failed" in log
    assert "\nodd 7\npanic\n" in log
    assert log.count("retrying") < 10


@pytest.mark.full
@pytest.mark.parametrize("what", ["cell", "build"])
def test_what_ends_while_rankgrid_is_suspended_has_not_timed_out(project, what):
    script = "touch begun; until test -e go; do sleep 0.05; done; yes | head -c 1000000"
    if what == "cell":
        project.suite(f"cases: {json.dumps({'t': shell(script, cwd='.', timeout='2s')})}")
    else:
        build = json.dumps({"b": shell(f"cd ${{suite.dir}}; {script}", timeout="2s")})
        project.suite(f"builds: {build}\ncases: {{t: {{build: b, command: 'true'}}}}")
    process = project.start("run")
    wait_until((project.dir / "begun").exists)
    assert process.pid > 1
    os.kill(process.pid, signal.SIGSTOP)
    try:
        (project.dir / "go").touch()
        time.sleep(2.5)
    finally:
        os.kill(process.pid, signal.SIGCONT)
    assert project.collect(process).outcome() == ("pass", None)
