"""`run --slurm` from a login node, against a real Slurm."""

import json
import shutil
import signal
import time

import pytest
from conftest import CACHE
from harness import Project, wait_until
from slurm_cluster import aside, running_cluster, without_slurm
from stacks import need_programs

# `held` logs each start, and lasts until the file `go` exists.
HELD = """
    cases:
      first: {command: "true"}
      held:
        alone: true
        command: [sh, "${suite.dir}/held.sh", "${suite.dir}"]
      last: {alone: true, command: "true"}
"""
HELD_SCRIPT = """
    echo "$SLURM_JOB_ID" | tee -a "$1/starts"
    until test -e "$1/go"; do sleep 0.1; done
"""


def submit(project, suite=None, *args, out="rankgrid-out", env=None, **site):
    if suite:
        project.suite(suite)
        project.write("held.sh", HELD_SCRIPT)
        project.write("site.yaml", json.dumps({"slurm": {"poll": "200ms", **site}}))
    return project.start("run", "--slurm", "--site", "site.yaml", "--out", out, *args, env=env)


def starts(project):
    path = project.dir / "starts"
    return path.read_text().split() if path.exists() else []


def await_held(project, count=1):
    """Returns the job in which the held cell now runs."""
    wait_until(lambda: len(starts(project)) == count, 90)
    return starts(project)[-1]


def release(project):
    (project.dir / "go").touch()


def verdicts(run):
    return {cell["id"]: cell["verdict"] for cell in run.cells}


def log_calls(project, *programs):
    """Puts scripts before the real programs that note each call. Returns the log."""
    log = project.dir / "calls"
    for program in programs:
        script = f'#!/bin/sh\necho {program} "$*" >> "{log}"\nexec {shutil.which(program)} "$@"\n'
        project.write(f"bin/{program}", script, executable=True)
    project.env["PATH"] = f"{project.dir}/bin:{project.env['PATH']}"
    return log


def reach_the_time_limit(cluster, project):
    """Slurm looks at time limits only every 30 s."""
    process = submit(project, HELD, time="5m")
    try:
        cluster.ask("scontrol", "update", f"job={await_held(project)}", "endtime=now")
        await_held(project, 2)
    finally:
        release(project)
    return project.collect(process)


def restart_the_controller(cluster, project):
    """Returns the run, and the jobs in which the held cell began."""
    console = project.dir / "console"
    project.suite(HELD)
    project.write("held.sh", HELD_SCRIPT)
    with console.open("w") as stdout:
        process = project.start("run", "--slurm", stdout=stdout)
    try:
        await_held(project)
        cluster.stop_daemon("controller")
        wait_until(lambda: "Slurm does not answer" in console.read_text(), 90)
        cluster.start_controller()
        wait_until(lambda: "Slurm answers again" in console.read_text(), 90)
    finally:
        release(project)
    return project.collect(process), starts(project)


@pytest.fixture(scope="module")
def time_limited(tmp_path_factory):
    with aside(reach_the_time_limit, Project(tmp_path_factory.mktemp("limit"), CACHE)) as future:
        yield future


@pytest.fixture(scope="module")
def restarted(tmp_path_factory):
    with aside(restart_the_controller, Project(tmp_path_factory.mktemp("down"), CACHE)) as future:
        yield future


@pytest.fixture(scope="module")
def shared_cluster(time_limited, restarted):
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster, project):
    shared_cluster.enter(project)
    yield shared_cluster
    release(project)
    shared_cluster.clear()


