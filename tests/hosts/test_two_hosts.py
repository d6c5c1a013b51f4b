"""Ranks on two hosts, reached from a third through ssh."""

import json
import os
import re
import shutil
import signal
import subprocess
import textwrap

import pytest
from conftest import CACHE
from harness import FAULTY_PROGRAMS, mpi_builds, wait_until
from hosts.two_hosts import Cluster, on_hosts
from stacks import conda_stack, need, need_programs

pytestmark = pytest.mark.full

BOTH = "mpi: [openmpi, mpich]"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, both_mpis):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    made.close()


@pytest.fixture
def project(cluster, tmp_path):
    return cluster.project(tmp_path, CACHE)


@pytest.fixture(scope="module")
def spread(cluster, tmp_path_factory):
    project = cluster.project(tmp_path_factory.mktemp("with space"), CACHE)
    project.write(
        "litter",
        """
        #!/bin/sh
        [ "$RANKGRID_RANK" = 1 ] || exit 0
        setsid sleep 600 &
        /usr/bin/python3 -Sc "import _posixshmem as m, os; m.shm_open('/litter$$', os.O_CREAT)"
        """,
        executable=True,
    )
    project.env["FROM_LOGIN"] = "carried \udcff along"
    suite = """
        axes:
          mpi: [openmpi, mpich]
          transport: [tcp]
          nodes: [2]
          ranks_per_node: [1, 2]
        x-one: &one {where: ranks_per_node == 1, timeout: 60s}
        cases:
          broadcast: {build: faults, command: '${build.dir}/app broadcast', timeout: 60s}
          where:
            command: [sh, -c, 'echo $(hostname) $HERE "$FROM_LOGIN"; echo $RANKGRID_RANK >&2']
            env: {HERE: '${rank}'}
            where: ranks_per_node == 2
          crash: {<<: *one, build: faults, command: '${build.dir}/app segv'}
          status: {<<: *one, command: [sh, -c, 'echo last words; exit $((RANKGRID_RANK * 3))']}
          hang: {<<: *one, build: faults, command: '${build.dir}/app hang', stall: 3s}
          steps:
            <<: *one
            setup: [[sh, -c, hostname > given], '${mpi.launch} sh -c "hostname >> set-up"']
            command: [sh, -c, 'cat given; hostname >> ran']
            teardown: sort set-up ran
          litter: {<<: *one, command: ['${suite.dir}/litter']}
          script-hang:
            <<: *one
            build: faults
            launch: self
            command: ${mpi.launch} ${build.dir}/app hang
            stall: 3s
          script:
            <<: *one
            build: faults
            launch: self
            command: ${mpi.launch} ${build.dir}/app segv
          plain:
            over: []
            command: [sh, -c, 'hostname; echo 42 >answer']
            metrics: {answer: {file: answer, match: '(\\d+)', reference: 42}}
          plain-hang:
            over: []
            command: /usr/bin/python3 -Sc 'import os; os.read(os.pipe()[0], 1)'
            timeout: 2s
    """
    run = project.run(mpi_builds(project) + on_hosts(suite))
    return run, cluster.leftovers()


@pytest.mark.parametrize("each", [1, 2])
def test_a_job_across_hosts_is_proven_to_have_run_as_labelled(spread, mpi, each):
    run, _ = spread
    assert run.outcome("broadcast", mpi=mpi, ranks_per_node=each) == ("pass", None)
    cell = run.cell("broadcast", mpi=mpi, ranks_per_node=each)
    assert [rank["host"] for rank in cell["ranks"]] == ["a"] * each + ["b"] * each
    assert cell["hosts"] == [{"name": "a", "ranks": each}, {"name": "b", "ranks": each}]
    for proof in ("world", "library", "transport", "nodes"):
        assert cell["proofs"][proof] == "proven"


def test_each_remote_rank_has_its_own_output_and_the_whole_environment(spread, mpi):
    run, _ = spread
    cell = run.cell("where", mpi=mpi)
    for rank, host in enumerate("aabb"):
        assert run.output(cell, f"rank {rank}") == f"{host} {rank} carried \ufffd along\n"
        assert run.output(cell, f"rank {rank}", "stderr") == f"{rank}\n"


def test_steps_run_beside_rankgrid_and_can_launch_on_the_cells_hosts(spread, mpi):
    run, _ = spread
    assert run.outcome("steps", mpi=mpi) == ("pass", None)
    assert run.output(run.cell("steps", mpi=mpi), "rank 1") == "login\n"
    (log,) = run.out.glob(f"cells/steps,mpi={mpi},*/teardown.log")
    assert log.read_text().splitlines()[1:] == list("aabb")


