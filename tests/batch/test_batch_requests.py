"""However an allocation of a real Slurm was asked for, a suite means the same in it as outside."""

import json

import pytest
from conftest import CACHE
from harness import Project, Run, mpi_builds
from slurm_cluster import running_cluster
from stacks import MPI_STACKS, conda_stack, need_programs

pytestmark = pytest.mark.full

STACKS = {
    stack.name: {"launcher": stack.launcher, "compiler": stack.compiler} for stack in MPI_STACKS
}

# Where cgroups confine a step, it can open only the GPUs in SLURM_STEP_GPUS.
ON_EACH_GPU = f"""
    devices: {{count: 2}}
    axes: {{mpi: {json.dumps({"mpich": STACKS["mpich"]})}, ranks: [3, 4], gpu: [exclusive]}}
    cases:
      ranks: {{command: [sh, "${{suite.dir}}/where.sh"]}}
      plain: {{over: [gpu], command: [sh, "${{suite.dir}}/where.sh"]}}
"""
WHERE = """
    echo "$SLURMD_NODENAME $RANKGRID_DEVICE"
    pid=$$
    until step=$(grep -z ^SLURM_STEP_GPUS= "/proc/$pid/environ"); do
        pid=$(sed -n 's/^PPid:.//p' "/proc/$pid/status") && test "$pid" -gt 1 || exit 2
    done
    echo "$step" | grep -qw "$RANKGRID_DEVICE"
"""


@pytest.fixture(scope="module")
def cluster(both_mpis):
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def project(cluster, project):
    yield cluster.enter(project)
    cluster.clear()


def salloc(options):
    return ("salloc", "--quiet", "--immediate=60", *options.split())


@pytest.mark.parametrize(
    ("options", "cores", "gpus"),
    [
        ("--ntasks-per-node=4 --gres=gpu:2 --gpu-bind=single:1", 4, 4),
        ("--ntasks=4 --gpus=t4:4", 2, 4),
        ("--ntasks=4 --gpus=3", 2, 3),
        ("--ntasks-per-node=3 --gpus-per-node=2 --hint=nomultithread", 6, 4),
        ("--ntasks-per-node=2 --gpus-per-task=1 --cpus-per-task=4", 8, 4),
        ("--exclusive", 8, 4),
    ],
)
def test_cells_get_all_the_jobs_cores_and_gpus(project, options, cores, gpus):
    project.write("where.sh", WHERE)
    run = project.run(ON_EACH_GPU, prefix=salloc(f"--nodes=2 {options}"))
    assert f"on {cores} slots of 2 hosts" in run.stdout
    assert run.outcome("plain") == run.outcome("ranks", ranks=3) == ("pass", None)
    assert run.outcome(ranks=4) == (("pass", None) if gpus == 4 else ("skip", "unavailable"))
    cell = run.cell(ranks=gpus)
    assert len({run.output(cell, f"rank {rank}") for rank in range(gpus)}) == gpus


def test_srun_as_a_launcher_refuses_unequal_gpus(project):
    project.write("where.sh", WHERE)
    suite = ON_EACH_GPU.replace(STACKS["mpich"]["launcher"], "srun")
    run = project.run(suite, "-k", "ranks=3", prefix=salloc("--nodes=2 --gpus=3"))
    assert run.outcome() == ("skip", "unavailable")
    assert "on several nodes can have all the job's GPUs on n1" in run.cell()["message"]


def test_gpus_that_slurm_keeps_from_a_step_are_not_given_out(project):
    project.write("where.sh", WHERE)
    run = project.run(ON_EACH_GPU, prefix=salloc("--nodes=2 --ntasks=3 --gpus-per-task=1"))
    assert "the job has from 1 to 2 GPUs on a node, and Slurm 22.05 gives" in run.stderr
    assert run.outcome("plain") == ("pass", None)
    assert run.outcome(ranks=3) == ("skip", "unavailable")


def test_a_submitted_job_gets_whole_cores_and_the_gpus_of_its_options(project):
    project.write("where.sh", WHERE)
    site = "slurm: {poll: 200ms, cores: 3, options: [--gpus-per-node=1]}"
    project.write("site.yaml", site)
    run = project.run(ON_EACH_GPU, "--slurm", "--site", "site.yaml", "-k", "plain")
    assert run.outcome() == ("pass", None)
    assert run.cell()["facts"]["gpu.count"] == "1"
    (log,) = run.out.glob("batch/*/job.log")
    assert "on 3 slots of 1 host" in log.read_text()


SUITE = """
axes:
  mpi: {stacks}
  ranks: [1, 2]
  launcher: {launchers}
builds:
  app: {{over: [mpi], command: "${{mpi.compiler}} -g ${{suite.dir}}/mpi_faults.c -o app"}}
  kept: {{incremental: true, command: "make -f ${{suite.dir}}/Makefile"}}
  single: {{command: "{compiler} ${{suite.dir}}/mpi_faults.c -o app"}}
cases:
  own:
    over: [launcher]
    cores: 2
    env: {{OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1}}
    command: [sh, "${{suite.dir}}/own.sh"]
    timeout: 60s
  singleton: {{over: [], build: single, command: "${{build.dir}}/app barrier"}}
  crash:
    over: [mpi, ranks]
    where: mpi == "openmpi" and ranks == 2
    build: app
    command: ${{build.dir}}/app segv
  keys:
    over: [mpi, ranks]
    where: ranks == 1 and mpi == "none" or ranks == 2 and mpi != "none"
    stdin: deck.in
    limits: {{nofile: 99}}
    collect: ["*.log"]
    command: [sh, -c, 'test "$(ulimit -n)" = 99 && cat >> deck.log']
    expect: {{files: [{{file: deck.log, matches: deck.in}}]}}
  differs:
    over: []
    command: echo another deck
    expect: {{files: [{{stream: stdout, matches: deck.in}}]}}
  incremental: {{over: [], build: kept, command: "cat ${{build.dir}}/made"}}
  found: {{over: [], discover: {{ctest: tests}}}}
"""