@pytest.mark.full
def test_many_cells_go_into_few_allocations(cluster, project):
    calls = log_calls(project, "sbatch", "squeue")
    suite = f"""
        axes: {{n: {list(range(60))}}}
        cases:
          make: {{command: [sh, -c, "echo $SLURM_JOB_ID | tee made"]}}
          use: {{needs: make, command: [cat, "${{needs.make.dir}}/made"]}}
          broken: {{over: [], command: [sh, -c, "echo the reason >&2; exit 3"]}}
    """
    out = "odd %j 'out'"
    site = {"partition": "main", "account": "physics", "time": "9m30s", "cores": 2, "poll": "60s"}
    began = time.monotonic()
    # The user's own filter must not hide the jobs.
    process = submit(project, suite, out=out, env={"SQUEUE_PARTITION": "urgent"}, jobs=2, **site)
    run = project.collect(process, out)
    seconds = time.monotonic() - began

    assert run.status == 1 and run.results["totals"]["pass"] == 120
    jobs = {cell["batch"]["job"] for cell in run.cells}
    assert len(jobs) == 2
    for job in jobs:
        assert f"{job} physics main 10:00 4" in cluster.jobs("%i %a %P %l %C", "all")
    for n in range(60):
        made, used = run.cell("make", n=n), run.cell("use", n=n)
        assert run.output(made) == run.output(used) == used["batch"]["job"] + "\n"
    assert run.outcome("broken") == ("fail", "exit")
    assert run.output(run.cell("broken"), stream="stderr") == "the reason\n"
    assert "FAIL  broken" in run.stdout
    assert (run.out / "cells" / "make,n=7" / "work" / "made").exists()
    assert list(run.out.glob("**/junit.xml")) == [run.out / "junit.xml"]
    assert len(list(run.out.glob("batch/*/job.log"))) == 2
    assert not [cell["id"] for cell in run.cells if "/batch/" in cell["command"]]
    assert not cluster.jobs()

    lines = calls.read_text().splitlines()
    questions = [line for line in lines if line.startswith("squeue")]
    assert len(lines) - len(questions) == 2
    assert len(questions) <= seconds + 2
    assert any(line.count("rankgrid-") == 2 for line in questions)


@pytest.mark.full
def test_cells_are_found_and_ruled_on_where_they_run(cluster, project):
    suite = """
        devices: {count: 2}
        axes: {gpu: [shared]}
        cases:
          one: {command: [sh, -c, "echo $RANKGRID_DEVICE; exit 1"]}
          two: {where: gpu.count == 2, command: "true"}
          gated: {command: "true"}
        gates:
          - {name: many, when: case == "gated", require: gpu.count >= 3}
    """
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    run = project.collect(submit(project, suite, "--require", 'case == "two"'))
    assert verdicts(run) == {
        "one:gpu=shared": "fail",
        "two:gpu=shared": "pass",
        "gated:gpu=shared": "skip",
    }
    assert run.cell("gated")["gate"]["found"] == "gpu.count 2"
    assert not run.results["problems"]
    assert [cell["case"] for cell in project.listed()] == ["one", "gated"]

    again = project.collect(submit(project, None, "--failed-in", "rankgrid-out"))
    assert verdicts(again) == {"one:gpu=shared": "fail"}


@pytest.mark.full
def test_a_requirement_goes_by_the_nodes_facts(cluster, project):
    suite = "devices: {count: 2}\naxes: {gpu: [shared]}\ncases: {a: {command: 'true'}}"
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    required = ("--require", "gpu.count == 2", "--require", "gpu.count == 0")
    run = project.collect(submit(project, suite, *required))
    assert (run.status, run.outcome()) == (1, ("pass", None))
    assert run.results["problems"] == ["no cell matches --require gpu.count == 0"]


@pytest.mark.full
def test_an_agent_goes_by_what_the_nodes_have(cluster, project):
    suite = """
        devices: {count: 1}
        axes: {gpu: [none, shared, "1"]}
        agents: {nodes: {takes: gpu != "none" and gpu.count > 0}, plain: {takes: gpu == "none"}}
        cases: {a: {command: "true"}}
    """
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    run = project.collect(submit(project, suite, "--agent", "nodes"))
    assert ([cell["verdict"] for cell in run.cells], run.results["problems"]) == (
        ["pass", "error"],
        [],
    )
    merged = project.collect(project.start("report", "rankgrid-out", "--out", "all"), "all")
    assert merged.outcome(gpu="none") == ("not-run", None)


