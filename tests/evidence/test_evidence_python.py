"""Python's stacks and failures, with real interpreters, mpi4py, pytest and torchrun."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from stacks import conda_stack, need, need_programs

PYTHON = "/usr/bin/python3"
PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
TWO_RANKS = "axes: {mpi: [openmpi], ranks: [2]}"


def run_cases(project, commands, head="", **settings):
    cases = {name: {"command": command, **settings} for name, command in commands.items()}
    return project.run(f"{head}\ncases: {json.dumps(cases)}")


def python_frames(rank):
    frames = [frame for frame in rank["stack"] if "module" not in frame]
    assert not any("python3" in frame.get("module", "") for frame in rank["stack"][1:])
    return [(frame["function"], frame["file"], frame["line"]) for frame in frames]


@pytest.fixture(params=["debian", pytest.param("python-3.14", marks=pytest.mark.full)])
def python(request):
    """Python 3.13 stopped exporting faulthandler's function, so there are two ways to its text."""
    return PYTHON if request.param == "debian" else str(conda_stack(request.param) / "bin/python")


@pytest.fixture
def mpi4py(both_mpis):
    need(Path("/usr/lib/python3/dist-packages/mpi4py").exists(), "python3-mpi4py")


def test_crashes_and_hangs_have_pythons_frames(project, python):
    app = project.write(
        "app.py",
        """
        import ctypes, faulthandler, os, signal, sys, threading
        def segv(): ctypes.memset(0, 0, 1)
        def handled(): faulthandler.enable(); segv()
        def größe(): os.abort()
        def in_thread(): threading.Thread(target=segv).start()
        def pause(): open("ready", "w").close(); os.read(os.pipe()[0], 1)
        signal.signal(signal.SIGTERM, lambda *_: 1 / 0)
        globals()[sys.argv[1]]()
        """,
    )
    faults = ("segv", "handled", "größe", "in_thread")
    cases = {f"c{i}": {"command": [python, "-I", "-S", str(app), f]} for i, f in enumerate(faults)}
    # It prints until Python is there, however long that takes.
    patient = '(until [ -e ready ]; do echo; sleep 0.1; done &); exec "$@"'
    cases["stuck"] = {"command": ["sh", "-c", patient, "sh", python, str(app), "pause"]}
    cases["stuck"]["stall"] = "1s"
    run = project.run(f"cases: {json.dumps(cases)}")
    segv, handled, aborts, in_thread = (run.cell(f"c{i}") for i in range(len(faults)))
    for cell in segv, handled, in_thread:
        assert cell["message"].startswith("the program died of SIGSEGV in segv (app.py:2)")
    assert aborts["message"].startswith("the program died of SIGABRT in größe (app.py:4)")
    assert python_frames(segv["ranks"][0]) == [("segv", "app.py", 2), ("<module>", "app.py", 8)]
    assert run.outcome("stuck") == ("fail", "hang")
    assert "raised" not in run.cell("stuck")["message"]
    assert run.cell("stuck")["hang"]["tree"] == (
        "<module> (app.py:8)  [rank 0]\n  pause (app.py:6)\n    read\n"
    )


def test_a_correct_program_sees_what_it_sees_without_rankgrid(project, python):
    project.write("own/sitecustomize.py", "print('customised')")
    app = project.write(
        "app.py",
        """
        import faulthandler, os, signal, sys, threading
        print([(s, signal.getsignal(s)) for s in sorted(signal.valid_signals())[15:]])
        print(sys.excepthook, sys.path, sorted(sys.modules), os.listdir("/proc/self/fd"))
        print(faulthandler.is_enabled(), os.listdir("/proc/self/task") == [str(os.getpid())])
        signal.signal(signal.SIGSYS, lambda *_: print("caught"))
        os.kill(os.getpid(), signal.SIGSYS)
        try:
            1 / 0
        except ZeroDivisionError:
            sys.excepthook(*sys.exc_info())
        """,
    )
    env = {"PYTHONPATH": str(project.dir / "own")}
    commands = {flag[1]: [python, flag, str(app)] for flag in ("-B", "-I", "-S")}
    run = run_cases(project, commands, env=env)
    for name, command in commands.items():
        alone = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert run.cell(name)["verdict"] == "pass"
        assert run.output(run.cell(name)) == alone.stdout
    assert "customised" in run.output(run.cell("B"))