def test_a_remote_rank_has_its_own_status(spread, mpi):
    run, _ = spread
    assert run.outcome("status", mpi=mpi) == ("fail", "exit")
    cell = run.cell("status", mpi=mpi)
    assert cell["message"] == "rank 1 exited with status 3: last words"
    assert [(rank["host"], rank["exit"]) for rank in cell["ranks"]] == [("a", 0), ("b", 3)]


@pytest.mark.parametrize("case", ["crash", "script"])
def test_a_remote_crash_has_its_backtrace(spread, mpi, case):
    run, _ = spread
    assert run.outcome(case, mpi=mpi) == ("fail", "signal")
    cell = run.cell(case, mpi=mpi)
    assert cell["culprits"] == [1]
    assert cell["ranks"][1]["host"] == "b"
    assert cell["ranks"][1]["stack"][0]["file"].endswith("mpi_faults.c")
    assert cell["proofs"]["nodes"] == "proven"


@pytest.mark.parametrize("case", ["hang", "script-hang"])
def test_a_hang_has_the_stacks_of_both_hosts(spread, mpi, case):
    run, _ = spread
    assert run.outcome(case, mpi=mpi) == ("fail", "hang")
    cell = run.cell(case, mpi=mpi)
    assert len(cell["hang"]["groups"]) == 2
    assert cell["message"].startswith("deadlock: ")
    for rank in cell["ranks"]:
        assert "hang" in [frame.get("function") for frame in rank["stack"]]


def test_a_plain_process_runs_on_a_host_too(spread):
    run, _ = spread
    assert run.outcome("plain") == ("pass", None)
    cell = run.cell("plain")
    assert run.output(cell) == cell["ranks"][0]["host"] + "\n"
    assert cell["ranks"][0]["host"] in ("a", "b")
    assert cell["metrics"] == {"answer": 42}
    assert run.outcome("plain-hang") == ("fail", "hang")


def test_what_ranks_leave_behind_is_removed_on_their_own_host(spread, mpi):
    run, leftovers = spread
    notes = "\n".join(run.cell("litter", mpi=mpi)["notes"])
    assert "(sleep) was left running" in notes
    assert "on b: /dev/shm/litter" in notes
    assert leftovers == {}


def test_rankgrid_may_run_on_one_of_the_hosts(project, cluster):
    suite = f"""
        axes: {{{BOTH}, ranks: [3]}}
        cases: {{where: {{command: hostname, timeout: 60s}}}}
    """
    run = project.run(on_hosts(suite), on=cluster.b)
    for cell in run.cells:
        assert cell["verdict"] == "pass"
        assert [run.output(cell, f"rank {rank}") for rank in range(3)] == ["b\n", "b\n", "a\n"]


def test_newer_launchers_reach_the_hosts_too(project, cluster):
    shutil.copy(FAULTY_PROGRAMS / "mpi_faults.c", project.dir)
    shutil.copy(FAULTY_PROGRAMS / "modes.h", project.dir)
    stacks = {name: {"conda": str(conda_stack(name))} for name in ("openmpi-5", "mpich-5.0.2")}
    suite = f"""
        axes: {{mpi: {json.dumps(stacks)}, transport: [tcp], ranks: [2], nodes: [2]}}
        builds:
          app: {{over: [mpi], command: '${{mpi.compiler}} ${{suite.dir}}/mpi_faults.c -o app'}}
        cases:
          broadcast:
            build: app
            setup: ${{mpi.launch}} ${{build.dir}}/app broadcast
            command: ${{build.dir}}/app broadcast
            timeout: 60s
    """
    run = project.run(on_hosts(suite))
    for name in stacks:
        assert run.outcome(mpi=name) == ("pass", None)
        proofs = run.cell(mpi=name)["proofs"]
        assert (proofs["nodes"], proofs["transport"]) == ("proven", "proven")
    assert cluster.leftovers() == {}


def test_placement_and_background_loads_are_on_the_cells_hosts(project, mpi):
    need(len(os.sched_getaffinity(0)) >= 2, "a second core")
    suite = f"""
        axes:
          mpi: [{mpi}]
          ranks: [4]
          placement: {{round: {{map_by: node}}}}
          load: {{busy: {{background: [sh, -c, 'touch $(hostname); exec sleep 600']}}}}
        cases:
          where:
            command: [sh, -c, 'until [ -e a -a -e b ]; do sleep 0.05; done; hostname']
            timeout: 60s
    """
    run = project.run(on_hosts(suite))
    assert run.outcome() == ("pass", None)
    assert "".join(run.output(run.cell(), f"rank {rank}") for rank in range(4)) == "a\nb\n" * 2
    assert run.cell()["proofs"]["binding"] == "proven"