@pytest.mark.full
def test_discovered_tests_are_covered_as_they_are_locally(cluster, project):
    need_programs("ctest")
    project.write("tests/CTestTestfile.cmake", "add_test(one true)\nadd_test(two true)\n")
    suite = """
        axes: {a: [1, 2], b: [1, 2], c: [1, 2]}
        cases: {found: {discover: {ctest: tests}}}
    """
    run = project.collect(submit(project, suite, "--cover", "2"))
    local = project.run(None, "--cover", "2", out="local")
    assert verdicts(run) == verdicts(local) and (run.status, len(run.cells)) == (0, 8)
    assert {cell["case"] for cell in run.cells} == {"found.one", "found.two"}
    assert run.results["coverage"] == local.results["coverage"]


@pytest.mark.full
def test_a_launcher_does_not_spread_the_first_nodes_name_and_gpus(cluster, project, both_mpis):
    """Unlike `salloc`, a batch script has those variables. Another job has the first GPU of n2."""
    other = cluster.submit("--nodelist=n2", "--gres=gpu:1")
    wait_until(lambda: other in cluster.jobs(states="running"), 60)
    suite = """
        axes:
          mpi: [mpich, openmpi]
          nodes: [2]
          ranks: [2]
          placement: {cyclic: {map_by: node, bind_to: none}}
        cases:
          where: {command: [sh, -c, 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES']}
    """
    run = project.collect(submit(project, suite, cores=1, gpus=1))
    for mpi in ("mpich", "openmpi"):
        assert run.outcome(mpi=mpi) == ("pass", None)
        places = [run.output(run.cell(mpi=mpi), f"rank {rank}") for rank in (0, 1)]
        assert places == ["n1 0\n", "n2 1\n"]


@pytest.mark.full
def test_a_job_without_steps_has_one_node_and_meets_its_baseline(cluster, project, both_mpis):
    project.suite("""
        axes: {mpi: [mpich], ranks: [5]}
        cases:
          timed:
            command: [sh, -c, 'echo $COST $SLURM_JOB_NUM_NODES $SLURM_STEP_ID']
            metrics: {cost: {match: '^(\\d+)', better: lower}}
    """)
    project.run(None, "--repeat=5", out="old", env={"COST": "100"})
    project.write("site.yaml", "slurm: {poll: 200ms, steps: off}")
    process = submit(project, None, "--repeat=5", "--baseline=old", env={"COST": "200"})
    run = project.collect(process)
    assert run.outcome() == ("fail", "metric")
    assert "cost went from 100 to 200" in run.cell()["message"]
    assert run.output(run.cell(), "rank 4") == "200 1\n"


@pytest.mark.full
def test_queue_time_is_not_test_time(cluster, project):
    blocker = cluster.submit("--nodes=2", "--exclusive")
    process = submit(project, 'cases: {quick: {command: "true", timeout: 3s}}')
    wait_until(lambda: cluster.jobs(states="pending") and cluster.jobs(states="running"))
    time.sleep(4)
    cluster.ask("scancel", blocker)
    run = project.collect(process)
    assert run.outcome() == ("pass", None)
    assert run.cell()["batch"]["queued_seconds"] >= 4 > run.cell()["seconds"]
    assert "waits in the queue" in run.stdout


@pytest.mark.full
def test_an_abort_cancels_our_jobs_and_no_others(cluster, project):
    other = cluster.submit("--job-name=rankgrid-0123456789ab")
    process = submit(project, HELD)
    job = await_held(project)
    process.send_signal(signal.SIGINT)
    run = project.collect(process)
    assert run.status == 130
    assert verdicts(run) == {"first": "pass", "held": "error", "last": "not-run"}
    assert run.cell("held")["message"] == "the run was ended by SIGINT"
    assert run.output(run.cell("held")) == job + "\n"
    assert cluster.jobs() == [other]
    assert f"{job} CANCELLED" in cluster.jobs("%i %T", "all")

    release(project)
    resumed = project.collect(submit(project, None, "--resume"))
    assert resumed.status == 0
    assert resumed.cell("first")["batch"]["job"] == job != resumed.cell("held")["batch"]["job"]