def test_only_what_pytest_counts_as_a_failure_is_named(project):
    tests = project.write(
        "test_it.py",
        """
        import unittest, pytest
        pytest_plugins = "pytester"
        def check(n): assert n == 2, "too few"
        @pytest.mark.xfail
        def test_expected(): check(0)
        def test_skipped(): pytest.skip("not here")
        def test_nested(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
        def test_bad(): check(1)
        class TestOld(unittest.TestCase):
            def test_old(self): self.assertEqual(1, 2)
        """,
    )
    broken = project.write("test_broken.py", "import json\njson.missing\n")
    chosen = {"good": "not bad and not old", "bad": "not old", "old": "old"}
    commands = {name: [*PYTEST, str(tests), "-k", words] for name, words in chosen.items()}
    commands["broken"] = [*PYTEST, str(broken)]
    run = run_cases(project, commands, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert run.cell("good")["verdict"] == "pass"
    assert "warning" not in run.output(run.cell("good"))
    assert run.cell("bad")["message"].startswith(
        "the program failed test_it.py::test_bad: AssertionError: too few: assert 1 == 2 "
        "in check (test_it.py:3)"
    )
    assert (
        "::test_old: AssertionError: 1 != 2 in test_old (test_it.py:12)"
        in (run.cell("old")["message"])
    )
    assert "'missing' in <module> (test_broken.py:2)" in run.cell("broken")["message"]


@pytest.mark.full
def test_a_failure_on_one_rank_leads_and_ends_the_cell(project, mpi4py):
    app = project.write(
        "app.py",
        """
        import sys, traceback
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        def load(): return {}["dt"]
        def halo(): world.Recv(bytearray(1), 0, 7)
        def handled():
            try: load()
            except KeyError: traceback.print_exc(); halo()
        if world.rank == 1: globals()[sys.argv[1]]()
        if "poll" in sys.argv:
            while not world.Iprobe(): pass
        world.Barrier()
        """,
    )
    tests = project.write(
        "test_it.py",
        """
        import threading
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        def test_everywhere(): assert False
        def test_owner():
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            assert world.rank == 0, "wrong owner"
            world.Barrier()
        def test_later(): world.Recv(bytearray(1), 0)
        """,
    )
    commands = {name: [PYTHON, str(app), *name.split("-")] for name in ("load", "load-poll")}
    commands |= {"handled": [PYTHON, str(app), "handled"], "pytest": [*PYTEST, str(tests)]}
    run = run_cases(project, commands, TWO_RANKS, timeout="2m")
    raised = "rank 1 raised KeyError: 'dt' in load (app.py:4); "
    assert run.cell("load")["message"] == raised + (
        "deadlock: rank 1 reached MPI_Finalize; rank 0 waits in MPI_Barrier (app.py:12) for rank 1"
    )
    assert run.cell("load-poll")["message"].startswith(raised + "stopped early")
    assert run.cell("load-poll")["signature"] == run.cell("load")["signature"]
    assert run.cell("handled")["message"] == (
        "deadlock: rank 1 waits in MPI_Recv from rank 0, tag 7 (app.py:5); "
        "rank 0 waits in MPI_Barrier (app.py:12) for rank 1"
    )
    assert run.cell("pytest")["message"].startswith(
        "rank 1 failed test_it.py::test_owner: AssertionError: wrong owner: assert 1 == 0 "
        "in test_owner (test_it.py:7); stopped early, stuck: rank 0 in MPI_Barrier from test_owner"
    )
    assert all(cell["cause"] == "hang" and cell["culprits"] == [1] for cell in run.cells)


@pytest.mark.full
def test_a_failure_that_is_expected_ends_nothing_early(project, mpi4py):
    app = project.write(
        "app.py",
        """
        import sys, time
        from mpi4py import MPI
        if "hook" in sys.argv: sys.excepthook = lambda *_: sys.exit(0)
        if MPI.COMM_WORLD.rank == 0: time.sleep(4.5)
        raise KeyError
        """,
    )
    cases = {
        "status": {"command": [PYTHON, str(app)], "expect": {"exit": 1}},
        "script": {"command": ["sh", "-c", f'{PYTHON} "$0" || true', str(app)]},
        "hook": {"command": [PYTHON, str(app), "hook"]},
    }
    run = project.run(f"{TWO_RANKS}\ncases: {json.dumps(cases)}")
    assert [(cell["verdict"], cell["message"]) for cell in run.cells] == [("pass", "")] * 3


@pytest.mark.full
def test_a_rank_that_finalises_on_its_way_out_shows_no_frame_of_libc(project, mpi4py):
    code = "from mpi4py.MPI import COMM_WORLD as world; world.rank or world.recv(source=1)"
    run = run_cases(project, {"t": [PYTHON, "-c", code]}, TWO_RANKS)
    assert "      rank 1, in MPI_Finalize\n      rank 0, in MPI_" in run.stdout


@pytest.mark.full
def test_torchruns_workers_are_ranks(project):
    need_programs("torchrun")
    app = project.write(
        "train.py",
        """
        import ctypes, sys, torch, torch.distributed as dist
        def step(fault):
            if dist.get_rank() == 1:
                if fault == "raise": {}["lr"]
                if fault == "segv": ctypes.memset(0, 0, 1)
                if fault == "exit": sys.exit(3)
            dist.all_reduce(torch.ones(1))
        def test_step(): step("raise")
        def test_later(): dist.recv(torch.zeros(1), 0)
        dist.init_process_group("gloo")
        if __name__ == "__main__": step(sys.argv[1])
        """,
    )
    programs = {fault: [str(app), fault] for fault in ("none", "raise", "segv", "exit")}
    programs["pytest"] = [*PYTEST[1:], str(app)]
    # Without -r and -t, Debian's release cannot read its own defaults under Python 3.11.
    torchrun = "torchrun --nproc_per_node 2 --monitor_interval 0.2 -r 0:1 -t 0:1 --master_port"
    commands = {}
    for name, program in programs.items():
        with socket.create_server(("127.0.0.1", 0)) as free:
            commands[name] = [*torchrun.split(), str(free.getsockname()[1]), *program]
    run = run_cases(project, commands, env={"GLOO_SOCKET_IFNAME": "lo"}, timeout="2m")
    assert run.cell("none")["verdict"] == "pass"
    assert [rank["rank"] for rank in run.cell("none")["ranks"]] == [0, 1]
    assert run.cell("raise")["message"] == "rank 1 raised KeyError: 'lr' in step (train.py:4)"
    assert run.cell("segv")["message"] == "rank 1 died of SIGSEGV in step (train.py:5)"
    assert run.cell("exit")["message"] == "rank 1 exited with status 3"
    assert all(cell["culprits"] == [1] for cell in run.cells if cell["case"] != "none")
    stuck = run.cell("pytest")
    assert stuck["message"] == (
        "rank 1 failed train.py::test_step: KeyError: 'lr' in step (train.py:4); "
        "stopped early, stuck: rank 0 in all_reduce from step; rank 1 in recv from test_later"
    )
    assert ("test_later", "train.py", 9) in python_frames(stuck["ranks"][1])
