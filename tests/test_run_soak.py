"""Kills rankgrid, supervisors, launchers and ranks at random moments, stops supervisors, and
resumes, again and again."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import Run, wait_until
from stacks import SOURCE_DIR

SUITE = """
    devices: {count: 1}
    axes: {mpi: [openmpi, mpich], ranks: [1, 2], gpu: [none, shared], status: [0, 1]}
    builds:
      calls:
        over: [mpi]
        inputs: [checks, programs]
        command: ${mpi.compiler} -D_GNU_SOURCE -pthread ${suite.dir}/checks/calls.c -o calls -ldl
    x-calls: &calls {build: calls, over: [mpi, ranks], where: ranks == 2, timeout: 60s}
    cases:
      work: {command: [sh, -c, 'sleep 0.1; echo whole; exit ${status}'], timeout: 60s}
      plain: {over: [gpu, status], command: [sh, -c, 'sleep 0.1; echo whole; exit ${status}']}
      correct: {<<: *calls, command: "${build.dir}/calls survives_an_error", mpi_checks: strict}
      deadlock: {<<: *calls, command: "${build.dir}/calls cycle"}
      disagrees: {<<: *calls, command: "${build.dir}/calls late_operator"}
"""
# How each case over the checks of MPI calls ends if nothing is done to it.
UNDISTURBED = {
    "correct": ("pass", None),
    "deadlock": ("fail", "hang"),
    "disagrees": ("fail", "finding"),
}
# Each is sent that many times, once there is such a process. A guard counts as a supervisor.
ROUNDS = 20
SIGNALS = [
    ("rankgrid", signal.SIGKILL),
    ("rankgrid", signal.SIGKILL),
    ("rankgrid", signal.SIGTERM),
    ("launcher", signal.SIGKILL),
    ("rank", signal.SIGKILL),
    ("supervisor", signal.SIGKILL),
    ("supervisor", signal.SIGSTOP),
    ("supervisor", signal.SIGSTOP),
]


def marked(mark):
    """The processes that have inherited this test's mark, with their command lines."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (entry / "environ").read_bytes().split(b"\0"):
                found[int(entry.name)] = (entry / "cmdline").read_bytes().split(b"\0")
    return found


def is_guard_or_its_child(pid):
    with contextlib.suppress(OSError):
        parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
        return any(Path(f"/proc/{p}/comm").read_text() == "rankgrid-guard\n" for p in (pid, parent))
    return False


def role(pid, words):
    program = os.path.basename(words[0])
    # A supervisor's child has the same words, but may be the cell's program by the time of a stop.
    if words[1:2] == [b"supervise"] and is_guard_or_its_child(pid):
        return "supervisor"
    if program in (b"sh", b"sleep", b"calls") or words[1:2] == [b"rank"]:
        return "rank"
    return "launcher" if program.startswith((b"mpirun", b"mpiexec", b"hydra")) else None


def send(mark, pid, number):
    assert pid > 1
    with contextlib.suppress(OSError):
        handle = os.pidfd_open(pid)
        try:
            # Checked again with the handle held, since an id can be reused.
            if mark.encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                signal.pidfd_send_signal(handle, number)
                return True
        finally:
            os.close(handle)
    return False


def signal_some(mark, wanted, number, dice):
    victims = sorted(pid for pid, words in marked(mark).items() if role(pid, words) == wanted)
    # Several are stopped at once, so that a guard and its supervisor are often among them.
    most = dice.choice((1, len(victims))) if number == signal.SIGSTOP else 1
    dice.shuffle(victims)
    return sum(send(mark, pid, number) for pid in sorted(victims[:most])) > 0


def finished_results(out):
    journal = out / "journal.jsonl"
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    events = [json.loads(line) for line in lines]
    return [e for e in events if e["event"] == "result" and e["cause"] != "interrupted"]


def check_whole_run(out, status):
    run = Run(out, status)
    assert Counter(result["id"] for result in finished_results(out)) == Counter(
        cell["id"] for cell in run.cells
    )
    for cell in run.cells:
        outcome = cell["verdict"], cell["cause"]
        assert cell["verdict"] in ("pass", "fail", "error"), cell
        if cell["case"] in UNDISTURBED:
            # A kill must neither hide a fault of the calls, nor pass for one.
            assert outcome == UNDISTURBED[cell["case"]] or (
                cell["verdict"] != "pass" and cell["cause"] not in ("hang", "finding")
            ), cell
        elif cell["verdict"] == "pass":
            assert cell["axes"]["status"] == "0"
            ranks = range(int(cell["axes"].get("ranks", 1)))
            assert [run.output(cell, f"rank {rank}") for rank in ranks] == ["whole\n"] * len(ranks)
            assert [rank["exit"] for rank in cell["ranks"]] == [0] * len(ranks)
    return run.results["totals"]["pass"]


@pytest.fixture
def mark(project):
    """After a failure, a stopped process would stay for ever."""
    text = f"SOAK_MARK={project.dir}"
    yield text
    for pid in marked(text):
        send(text, pid, signal.SIGKILL)


@pytest.mark.full
def test_no_result_is_lost_or_doubled_and_nothing_is_left(project, both_mpis, mark):
    dice = random.Random(int(os.environ.get("RANKGRID_SOAK_SEED", "1")))
    project.suite(SUITE)
    for name in ("checks/calls.c", "programs/modes.h"):
        project.write(name, (SOURCE_DIR / "tests" / name).read_text())
    quiet = {"stdout": subprocess.DEVNULL, "env": {"SOAK_MARK": str(project.dir)}}
    # It also makes the builds, which are not to be disturbed.
    whole = project.run(None, "-j4", "--only", 'case != "work" and case != "plain"')
    for case, outcome in UNDISTURBED.items():
        assert {(cell["verdict"], cell["cause"]) for cell in whole.select(case)} == {outcome}
    planned = dice.sample(SIGNALS * ROUNDS, len(SIGNALS) * ROUNDS)
    number, passes, earlier = 0, 0, []
    while planned or earlier:
        out = project.dir / f"out{number}"
        process = project.start("run", "--resume", "-j4", "--out", out, **quiet)
        while planned and process.poll() is None:
            time.sleep(dice.uniform(0, 0.2))
            if planned[-1][0] == "rankgrid":
                process.send_signal(planned.pop()[1])
                break
            if signal_some(mark, *planned[-1], dice):
                planned.pop()
        done = project.finish(process)
        lost_a_probe = done.returncode == 2 and "version is unknown" in done.stderr
        assert lost_a_probe or done.returncode in (1, 143, -signal.SIGKILL, -signal.SIGTERM), done
        wait_until(lambda: not marked(mark))
        assert project.command("lease", "--device", "0", "--", "true").returncode == 0
        now = finished_results(out)
        assert now[: len(earlier)] == earlier
        earlier = now
        if done.returncode == 1:
            passes += check_whole_run(out, done.returncode)
            number, earlier = number + 1, []
    assert passes > 0
