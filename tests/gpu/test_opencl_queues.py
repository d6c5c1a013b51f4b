"""What a hang says of the OpenCL queues, on real drivers."""

import shutil
import subprocess
import textwrap

import pytest
from conftest import CACHE
from gpu_rig import VENDORS
from hosts.two_hosts import HOSTS, Cluster
from stacks import SOURCE_DIR, conda_stack, need

PROGRAM = SOURCE_DIR / "tests/programs/opencl_queues.c"
FLAGS = "-g ${suite.dir}/opencl_queues.c -lOpenCL -pthread -o app"
HANGS = "user-event, long-queue, spin, poll, out-of-order, idle, every-command, threads"
UNSET = "user event 1, which was never set"


def place(mark):
    lines = PROGRAM.read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if f"/* {mark} */" in text)
    return f"(opencl_queues.c:{line})"


def run_modes(project, driver, modes, axes="", case="", compiler="cc", hosts=""):
    for source in (PROGRAM, PROGRAM.with_name("modes.h")):
        shutil.copy(source, project.dir)
    case = case or 'command: "${build.dir}/app ${mode}"'
    suite = f"""
        axes: {{opencl: {driver}, mode: [{modes}], {axes}}}
        builds: {{app: {{command: "{compiler} {FLAGS}"}}}}
        cases:
          queues: {{build: app, stall: 2s, timeout: 2m, {case}}}
        """
    return project.run(hosts + textwrap.dedent(suite), "-j", "8")


def said(run, mode):
    return run.cell(mode=mode)["message"].split(": ", 1)[1]


def queues(run, mode):
    hang = run.cell(mode=mode)["hang"]
    return {queue["number"]: queue["commands"] for queue in hang.get("queues", [])}


@pytest.fixture(scope="module")
def run(new_project):
    need((VENDORS / "pocl.icd").exists(), "PoCL")
    # PoCL's build can fail when several processes fill one empty cache.
    case = 'command: "${build.dir}/app ${mode}", env: {POCL_CACHE_DIR: "${cell.dir}/pocl"}'
    project = new_project()
    return run_modes(project, "[pocl]", HANGS, case=case if project.user else "")


def test_a_wait_is_followed_through_queues_to_the_event_that_was_never_set(run):
    assert run.outcome(mode="user-event") == ("fail", "hang")
    assert said(run, "user-event") == (
        f"rank 0 waits in clFinish {place('finishes')} for queue 2, whose kernel scatter waits on "
        "kernel gather of queue 1, which waits on user event 2, which was never set"
    )
    assert queues(run, "user-event") == {
        1: ["kernel fill", "kernel gather, waits on user event 2 (never set)"],
        2: ["kernel scatter, waits on kernel gather of queue 1"],
    }


def test_every_report_has_the_queues(run):
    line = "kernel scatter, waits on kernel gather of queue 1"
    assert line in run.testcase(run.cell(mode="user-event")).result[0].text
    assert line in (run.out / "report.html").read_text()
    # The console shows as much of this as the number of causes leaves room for.
    assert line in run.cell(mode="user-event")["brief"]


def test_the_cause_outlasts_a_thousand_commands_behind_it(run):
    assert said(run, "long-queue").endswith(f"queue 1, whose kernel gather waits on {UNSET}")
    assert queues(run, "long-queue")[1] == [
        "earlier commands, which are no longer on record",
        "kernel gather, waits on user event 1 (never set)",
        "kernel fill (64 times)",
    ]


def test_a_kernel_that_loops_is_named_and_what_ran_before_it_is_not(run):
    assert said(run, "spin") == (
        f"rank 0 waits in clEnqueueReadBuffer {place('reads')} for queue 1, "
        "whose kernel spin is running"
    )
    assert queues(run, "spin") == {
        1: ["kernel spin, running", "kernel scatter", "clEnqueueReadBuffer"]
    }


def test_a_rank_that_polls(run):
    assert said(run, "poll").startswith("rank 0 waits by polling clGetEventInfo ")
    assert said(run, "poll").endswith(f"for queue 1, whose kernel gather waits on {UNSET}")
    assert run.cell(mode="poll")["hang"]["queues"][0]["flushed"] is False


def test_out_of_order_commands_hold_up_only_those_that_wait_on_them(run):
    assert said(run, "out-of-order") == (
        f"rank 0 waits in clWaitForEvents {place('waits')} for queue 3, whose kernel scatter "
        "waits on kernel gather of queue 3, which waits on user event 2, which was never set"
    )
    assert not any("fill" in command for command in queues(run, "out-of-order")[3])