@pytest.mark.full
def test_resume_finds_the_running_job(cluster, project):
    process = submit(project, HELD)
    job = await_held(project)
    process.kill()
    project.finish(process)

    for args in (["--slurm"], ["--resume"]):
        refused = project.command("run", "--site", "site.yaml", *args)
        assert refused.returncode == 2
        assert f"job {job} of the run in rankgrid-out is still in the queue" in refused.stderr

    process = submit(project, None, "--resume")
    wait_until(lambda: '"resume"' in (project.dir / "rankgrid-out/journal.jsonl").read_text())
    release(project)
    run = project.collect(process)
    assert run.status == 0 and starts(project) == [job]
    assert {cell["batch"]["job"] for cell in run.cells} == {job}
    assert run.output(run.cell("held")) == job + "\n"


@pytest.mark.full
def test_the_jobs_get_the_level_of_mpi_checks(cluster, project):
    suite = "cases: {t: {command: 'true'}}"
    run = project.collect(submit(project, suite, "--mpi-checks", "strict"))
    assert (run.results["mpi_checks"], run.cell("t")["mpi_checks"]) == ("strict", "strict")
    refused = project.finish(submit(project, None, "--resume"))
    assert refused.returncode == 2 and "--mpi-checks has changed" in refused.stderr


@pytest.mark.full
def test_preemption_and_node_failure_are_retried(cluster, project):
    process = submit(project, HELD)
    preempted = await_held(project)
    cluster.submit("--partition=urgent", "--nodes=2", "--exclusive", command="true")
    failed = await_held(project, 2)
    node = cluster.ask("squeue", "-h", "-j", failed, "-o", "%N")
    cluster.ask("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    try:
        third = await_held(project, 3)
    finally:
        cluster.revive(node)
    release(project)
    run = project.collect(process)
    assert run.status == 0 and set(verdicts(run).values()) == {"pass"}
    batch = run.cell("held")["batch"]
    assert batch["job"] == third
    assert [(lost["job"], lost["infrastructure"]) for lost in batch["lost"]] == [
        (preempted, "preempted"),
        (failed, "node-failure"),
    ]
    assert (run.out / batch["lost"][0]["folder"] / "rank0.stdout.log").read_text().split() == [
        preempted
    ]
    assert run.cell("first")["batch"]["job"] == preempted
    assert "lost" not in run.cell("last")["batch"]


@pytest.mark.full
def test_without_retries_it_is_an_error_and_no_failure(cluster, project):
    process = submit(project, HELD, retries=0)
    job = await_held(project)
    cluster.submit("--partition=urgent", "--nodes=2", "--exclusive", command="true")
    run = project.collect(process)
    assert verdicts(run) == {"first": "pass", "held": "error", "last": "pass"}
    held = run.cell("held")
    assert (held["infrastructure"], held["message"]) == ("preempted", f"job {job} was pre-empted")


@pytest.mark.full
def test_a_failure_before_the_preemption_is_not_forgotten(cluster, project):
    fail_once = "test -e ${suite.dir}/failed || { touch ${suite.dir}/failed; exit 1; }"
    script = f"{fail_once}; sh ${{suite.dir}}/held.sh ${{suite.dir}}"
    suite = f'cases: {{held: {{command: [sh, -c, "{script}"]}}}}'
    process = submit(project, suite, "--retries", "1")
    await_held(project)
    cluster.submit("--partition=urgent", "--nodes=2", "--exclusive", command="true")
    await_held(project, 2)
    release(project)
    assert project.collect(process).outcome() == ("flaky", "exit")


@pytest.mark.full
def test_a_job_that_someone_cancels_is_not_submitted_again(cluster, project):
    process = submit(project, HELD)
    job = await_held(project)
    cluster.ask("scancel", job)
    run = project.collect(process)
    assert verdicts(run) == {"first": "pass", "held": "error", "last": "error"}
    assert run.cell("last")["message"] == f"job {job} was cancelled from outside"


@pytest.mark.full
def test_what_the_cluster_cannot_give_is_refused(cluster, project):
    project.suite('cases: {a: {command: "true"}}')
    for line, complaint in {
        "partition: mian": "site.yaml:2:14: there is no partition 'mian'",
        "time: 1h": "site.yaml:2:9: the partition allows at most 30 min",
        "cores: 5": "site.yaml:2:10: no node of the partition has 5 cores",
        "gpus: 3": "site.yaml:2:9: no node of the partition has 3 GPUs",
        "gpu_type: a100": "site.yaml:2:13: no node of the partition has GPUs of the type 'a100'",
    }.items():
        project.write("site.yaml", f"slurm:\n  {line}\n")
        done = project.finish(submit(project))
        assert done.returncode == 2 and complaint in done.stderr
        assert not (project.dir / "rankgrid-out").exists()

    project.write("site.yaml", "slurm: {constraint: quantum}")
    run = project.collect(submit(project))
    assert run.status == 3 and "Invalid feature specification" in run.stderr
    assert verdicts(run) == {"a": "not-run"}


@pytest.mark.full
def test_a_job_whose_rankgrid_cannot_start_says_why(cluster, project):
    blocker = cluster.submit("--nodes=2", "--exclusive")
    process = submit(project, 'cases: {a: {command: "true"}}')
    wait_until(lambda: cluster.jobs(states="pending") and cluster.jobs(states="running"))
    project.suite('cases: {a: {comand: "true"}}')
    cluster.ask("scancel", blocker)
    run = project.collect(process)
    assert run.outcome() == ("error", "launch")
    assert "ended early" in run.cell()["message"] and "comand" in run.cell()["message"]


@pytest.mark.full
def test_a_restart_of_the_controller_is_survived(restarted):
    run, jobs = restarted.result()
    assert run.status == 0 and jobs == [run.cell("first")["batch"]["job"]]


@pytest.mark.full
def test_the_time_limit_is_retried(time_limited):
    run = time_limited.result()
    assert run.status == 0
    (lost,) = run.cell("held")["batch"]["lost"]
    assert lost["infrastructure"] == "time-limit"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("partiton: a", "site.yaml:2:3: unknown key 'partiton'"),
        ("time: soon", "site.yaml:2:9: time must be a time"),
        ("memory: 64", "site.yaml:2:11: memory must be a size"),
        ("mpi: {mpihc: pmi2}", "site.yaml:2:9: unknown value of mpi 'mpihc'"),
        ("jobs: 0", "site.yaml:2:9: jobs must be a whole number from 1"),
        ("options: [--mail-type, END]", "site.yaml:2:26: each of options must be --NAME"),
    ],
)
def test_a_mistake_under_slurm_is_refused_by_any_run(project, line, complaint):
    project.suite('axes: {mpi: [mpich]}\ncases: {a: {over: [], command: "true"}}')
    project.write("site.yaml", f"slurm:\n  {line}\n")
    done = project.command("run", "--site", "site.yaml")
    assert done.returncode == 2 and complaint in done.stderr


def test_a_machine_without_slurm_says_so(project):
    project.suite('cases: {a: {command: "true"}}')
    project.env = without_slurm(project.env) | {"PATH": str(project.dir)}
    done = project.command("run", "--slurm")
    assert done.returncode == 3 and "cannot reach Slurm: `sinfo`" in done.stderr
    assert not (project.dir / "rankgrid-out").exists()