def test_span_keeps_to_the_ranks_that_each_host_was_dealt(project, mpi):
    suite = f"""
        axes:
          mpi: [{mpi}]
          ranks: [6]
          nodes: [2]
          placement: {{even: {{map_by: socket, span: true, oversubscribe: true}}}}
        cases: {{where: {{command: hostname, timeout: 60s}}}}
    """
    run = project.run(on_hosts(suite))
    assert run.outcome() == ("pass", None)
    assert [rank["host"] for rank in run.cell()["ranks"]] == list("aaabbb")


def test_ranks_that_the_launcher_spreads_otherwise_refute_the_label(project):
    suite = """
        axes: {mpi: {mpich: {launcher_args: -ppn 2}}, ranks: [2], nodes: [2]}
        cases: {where: {command: hostname, timeout: 60s}}
    """
    run = project.run(on_hosts(suite))
    assert run.outcome() == ("error", "mismatch")
    assert "were to run on a:1,b:1, but ran on a:2,b:0" in run.cell()["message"]


def test_the_broadcast_hangs_over_a_link_that_loses_large_packets(project, cluster):
    """Only the ports of MPI's data are filtered, since the launcher must still work. Each size is
    sent once at a time, or TCP would join small messages into a large packet."""
    rules = """
        table inet lossy {
            chain input {
                type filter hook input priority 0
                tcp dport 20000-20099 meta length gt 1400 drop
                tcp sport 20000-20099 meta length gt 1400 drop
            }
        }
    """
    suite = f"""
        axes: {{{BOTH}, transport: [shm, tcp], ranks: [2], nodes: [1, 2]}}
        exclude: [transport == "tcp" and nodes == 1, transport == "shm" and nodes == 2]
        cases:
          broadcast:
            build: kernels
            command: >
              ${{build.dir}}/collectives --calls bcast --forms blocking
              --sizes 1,1K,4K,64K --repetitions 1
            env:
              OMPI_MCA_btl_tcp_port_min_v4: 20000
              OMPI_MCA_btl_tcp_port_range_v4: 100
              UCX_TCP_PORT_RANGE: 20000-20099
            stall: 4s
            timeout: 60s
    """
    cluster.b.run("nft", "-f", "-", input=rules)
    try:
        run = project.run(on_hosts(suite))
    finally:
        cluster.b.run("nft", "delete", "table", "inet", "lossy")
    for mpi in ("openmpi", "mpich"):
        assert run.outcome(mpi=mpi, transport="shm") == ("pass", None)
        assert run.outcome(mpi=mpi, transport="tcp") == ("fail", "hang")
        cell = run.cell(mpi=mpi, transport="tcp")
        assert "bcast 4096 bytes" in cell["message"]
        waiting = {
            rank: group["place"] for group in cell["hang"]["groups"] for rank in group["ranks"]
        }
        assert "MPI_Bcast" in waiting[1]
        assert "MPI_" in waiting[0]
        assert re.search(
            r"MPI_Bcast of 4,096 bytes from root 0.*, so the calls agree; suspect the library",
            cell["message"],
        )
        assert cell["message"] in run.stdout
    assert 'transport == "tcp"' in project.command("explain", "rankgrid-out").stdout
    assert cluster.leftovers() == {}


def test_an_mpi_that_a_host_lacks_is_an_error_of_its_cells(project, cluster):
    cluster.login.run("ln", "-sf", shutil.which("mpiexec.mpich"), "/run/mpiexec")
    suite = """
        axes: {mpi: {here: {launcher: /run/mpiexec, compiler: mpicc.mpich}, mpich: {}}}
        cases: {one: {command: 'true', timeout: 60s}}
    """
    run = project.run(on_hosts(suite))
    assert run.outcome(mpi="mpich") == ("pass", None)
    assert run.outcome(mpi="here")[0] == "error"
    assert "the host a has no /run/mpiexec" in run.cell(mpi="here")["message"]


SLEEPERS = """
    axes: {mpi: [openmpi], ranks: [4]}
    cases:
      sleepers: {command: [sh, -c, 'setsid sleep 600 & touch ${suite.dir}/up$RANKGRID_RANK; wait']}
      wide: {command: 'true'}
      narrow: {over: [], command: hostname}
"""


