"""Cells as srun steps inside an allocation of a real Slurm."""

import json
import re
import shlex

import pytest
from conftest import CACHE
from harness import Project, Run, mpi_builds, wait_until
from slurm_cluster import aside, running_cluster
from stacks import MPI_STACKS, conda_stack

pytestmark = pytest.mark.full

STACKS = {
    stack.name: {"launcher": stack.launcher, "compiler": stack.compiler} for stack in MPI_STACKS
}
# An odd shape, whose variables must not reach the steps.
ALLOCATION = ("--nodes=2", "--ntasks-per-node=2", "--cpus-per-task=4", "--gres=gpu:2")
WHERE = "echo $SLURMD_NODENAME $SLURM_STEP_ID $RANKGRID_DEVICE"


def allocate(project, suite, *args):
    project.suite(suite)
    return project.start("run", *args, prefix=("salloc", "--quiet", *ALLOCATION))


def start_a_step_without_controller(cluster, project):
    wait = "touch ${suite.dir}/began; until test -e ${suite.dir}/go; do sleep 0.1; done"
    suite = f"""
        builds: {{slow: {{command: [sh, -c, "{wait}"]}}}}
        cases: {{during: {{build: slow, command: "true", timeout: 3s}}}}
    """
    process = allocate(project, suite)
    wait_until((project.dir / "began").exists, 60)
    log = project.dir / "rankgrid-out" / "cells" / "during" / "launcher.stderr.log"
    cluster.stop_daemon("controller")
    try:
        (project.dir / "go").touch()
        wait_until(lambda: log.exists() and "Unable to" in log.read_text(), 90)
    finally:
        cluster.start_controller()
    return project.collect(process)


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outage"), CACHE)
    with aside(start_a_step_without_controller, project) as future:
        yield future


@pytest.fixture(scope="module")
def cluster(both_mpis, outage):
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def project(cluster, project):
    yield cluster.enter(project)
    cluster.clear()


@pytest.fixture(scope="module")
def packed(cluster, tmp_path_factory):
    project = cluster.enter(Project(tmp_path_factory.mktemp("packed"), CACHE))
    project.write(
        "meet.sh",
        'touch "$1/$2.met"; until test "$(ls "$1"/*.met | wc -l)" = 4\n'
        f"do sleep 0.1; done; {WHERE}\n",
    )
    suite = (
        mpi_builds(project)
        + f"""
devices: {{count: 2}}
axes:
  mpi: {json.dumps(STACKS)}
  nodes: [2, 3]
  ranks: [3]
  gpu: [exclusive]
  n: [1, 2, 3, 4]
  words: {{own: {{launcher_args: "-wdir ${{suite.dir}}"}}}}
cases:
  meet:
    over: [n, gpu]
    command: [sh, "${{suite.dir}}/meet.sh", "${{suite.dir}}", "${{n}}"]
    timeout: 60s
  world: {{over: [mpi, nodes, ranks], build: faults, command: "${{build.dir}}/app barrier"}}
  spread:
    over: [mpi, nodes, ranks, gpu]
    where: nodes == 2
    setup: ${{mpi.launch}} printenv SLURMD_NODENAME
    command: [sh, -c, "{WHERE}"]
  crash:
    over: [mpi, nodes, ranks]
    where: nodes == 2
    build: faults
    command: ${{build.dir}}/app segv
  skip: {{over: [mpi, ranks], build: statuses, command: "${{build.dir}}/app late 77 77 77"}}
  bound:
    over: [mpi]
    env: {{HYDRA_BINDING: core, OMPI_MCA_hwloc_base_binding_policy: core}}
    command: "true"
  overridden: {{over: [mpi], env: {{SLURM_CPU_BIND: cores}}, command: "true"}}
  own:
    over: [mpi, nodes, ranks, words]
    where: nodes == 2
    build: faults
    command: ${{build.dir}}/app barrier
"""
    )
    return project.collect(allocate(project, suite))


def test_cells_are_packed_over_nodes_and_gpus(packed):
    """All four wait for each other, so they ran at once."""
    places = [packed.output(cell).split() for cell in packed.select("meet")]
    assert {cell["verdict"] for cell in packed.select("meet")} == {"pass"}
    assert {(node, device) for node, _, device in places} == {
        (node, device) for node in ("n1", "n2") for device in "01"
    }
    assert len({step for _, step, _ in places}) == 4


def test_each_stack_gets_its_plugin_and_a_proven_world(packed, mpi):
    assert packed.outcome("world", mpi=mpi, nodes=2) == ("pass", None)
    cell = packed.cell("world", mpi=mpi, nodes=2)
    plugin = {"openmpi": "pmix", "mpich": "pmi2"}[mpi]
    assert {"srun", f"--mpi={plugin}"} <= set(shlex.split(cell["command"]))
    assert cell["proofs"]["world"] == "proven"
    assert [rank["host"] for rank in cell["ranks"]] == ["n1", "n1", "n2"]
    assert packed.outcome("world", mpi=mpi, nodes=3) == ("skip", "unavailable")


def test_each_rank_has_a_gpu_of_its_own_node(packed, mpi):
    cell = packed.cell("spread", mpi=mpi)
    places = [packed.output(cell, f"rank {rank}").split() for rank in range(3)]
    assert [node for node, _, _ in places] == ["n1", "n1", "n2"]
    assert len({(node, device) for node, _, device in places}) == 3


def test_a_set_up_step_can_launch_on_the_cells_nodes(packed, mpi):
    (log,) = packed.out.glob(f"cells/spread,*mpi={mpi},*/setup.log")
    assert sorted(re.findall(r"^n\d$", log.read_text(), re.MULTILINE)) == ["n1", "n1", "n2"]


