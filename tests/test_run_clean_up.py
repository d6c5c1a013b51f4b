"""Nothing is left and nothing is lost, however a cell or a run ends."""

import os
import resource
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from gpu_rig import DOUBLES
from harness import Run, is_alive, wait_until

# Each rank ignores SIGTERM, and leaves a process in a session of its own and a file in /dev/shm.
STUBBORN = """
    trap '' TERM
    echo "$TMPDIR" > "tmp.$RANKGRID_RANK"
    : > "/dev/shm/$1.$RANKGRID_RANK"
    env -i setsid sh -c 'trap "" TERM; echo $$ > "$0.new"; mv "$0.new" "$0"; sleep 600' \\
        "pid.child.$RANKGRID_RANK" &
    echo $$ > "pid.$RANKGRID_RANK"
    until [ -e go ]; do sleep 0.05; done
    """


class Scene:
    """A run of a quick cell, then a stubborn one, then one that has to wait for it."""

    def __init__(self, project, mpi, timeout="100s"):
        self.project = project
        self.shared = f"rankgrid-test-{uuid.uuid4()}"
        project.write("stubborn.sh", STUBBORN)
        project.suite(f"""
            axes: {{mpi: [{mpi}], ranks: [2]}}
            x-case: &case {{cwd: "${{suite.dir}}", alone: true}}
            cases:
              before: {{<<: *case, over: [], command: [sh, -c, "echo ran >> count"]}}
              stubborn: {{<<: *case, command: sh stubborn.sh {self.shared}, timeout: {timeout}}}
              after: {{<<: *case, over: [], command: "true"}}
            """)
        self.process = project.start("run")
        wait_until(lambda: all((project.dir / f"pid.child.{rank}").exists() for rank in (0, 1)))

    def pids(self):
        return [int(path.read_text()) for path in self.project.dir.glob("pid.*")]

    def leftovers(self):
        temporary = Path((self.project.dir / "tmp.0").read_text().strip())
        files = [*Path("/dev/shm").glob(f"{self.shared}*"), *filter(Path.exists, [temporary])]
        return files + [pid for pid in self.pids() if is_alive(pid)]


@pytest.fixture(params=["ordinary", pytest.param("root", marks=pytest.mark.full)])
def project(request, project_of):
    return project_of(request.param)


@pytest.fixture
def bystander():
    """Someone else's process and shared memory, which look like a cell's."""
    memory = Path("/dev/shm") / f"rankgrid-test-{uuid.uuid4()}.0"
    memory.touch()
    with subprocess.Popen(["sleep", "600"]) as process:
        yield
        untouched = process.poll() is None and memory.exists()
        process.kill()
    memory.unlink(missing_ok=True)
    assert untouched