def start_sleepers(project, suite=SLEEPERS, **options):
    project.suite(on_hosts(suite))
    running = project.start("run", **options)
    wait_until(lambda: len(list(project.dir.glob("up?"))) == 4 or running.poll() is not None, 60)
    assert running.poll() is None, running.communicate()
    return running


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_aborted_run_leaves_nothing_on_any_host(project, cluster, ending):
    running = start_sleepers(project)
    assert "sleep" in cluster.leftovers()["b"]
    running.send_signal(ending)
    project.finish(running)
    if ending == signal.SIGKILL:
        wait_until(lambda: not cluster.leftovers())
    assert cluster.leftovers() == {}


def test_a_host_that_falls_silent_is_an_error_and_is_avoided(project, cluster):
    suite = SLEEPERS.replace("ranks: [4]", "ranks: [4], nodes: [2]")
    running = start_sleepers(project, suite, env={"RANKGRID_PROBE_TIMEOUT": "5s"})
    cluster.login.run("ip", "link", "set", "to-a", "down")
    try:
        run = project.collect(running)
    finally:
        cluster.login.run("ip", "link", "set", "to-a", "up")
    assert run.outcome("sleepers") == ("error", "launch")
    assert "the host a was lost" in run.cell("sleepers")["message"]
    assert run.outcome("wide") == ("error", "unavailable")
    assert run.outcome("narrow") == ("pass", None)
    assert run.output(run.cell("narrow")) == "b\n"
    wait_until(lambda: not cluster.leftovers(), 90)


def test_files_are_awaited_through_a_file_system_that_caches(project, cluster):
    """bindfs stands in for NFS: it remembers missing names, and sizes, for some seconds."""
    need_programs("bindfs")
    need(subprocess.run(["test", "-w", "/dev/fuse"]).returncode == 0, "FUSE")
    out = project.dir / "rankgrid-out"
    out.mkdir()
    caching = "nonempty,negative_timeout=3,entry_timeout=3,attr_timeout=3"
    for node in (cluster.login, cluster.a):
        node.run("bindfs", "-o", caching, out, out)
    suite = """
        cases:
          first: {alone: true, command: sh -c 'test ! -e ../../second'}
          second:
            alone: true
            setup: test ! -e answer
            command: sh -c 'echo 42 >answer'
            metrics: {answer: {file: answer, match: '(\\d+)', reference: 42}}
    """
    try:
        run = project.run("hosts: [a:1]\n" + textwrap.dedent(suite))
    finally:
        for node in (cluster.login, cluster.a):
            node.run("umount", out)
    assert run.outcome("first") == ("pass", None)
    assert run.outcome("second") == ("pass", None)


@pytest.mark.parametrize(
    ("hosts", "out", "complaint"),
    [
        ("[a:1, 10.98.0.9:1]", "out", "the host 10.98.0.9 cannot be used: `ssh "),
        ("[a:1, 10.99.0.2:1]", "out", "it calls itself a, and so does the host a"),
        ("[a:1]", "/run/out", "the output folder must be on a file system that the hosts share"),
    ],
)
def test_what_the_hosts_lack_is_said_before_anything_runs(project, cluster, hosts, out, complaint):
    project.suite(f"hosts: {hosts}\ncases: {{one: {{command: 'touch ${{suite.dir}}/ran'}}}}")
    done = project.command("run", "--out", out)
    assert done.returncode in (2, 3)
    assert complaint in done.stderr
    assert not (project.dir / "ran").exists()
    assert cluster.leftovers() == {}


def test_pythons_lines_and_exceptions_come_from_other_hosts(project):
    need(os.path.exists("/usr/lib/python3/dist-packages/mpi4py"), "python3-mpi4py")
    project.write(
        "app.py", "from mpi4py import MPI\nw = MPI.COMM_WORLD\n1 / (1 - w.rank)\nw.Barrier()"
    )
    suite = """
        axes: {mpi: [openmpi], transport: [tcp], nodes: [2], ranks_per_node: [1]}
        cases: {raises: {command: '/usr/bin/python3 ${suite.dir}/app.py', timeout: 60s}}
        """
    assert project.run(on_hosts(suite)).cell()["message"] == (
        "rank 1 raised ZeroDivisionError: division by zero in <module> (app.py:3); deadlock: "
        "rank 1 reached MPI_Finalize; rank 0 waits in MPI_Barrier (app.py:4) for rank 1"
    )