def outcomes(run):
    return {cell["id"]: (cell["verdict"], cell["cause"]) for cell in run.cells}


@pytest.fixture(scope="module")
def outside(cluster, tmp_path_factory):
    """A project whose suite has what a step may treat otherwise, and its run on this machine."""
    need_programs("ctest", "make")
    project = cluster.enter(Project(tmp_path_factory.mktemp("same"), CACHE))
    mpi_builds(project)
    project.write("deck.in", "the deck\n")
    project.write("Makefile", "made: ; date +%N > made\n")
    project.write("own.sh", 'test "$("$LAUNCHER" -n 2 echo up | wc -l)" = 2\n')
    project.write("tests/CTestTestfile.cmake", "add_test(good true)\nadd_test(bad false)\n")
    project.write("site.yaml", "slurm: {poll: 200ms}")
    launchers = {name: stack["launcher"] for name, stack in STACKS.items()} | {
        "openmpi-5": conda_stack("openmpi-5") / "bin" / "mpirun",
        "mpich-5": conda_stack("mpich-5.0.2") / "bin" / "mpiexec",
    }
    suite = SUITE.format(
        stacks=json.dumps(STACKS | {"none": {}}),
        launchers=json.dumps({n: {"env": {"LAUNCHER": str(p)}} for n, p in launchers.items()}),
        compiler=STACKS["openmpi"]["compiler"],
    )
    run = project.run(suite, out="outside")
    red = {cell["case"]: cell["cause"] for cell in run.cells if cell["verdict"] != "pass"}
    assert red == {"crash": "signal", "differs": "output", "found.bad": "exit"}, run.stdout
    return project, run


def check_is_the_same(run, local, *parts):
    """`parts` are the runs that it was merged from."""
    assert outcomes(run) == outcomes(local), run.stdout
    assert run.output(run.cell("incremental")) == local.output(local.cell("incremental"))
    logs = [log for part in parts or [run] for log in part.out.glob("cells/*/collected/deck.log")]
    assert [log.read_text() for log in logs] == ["the deck\n"] * 3


def test_a_suite_has_the_same_verdicts_in_an_allocation(outside):
    project, local = outside
    run = project.run(None, out="inside", prefix=salloc("--nodes=2 --ntasks=8 --gpus=2"))
    assert "of 2 hosts" in run.stdout
    check_is_the_same(run, local)


def test_a_tests_own_launcher_stays_on_the_node_without_steps(outside):
    project, local = outside
    project.write("one-node.yaml", "slurm: {steps: off}")
    options = ("--site", "one-node.yaml", "-k", "own")
    run = project.run(None, *options, out="one-node", prefix=salloc("--nodes=1 --ntasks=1"))
    assert outcomes(run) == {cell["id"]: ("pass", None) for cell in local.select("own")}


def test_a_test_can_call_srun_and_count_threads_as_slots(project):
    """A job of two tasks has one core here."""
    suite = f"""
        cases:
          step:
            command: [sh, -c, 'test "$(srun -n 2 printenv SLURM_JOB_ID | uniq)" = $SLURM_JOB_ID']
          slots:
            env: {{HWLOC_SYNTHETIC: "package:1 core:1 pu:2"}}
            command: {STACKS["openmpi"]["launcher"]} --allow-run-as-root --bind-to none -n 2 true
          passed-on:
            env: {{SLURM_NTASKS: "${{env.SLURM_NTASKS}}"}}
            command: [sh, -c, 'test "$SLURM_NTASKS" = 2']
    """
    run = project.run(suite, prefix=salloc("--ntasks=2"))
    assert run.status == 0, run.stdout


def test_builds_and_set_ups_can_launch_when_rankgrid_is_itself_a_step(project):
    """As in the shell of `srun --pty`."""
    need_programs("ctest")
    launch = f"{STACKS['mpich']['launcher']} -n 2 true"
    project.write(
        "tests/CTestTestfile.cmake",
        f"execute_process(COMMAND {launch} TIMEOUT 60 COMMAND_ERROR_IS_FATAL ANY)\n"
        "add_test(a true)\n",
    )
    suite = f"""
        builds: {{tries: {{command: {launch}, timeout: 60s}}}}
        cases:
          built: {{build: tries, setup: {launch}, command: {launch}, timeout: 60s}}
          found: {{discover: {{ctest: tests}}}}
    """
    run = project.run(suite, prefix=("srun", "--ntasks=1", "--cpus-per-task=4"))
    assert outcomes(run) == dict.fromkeys(("built", "found.a"), ("pass", None))


def test_local_and_submitted_shards_of_discovered_tests_merge(outside):
    project, local = outside
    submitted = ("--slurm", "--site", "site.yaml", "--shard", "2/2")
    first = project.run(None, "--shard", "1/2", out="first")
    second = project.run(None, *submitted, out="second")
    for _ in range(2):
        assert outcomes(project.run(None, *submitted, "--resume", out="second")) == outcomes(second)
    other = project.command("run", *submitted[:-1], "1/2", "--resume", "--out", "second")
    assert other.returncode == 2 and "it is another shard" in other.stderr
    done = project.command("report", "first", "second", "--out", "merged")
    merged = Run(project.dir / "merged", done.returncode, done.stdout, done.stderr)
    check_is_the_same(merged, local, first, second)