def test_a_time_out_ends_the_whole_tree_and_nothing_else(project, mpi, bystander):
    scene = Scene(project, mpi, timeout="2s")
    run = project.collect(scene.process)
    assert [cell["verdict"] for cell in run.cells] == ["pass", "fail", "pass"]
    assert len(scene.pids()) == 4 and scene.leftovers() == []
    assert any(scene.shared in note for note in run.cell("stubborn")["notes"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_valid_reports_and_leaves_nothing(project, mpi, bystander, number):
    scene = Scene(project, mpi)
    scene.process.send_signal(number)
    run = project.collect(scene.process)
    assert run.status == 128 + number
    assert [cell["verdict"] for cell in run.cells] == ["pass", "error", "not-run"]
    assert run.cell("stubborn")["cause"] == "interrupted"
    assert scene.leftovers() == []


def descendants_first(pid):
    children = [
        int(stat.parent.name)
        for stat in Path("/proc").glob("[0-9]*/stat")
        if parent_in(stat) == pid
    ]
    return [below for child in children for below in descendants_first(child)] + [pid]


def parent_in(stat):
    try:
        return int(stat.read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


def test_a_jenkins_abort_is_no_crash(project, mpi):
    project.suite(f"""
        axes: {{mpi: [{mpi}], ranks: [2]}}
        cases:
          t: {{cwd: "${{suite.dir}}", command: [sh, -c, 'touch up.${{rank}}; exec sleep 100']}}
        """)
    process = project.start("run")
    wait_until(lambda: len(list(project.dir.glob("up.*"))) == 2)
    # As Jenkins does: each process in turn, children first, waiting for it to end.
    for pid in descendants_first(process.pid):
        if pid > 1 and is_alive(pid):
            os.kill(pid, signal.SIGTERM)
            wait_until(lambda pid=pid: not is_alive(pid))
    run = project.collect(process)
    assert (run.status, run.outcome()) == (143, ("error", "interrupted"))


def test_after_sigkill_nothing_survives_and_the_run_can_be_reported_and_resumed(
    project, mpi, bystander
):
    scene = Scene(project, mpi)
    scene.process.kill()
    project.finish(scene.process)
    wait_until(lambda: scene.leftovers() == [])

    rebuilt = project.collect(project.start("report", "rankgrid-out"))
    assert [cell["verdict"] for cell in rebuilt.cells] == ["pass", "error", "not-run"]
    project.write("go", "")
    resumed = project.run(None, "--resume")
    assert (resumed.status, [cell["verdict"] for cell in resumed.cells]) == (0, ["pass"] * 3)
    assert any("left running" in note for note in resumed.cell("stubborn")["notes"])
    assert (project.dir / "count").read_text() == "ran\n"
    assert scene.leftovers() == []


def test_a_journal_that_cannot_grow_stops_the_run_and_loses_nothing(project):
    def fill_disk_early():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12000, 12000))

    project.suite(f"""
        axes: {{n: {list(range(40))}}}
        cases: {{t: {{cwd: "${{suite.dir}}", command: [sh, -c, "echo ${{n}} >> ran"]}}}}
        """)
    cut_short = project.command("run", "-j", "1", preexec_fn=fill_disk_early)
    assert cut_short.returncode == 3 and "cannot write" in cut_short.stderr
    done = project.command("report", "rankgrid-out")
    finished = Run(project.dir / "rankgrid-out", done.returncode).results["totals"]["pass"]
    assert done.returncode != 0 and 0 < finished < 40

    assert project.run(None, "--resume").results["totals"]["pass"] == 40
    ran = (project.dir / "ran").read_text().split()
    assert all(ran.count(str(n)) == 1 for n in range(finished))


def test_a_listing_that_is_cut_short_leaves_no_scratch_folder(project):
    project.suite(f'axes: {{n: {list(range(30000))}}}\ncases: {{t: {{command: "true"}}}}')
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        os.chmod(temporary, 0o777)
        process = project.start("list", env={"TMPDIR": temporary})
        process.stdout.readline()
        assert os.listdir(temporary)
        process.kill()
        project.finish(process)
        wait_until(lambda: not os.listdir(temporary))


def test_a_run_of_something_else_is_not_resumed(project):
    project.run('cases: {t: {command: "true"}}')
    project.suite('cases: {t: {command: "false"}}')
    done = project.command("run", "--resume")
    assert done.returncode == 2 and "the suite has changed" in done.stderr


def test_a_probe_that_fails_once_costs_no_results(project):
    suite = """
        axes: {solver: {own: {probe: {version: "cat ${suite.dir}/version"}}}}
        cases: {t: {command: "true"}}
    """
    version = project.write("version", "1.0")
    project.run(suite)
    version.unlink()
    done = project.command("run", "--resume")
    assert done.returncode == 2 and "while solver.version is unknown" in done.stderr
    project.write("version", "2.0")
    assert "solver.version has changed" in project.command("run", "--resume").stderr
    project.write("version", "1.0")
    assert project.run(None, "--resume").status == 0


def start_with_children(project, **options):
    """Starts a cell that has children and shared memory. Returns the run, and the pids."""
    project.write(
        "family.sh",
        """
        : > "/dev/shm/$1"
        sleep 600 & plain=$!
        setsid sleep 600 & apart=$!
        echo $PPID $$ $plain $apart > pids.new; mv pids.new pids
        until [ -e go ]; do sleep 0.05; done
        """,
    )
    memory = Path("/dev/shm") / f"rankgrid-test-{uuid.uuid4()}"
    command = f"sh family.sh {memory.name}"
    project.suite(f'cases: {{t: {{cwd: "${{suite.dir}}", command: {command}, timeout: 60s}}}}')
    process = project.start("run", **options)
    wait_until((project.dir / "pids").exists)
    pids = map(int, (project.dir / "pids").read_text().split())
    pids = dict(zip(("supervisor", "program", "plain", "apart"), pids, strict=True))
    pids["guard"] = parent_in(Path(f"/proc/{pids['supervisor']}/stat"))
    assert parent_in(Path(f"/proc/{pids['guard']}/stat")) == process.pid
    return process, pids, memory


def send(number, *pids):
    for pid in pids:
        assert pid > 1
        os.kill(pid, number)


@pytest.mark.parametrize("victim", ["supervisor", "guard"])
def test_nothing_outlives_a_killed_supervisor(project, bystander, victim):
    process, pids, memory = start_with_children(project)
    send(signal.SIGKILL, pids[victim])
    run = project.collect(process)
    assert run.status != 0 and run.cell()["verdict"] in ("fail", "error")
    wait_until(lambda: not any(map(is_alive, pids.values())))
    assert not memory.exists()


@pytest.mark.parametrize(
    "victims",
    [["supervisor"], ["guard"], pytest.param(["guard", "supervisor"], marks=pytest.mark.full)],
)
def test_a_stopped_supervisor_does_not_hang_the_run(project, victims):
    process, pids, _ = start_with_children(project)
    send(signal.SIGSTOP, *(pids[victim] for victim in victims))
    project.write("go", "")
    assert project.collect(process).outcome() == ("pass", None)
    assert not any(map(is_alive, pids.values()))


def test_a_supervisor_and_its_guard_are_killed_together(project, bystander):
    process, pids, memory = start_with_children(project)
    send(signal.SIGSTOP, process.pid, pids["guard"])
    send(signal.SIGKILL, pids["supervisor"], pids["guard"], pids["apart"])
    send(signal.SIGCONT, process.pid)
    assert project.collect(process).status != 0
    assert not is_alive(pids["plain"])
    memory.unlink(missing_ok=True)


def test_what_a_wholly_killed_run_left_is_swept_but_not_a_live_runs(project):
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        os.chmod(temporary, 0o777)
        env = {"TMPDIR": temporary}
        process, pids, memory = start_with_children(project, env=env)
        (scratch,) = os.listdir(temporary)
        project.listed(env=env)
        assert os.listdir(temporary) == [scratch] and memory.exists()

        supervising = [pid for pid in descendants_first(process.pid) if is_ours(pid)]
        send(signal.SIGSTOP, *reversed(supervising))
        send(signal.SIGKILL, pids["plain"], pids["apart"], *supervising)
        project.finish(process)
        wait_until(lambda: not any(map(is_alive, supervising)))
        assert os.listdir(temporary) == [scratch]

        (Path(temporary) / "rankgrid-theirs").mkdir()
        project.write("go", "")
        assert project.run(None, "--resume", env=env).status == 0
        assert os.listdir(temporary) == ["rankgrid-theirs"] and not memory.exists()


def is_ours(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().startswith("rankgrid")
    except OSError:
        return False


def test_programs_inherit_what_the_users_shell_would_give_them(project):
    def lower_limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    state = project.write(
        "state.py",
        """
        import os, sys
        limits = [line for line in open("/proc/self/limits") if "core" not in line]
        print(limits, os.listdir("/proc/self/fd"), file=open(sys.argv[1], "a"))
        """,
    )
    show = project.write(
        "show",
        f"""
        #!/bin/sh
        grep -E 'Sig(Blk|Ign)' /proc/self/status > {project.dir}/$1
        exec /usr/bin/python3 -S {state} {project.dir}/$1
        """,
        executable=True,
    )
    suite = f"""
        builds: {{b: {{command: {show} build}}}}
        cases: {{t: {{build: b, setup: {show} setup, command: {show} cell}}}}
        """
    subprocess.run([show, "shell"], preexec_fn=lower_limit, user=project.user, check=True)
    assert project.run(suite, preexec_fn=lower_limit).status == 0
    leased = project.command(
        *("lease", "--device", "0", "--", show, "lease"),
        env={"LD_LIBRARY_PATH": str(DOUBLES)},
        preexec_fn=lower_limit,
    )
    assert leased.returncode == 0, leased.stderr
    project.command(
        *("repro", "rankgrid-out", "t", "--shell"),
        env={"SHELL": str(project.write("sh", f"#!/bin/sh\nexec {show} repro\n", executable=True))},
        preexec_fn=lower_limit,
    )
    wanted = (project.dir / "shell").read_text()
    for name in ("lease", "repro"):
        assert (project.dir / name).read_text() == wanted, name
    # These get default signals even where the user's shell ignores some.
    for name in ("build", "setup", "cell"):
        blocked, ignored, rest = (project.dir / name).read_text().splitlines()
        assert int(blocked.split()[1], 16) == int(ignored.split()[1], 16) & 0x7FFFFFFF == 0, name
        assert rest == wanted.splitlines()[-1], name