def test_finished_and_refused_commands_are_not_listed(run):
    assert said(run, "idle") == "rank 0 in pause from idle"
    assert queues(run, "idle") == {}
    (error,) = run.cell(mode="idle")["ranks"][0]["errors"]
    assert (error["call"], error["name"]) == ("clEnqueueReadBuffer", "CL_INVALID_MEM_OBJECT")


def test_each_kind_of_command_has_its_wait_list_and_its_event(run):
    listed = queues(run, "every-command")
    chain = [command for pair in zip(listed[1], listed[2], strict=True) for command in pair][:28]
    assert chain[0] == "kernel fill, waits on user event 1 (never set)"
    for number in range(1, 27):
        earlier = chain[number - 1].split(",")[0]
        assert chain[number].endswith(f", waits on {earlier} of queue {2 - number % 2}")
    assert listed[2][-2:] == [
        "clEnqueueBarrierWithWaitList, waits on clEnqueueMarker of queue 1",
        "clEnqueueBarrier",
    ]


def test_threads_and_thousands_of_queues_leave_nothing_behind(run):
    assert queues(run, "threads") == {1: ["kernel gather, waits on user event 1 (never set)"]}


def test_the_program_sees_the_same_counts_and_errors_as_without_rankgrid(project):
    need((VENDORS / "pocl.icd").exists(), "PoCL")
    run = run_modes(project, "[pocl]", "counts")
    assert run.outcome() == ("pass", None)
    subprocess.run(["cc", PROGRAM, "-lOpenCL", "-pthread", "-o", project.dir / "app"], check=True)
    alone = subprocess.check_output(
        [project.dir / "app", "counts"],
        env=project.env | {"OCL_ICD_VENDORS": str(VENDORS / "pocl.icd")},
        text=True,
    )
    assert run.output(run.cell()) == alone


@pytest.mark.full
def test_a_queue_that_was_never_flushed_on_rusticl(project):
    need((VENDORS / "rusticl.icd").exists(), "rusticl")
    run = run_modes(project, "[rusticl]", "unflushed")
    assert said(run, "unflushed") == (
        f"rank 0 waits in clFinish {place('finishes')} for queue 2, whose kernel scatter waits on "
        "an event of queue 1, which was never flushed"
    )
    assert queues(run, "unflushed")[1] == ["kernel fill, never flushed"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("stack", "state"),
    [
        ("pocl-5", "kernel spin is running"),
        ("pocl-6", "kernel spin is running"),
        ("pocl-7", "kernel spin is running"),
        ("intel-opencl", "kernels fill, spin and scatter were not seen to finish"),
    ],
)
def test_a_kernel_that_loops_on_other_drivers(project, stack, state):
    run = run_modes(project, f"{{other: {{conda: '{conda_stack(stack)}'}}}}", "spin, unflushed")
    assert said(run, "spin").endswith(f"for queue 1, whose {state}")
    # That is why a missing flush is never given as the cause on these.
    assert run.outcome(mode="unflushed") == ("pass", None)


@pytest.mark.full
@pytest.mark.parametrize(
    "launch", ['command: "sh ${suite.dir}/job ${build.dir}"', "launch: self, command: {self}"]
)
def test_equal_ranks_are_merged_and_come_first(project, both_mpis, launch):
    need((VENDORS / "pocl.icd").exists(), "PoCL")
    project.write(
        "job",
        """
        [ "$PMI_RANK" = 0 ] && mode=idle || mode=long-queue
        "$1/app" $mode
        exit
        """,
    )
    own = '"mpiexec.mpich -n 3 sh ${suite.dir}/job ${build.dir}"'
    axes = "mpi: [mpich], ranks: [3]"
    # Below a launcher of the suite's own, the ranks are the processes that have loaded MPI.
    compiler = "mpicc.mpich -Wl,--no-as-needed"
    run = run_modes(project, "[pocl]", "mixed", axes, launch.replace("{self}", own), compiler)
    assert said(run, "mixed") == (
        f"ranks 1-2 wait in clFinish {place('finishes')} for queue 1, whose kernel gather waits on "
        f"{UNSET}; rank 0 in pause from idle"
    )
    assert [queue["ranks"] for queue in run.cell()["hang"]["queues"]] == [[1, 2]]


@pytest.mark.full
def test_on_other_hosts(tmp_path_factory, both_mpis):
    need((VENDORS / "pocl.icd").exists(), "PoCL")
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        project = cluster.project(tmp_path_factory.mktemp("project"), CACHE)
        axes = "mpi: [mpich], nodes: [2], ranks_per_node: [1]"
        run = run_modes(project, "[pocl]", "spin", axes, hosts=HOSTS)
    finally:
        cluster.close()
    assert said(run, "spin").startswith("ranks 0-1 wait in clEnqueueReadBuffer ")
    assert said(run, "spin").endswith("whose kernel spin is running")