def test_verdicts_come_from_the_ranks_and_not_from_srun(packed, mpi):
    assert packed.outcome("skip", mpi=mpi) == ("skip", "exit")
    assert packed.outcome("crash", mpi=mpi) == ("fail", "signal")
    crash = packed.cell("crash", mpi=mpi)
    (culprit,) = (crash["ranks"][rank] for rank in crash["culprits"])
    assert (culprit["host"], culprit["stack"][0]["file"]) == ("n2", "mpi_faults.c")


def test_launcher_args_keep_the_stacks_own_launcher(packed, mpi):
    assert packed.outcome("own", mpi=mpi) == ("pass", None)
    cell = packed.cell("own", mpi=mpi)
    assert STACKS[mpi]["launcher"] in cell["command"] and "-wdir" in cell["command"]
    assert cell["proofs"]["world"] == "proven"
    assert [rank["host"] for rank in cell["ranks"]] == ["n1", "n1", "n2"]


def test_a_variable_for_a_launcher_takes_effect_or_is_refused(packed, mpi):
    assert packed.outcome("bound", mpi=mpi) == ("pass", None)
    assert STACKS[mpi]["launcher"] in packed.cell("bound", mpi=mpi)["command"]
    assert packed.outcome("overridden", mpi=mpi) == ("error", "launch")
    assert "sets SLURM_CPU_BIND" in packed.cell("overridden", mpi=mpi)["message"]


def test_a_wrong_plugin_is_caught_without_the_observer(project):
    project.write("own-launcher", '#!/bin/sh\nexec mpiexec.mpich "$@"\n', executable=True)
    stacks = {
        "wrong": STACKS["mpich"],
        "srun": {"launcher": "srun --label", "compiler": "mpicc.mpich"},
        "foreign": {"launcher": "./own-launcher", "compiler": "mpicc.mpich", "kind": "generic"},
    }
    suite = (
        mpi_builds(project)
        + f"""
slurm: {{mpi: {{wrong: pmix}}}}
axes: {{mpi: {json.dumps(stacks)}, ranks: [2]}}
cases:
  blind:
    build: faults
    where: mpi == "wrong"
    observe: off
    command: ${{build.dir}}/app barrier
  seen: {{build: faults, where: mpi != "wrong", command: "${{build.dir}}/app barrier"}}
"""
    )
    run = project.collect(allocate(project, suite))
    assert run.outcome("blind") == ("error", "unavailable")
    assert "--mpi=pmix` gave each of 2 ranks a world of size 1" in run.cell("blind")["message"]
    for name, word in {"srun": "--label", "foreign": "own-launcher"}.items():
        assert run.outcome("seen", mpi=name) == ("pass", None)
        assert run.cell("seen", mpi=name)["proofs"]["world"] == "proven"
        assert word in run.cell("seen", mpi=name)["command"]


def test_without_steps_no_launcher_leaves_the_node(project):
    """Each would otherwise find the allocation, and call srun itself."""
    stacks = STACKS | {"openmpi-5": {"conda": str(conda_stack("openmpi-5"))}}
    suite = f"""
        slurm: {{steps: off}}
        axes: {{mpi: {json.dumps(stacks)}, ranks: [3]}}
        cases: {{where: {{command: [sh, -c, "echo node $SLURMD_NODENAME"], timeout: 60s}}}}
    """
    run = project.collect(allocate(project, suite))
    for name in stacks:
        assert run.outcome(mpi=name) == ("pass", None)
        assert {run.output(run.cell(mpi=name), f"rank {rank}") for rank in range(3)} == {"node\n"}


def test_a_preempted_cell_neither_passes_nor_fails(cluster, project):
    """Slurm signals the ranks, which answer with any status they like."""
    script = "trap 'exit ${status}' TERM; touch ${suite.dir}/${status}; sleep 100 & wait"
    project.suite(f"""
        axes: {{status: [0, 3]}}
        cases: {{a: {{command: [sh, -c, "{script}"]}}}}
    """)
    command = f"exec {shlex.quote(str(project.rankgrid))} run"
    cluster.submit(*ALLOCATION, f"--chdir={project.dir}", command=command, env=project.env)
    wait_until(lambda: (project.dir / "0").exists() and (project.dir / "3").exists(), 60)
    cluster.submit("--partition=urgent", "--nodes=2", "--exclusive", command="true")
    wait_until(lambda: not cluster.jobs(), 60)
    out = project.dir / "rankgrid-out"
    run = Run(out, json.loads((out / "results.json").read_text())["status"])
    for status in (0, 3):
        assert run.outcome(status=status) == ("error", "interrupted")
        assert run.cell(status=status)["infrastructure"] == "preempted"


def test_a_login_node_gets_allocations_of_the_right_size(project):
    suite = (
        mpi_builds(project)
        + f"""
axes: {{mpi: {json.dumps({"mpich": STACKS["mpich"]})}, ranks: [2, 6]}}
cases: {{world: {{build: faults, command: "${{build.dir}}/app barrier"}}}}
"""
    )
    run = project.run(suite + "slurm: {poll: 200ms}", "--slurm")
    assert run.status == 0
    assert len({cell["batch"]["job"] for cell in run.cells}) == 1
    assert {rank["host"] for rank in run.cell(ranks=6)["ranks"]} == {"n1", "n2"}
    assert run.cell(ranks=6)["proofs"]["world"] == "proven"


def test_a_step_waits_for_the_controller_in_its_own_time(outage):
    run = outage.result()
    assert run.outcome("during") == ("pass", None)
    assert run.cell("during")["step_wait_seconds"] > 3 > run.cell("during")["seconds"]
