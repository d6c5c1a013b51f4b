"""Deadlocks, their look-alikes and faults that pass by luck, on real launchers."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from conftest import CACHE
from harness import Project
from stacks import BUILD_DIR, SOURCE_DIR, conda_stack, need, need_programs

HERE = Path(__file__).parent
CONDA = ["openmpi-4.0.2", "openmpi-5", "mpich-3.3", "mpich-5.0.2"]

RECV_7 = "rank 0 waits in MPI_Recv from rank 1, tag 7 (@receive_from)"
HEAD_TO_HEAD = (
    "rank 0 waits in MPI_Recv from rank 1, tag 0 (@receive_from); "
    "rank 1 waits in MPI_Recv from rank 0, tag 0 (@receive_from)"
)
SENDS = (
    "rank 0 waits in MPI_Send to rank 1, tag 0 (@exchange); "
    "rank 1 waits in MPI_Send to rank 0, tag 0 (@exchange)"
)
DEADLOCKS = {
    "cycle": (RECV_7 + "; rank 1 waits in MPI_Barrier (@barrier) for rank 0", [0]),
    "wrong_tag": (RECV_7 + ", but rank 1 sent tag 5 (@send_to); ", [0]),
    "wrong_peer": (RECV_7 + ", but rank 1 sent tag 7 to rank 2 (@send_to); ", [0]),
    "one_for_two": (
        "rank 0 waits in MPI_Waitall (@waitall) on MPI_Irecv from rank 1, tag 7 (@second); ",
        [0],
    ),
    "large_sends": (SENDS, [0, 1]),
    "beside_a_busy_rank": (HEAD_TO_HEAD, [0, 1]),
    "gives_up": ('rank 1 said "cannot open mesh.dat" and reached MPI_Finalize (@finalize); ', [1]),
    "leaves": ("rank 1 ended without MPI_Finalize; ", [1]),
    "fence": (RECV_7 + "; rank 1 waits in MPI_Win_fence (@fence) for rank 0", [0]),
    "creates_from_a_group": (RECV_7 + "; rank 1 waits in MPI_Comm_create_group (@group) for ", [0]),
    "replaces": ("rank 0 waits in MPI_Sendrecv_replace from rank 1, tag 7 (@swap); ", [0]),
    "after_many_tags_and_communicators": (RECV_7 + ", but rank 1 sent tag 5 (@send_to); ", [0]),
}
CORRECT = [
    "slow_rank",
    "gives_up_polling",
    "second_thread",
    "second_thread_of_c11",
    "jumps_out_of_a_call",
    "names_a_datatype",
    "calls_past_the_observer",
    "sends_in_finalize",
    "buffered_beside_a_slow_rank",
    "writes_a_file",
    "survives_an_error",
    "small_sends",
]
CALLS = "calls MPI_Allreduce of 4 bytes with"
SUM = f"rank 0 {CALLS} MPI_SUM (@reduce)"
FINDINGS = {
    "late_operator": f"operator: {SUM} where rank 1 {CALLS} MPI_MAX (@reduce)",
    "known_callers": f"operator: {SUM} where rank 1 {CALLS} MPI_MIN (@minimum)",
    "contributes_less": "size: in MPI_Allgather the ranks send 12 bytes less than they expect; "
    "see rank 0 (@less), rank 1 (@less)",
    "gathers_less": "size: in MPI_Gatherv the ranks send 4 bytes less than they expect; "
    "see rank 0 (@v), rank 1 (@v)",
}
UNTIDY = [
    "datatypes differ: rank 0 sends 4-byte integers (@send_to), "
    "and rank 1 receives 4-byte reals (@real)",
    "leaked request: rank 1 never completed its MPI_Isend to rank 2, tag 5 (@leak)",
    "unreceived message: rank 2 never received the MPI_Send of rank 0, tag 4 (@lost)",
]


def with_lines(text, source="calls.c"):
    lines = (HERE / source).read_text().splitlines()

    def place(mark):
        (line,) = (i for i, line in enumerate(lines, 1) if re.search(rf"{mark[0]}\b", line))
        return f"{source}:{line}"

    return re.sub(r"@\w+", place, text)


def mpi_value(name):
    if name not in CONDA:
        return {}
    compiler = {"OMPI_CC": "gcc", "MPICH_CC": "gcc", "OMPI_FC": "gfortran", "MPICH_FC": "gfortran"}
    return {"conda": str(conda_stack(name)), "env": compiler}


def run_suite(folder, stack, cases, *args, ranks=3, builds=None, **more):
    app = {
        "over": ["mpi"],
        "command": f"${{mpi.compiler}} -g -pthread -D_GNU_SOURCE {HERE}/calls.c -o app",
    }
    suite = {
        "axes": {"mpi": {stack: mpi_value(stack)}, "transport": ["shm"], "ranks": [ranks]},
        "builds": builds or {"app": app},
        "cases": cases,
        **more,
    }
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in suite.items())
    return Project(folder, CACHE).run(text, "-j", "9", *args)


def case(mode, **settings):
    return {"build": "app", "command": f"${{build.dir}}/app {mode}", "timeout": "60s", **settings}


@pytest.fixture(
    scope="module",
    params=["mpich", *(pytest.param(name, marks=pytest.mark.full) for name in ["openmpi", *CONDA])],
)
def run(request, tmp_path_factory, both_mpis):
    cases = {
        mode: case(mode)
        for mode in [*DEADLOCKS, *CORRECT, *FINDINGS, "truncates", "two_communicators", "untidy"]
    }
    launch = "${mpi.launch} ${build.dir}/app"
    cases |= {
        "behind-script": case("", command=["sh", "-c", '"$0" cycle | cat', "${build.dir}/app"]),
        "second-job": case(
            "", launch="self", command=["sh", "-c", f"{launch} untidy; {launch} cycle"]
        ),
        "strict-sends": case("small_sends", mpi_checks="strict"),
        "strict-untidy": case("small_leak", mpi_checks="strict"),
        "strict-error": case("survives_an_error", mpi_checks="strict"),
        "strict-no-mpi": {"command": "true", "mpi_checks": "strict"},
        "off-finding": case("late_operator", mpi_checks="off"),
        "off-deadlock": case("cycle", mpi_checks="off", timeout="2s"),
        "known-deadlock": case("cycle"),
        "known-finding": case("late_operator"),
        "known-error": case("truncates"),
    }
    known = [
        {"when": 'case == "known-deadlock"', "cause": "hang", "frame": "receive_from"},
        {"when": 'case == "known-finding"', "cause": "finding", "frame": "reduce"},
        {"when": 'case == "known-error"', "cause": "finding", "output": "disagree in size"},
        {"when": 'case == "gives_up"', "cause": "hang", "frame": "MPI_Finalize"},
    ]
    return run_suite(tmp_path_factory.mktemp("calls"), request.param, cases, known=known)


@pytest.mark.parametrize("mode", DEADLOCKS)
def test_a_deadlock_is_proven_with_its_lines(run, mode):
    words, culprits = DEADLOCKS[mode]
    assert run.outcome(mode) == ("fail", "hang")
    assert run.cell(mode)["message"].startswith("deadlock: " + with_lines(words))
    assert run.cell(mode)["culprits"] == culprits


def test_calls_that_look_alike_are_told_apart(run):
    assert ", whose call is on another communicator; " in run.cell("two_communicators")["message"]


def test_the_waits_are_in_the_result_and_the_reports(run):
    cell = run.cell("cycle")
    waits = cell["hang"]["waits"]
    assert [(wait["role"], wait["waits_for"]) for wait in waits[:2]] == [
        ("cycle", [1]),
        ("cycle", [0]),
    ]
    assert waits[0]["place"] == "in MPI_Recv from receive_from"
    assert run.testcase(cell).result[0].message == cell["message"]
    assert with_lines("receive_from (@receive_from)") in run.testcase(cell).result[0].text
    assert waits[0]["text"] in (run.out / "report.html").read_text()


@pytest.mark.parametrize("name", ["behind-script", "second-job"])
def test_a_script_hides_no_deadlock(run, name):
    assert run.cell(name)["message"].startswith("deadlock: " + with_lines(RECV_7))
    assert run.cell(name)["signature"] == run.cell("cycle")["signature"]
    assert run.cell(name)["signature"] != run.cell("large_sends")["signature"]


@pytest.mark.parametrize("mode", [*CORRECT, "off-finding"])
def test_what_only_looks_stuck_passes(run, mode):
    assert run.outcome(mode) == ("pass", None)
    assert not [note for note in run.cell(mode).get("notes", []) if "MPI" in note]


@pytest.mark.parametrize("mode", FINDINGS)
def test_collectives_that_disagree_fail(run, mode):
    assert run.outcome(mode) == ("fail", "finding")
    assert run.cell(mode)["message"] == "collectives disagree in " + with_lines(FINDINGS[mode])


def test_a_disagreement_explains_the_error_that_it_causes(run):
    assert run.outcome("truncates") == ("fail", "finding")
    assert re.fullmatch(
        r"collectives disagree in size: rank 0 calls MPI_Bcast of 8 bytes from root 0 (\S+) "
        r"where rank [12] calls MPI_Bcast of 4 bytes from root 0 \1",
        run.cell("truncates")["message"],
    )
    assert with_lines("@truncates") in run.cell("truncates")["message"]


def test_lesser_faults_are_notes(run):
    cell = run.cell("untidy")
    # MPICH 5 itself refuses to finalise with a message left.
    refuses = cell["axes"]["mpi"].startswith("mpich-5")
    assert run.outcome("untidy") == (("fail", "exit") if refuses else ("pass", None))
    notes = [note for note in cell["notes"] if "calls.c" in note]
    assert sorted(notes) == [with_lines(note) for note in UNTIDY]
    shown = "note: 1 cell passed with a fault that strict MPI checks would fail: " + notes[0]
    assert (shown in run.stdout) != refuses


def test_strict_checks_fail_for_them_and_for_buffering(run):
    assert run.outcome("strict-untidy") == ("fail", "finding")
    assert run.cell("strict-untidy")["message"] == with_lines(UNTIDY[1])
    assert run.cell("strict-sends")["message"] == "deadlock: " + with_lines(SENDS)


def test_strict_checks_say_where_they_did_not_reach(run):
    for name, words in {
        "strict-error": "rank 0's MPI calls",
        "strict-no-mpi": "no MPI call",
    }.items():
        assert run.outcome(name) == ("pass", None)
        (note,) = run.cell(name)["notes"]
        assert note.startswith("unchecked: ") and words in note
        assert "passed with mpi_checks " + note in run.stdout


def test_without_checks_a_deadlock_takes_its_time(run):
    assert run.cell("off-deadlock")["message"].startswith("timed out after 2.00 s")


@pytest.mark.full
def test_a_proof_holds_if_the_job_ends_before_it_is_sampled(tmp_path, both_mpis):
    """As when the launcher kills it. Here the ranks end once a stalled unwinder has started."""
    subprocess.run(["sh", SOURCE_DIR / "packaging/stage.sh", BUILD_DIR, tmp_path / "x"], check=True)
    project = Project(tmp_path, CACHE, tmp_path / "x/bin/rankgrid")
    unwinder = tmp_path / "x/libexec/rankgrid/rankgrid-unwind"
    unwinder.write_text('#!/bin/sh\nmkdir "$0.began" && exec sleep 60\n')
    script = f'"$0" cycle & until [ -e {unwinder}.began ]; do sleep 0.1; done; kill $!'
    cell = case("", command=["sh", "-c", script, "${build.dir}/app"])
    run = project.run(f"""
        axes: {{mpi: [mpich], ranks: [2]}}
        builds:
          app: {{over: [mpi], command: mpicc -pthread -D_GNU_SOURCE {HERE}/calls.c -o app}}
        cases: {{t: {json.dumps(cell)}}}
    """)
    assert (run.outcome(), run.cell()["culprits"]) == (("fail", "hang"), [0])
    assert run.cell()["message"].startswith("deadlock: rank 0 waits in MPI_Recv from rank 1, tag 7")


def test_explain_suggests_the_function_in_which_the_culprit_waits(run):
    explained = Project(run.out.parent, CACHE).command("explain", "--no-run", run.out)
    assert "frame: receive_from" in explained.stdout
    assert "frame: MPI_" not in explained.stdout


@pytest.mark.parametrize("name", ["known-deadlock", "known-finding", "known-error"])
def test_these_failures_can_be_known(run, name):
    assert run.outcome(name)[0] == "xfail"


@pytest.mark.full
def test_a_profiling_layer_keeps_its_calls_and_the_program_its_lines(tmp_path, mpi):
    steps = [
        f"${{mpi.compiler}} -g -shared -fPIC {HERE}/profiler.c -o libprofiler.so",
        f"${{mpi.compiler}} -g -D_GNU_SOURCE {HERE}/calls.c -o app ${{build.dir}}/libprofiler.so",
    ]
    cases = {"apart": case("truncates"), "sends": case("small_sends")}
    builds = {"app": {"over": ["mpi"], "steps": steps}}
    run = run_suite(tmp_path, mpi, cases, "--mpi-checks", "strict", builds=builds)
    assert run.outcome("apart") == ("pass", None)
    assert run.cell("sends")["message"] == "deadlock: " + with_lines(SENDS)
    assert run.output(run.cell("sends")) == "profiled\n"


@pytest.mark.full
def test_a_spawned_process_can_still_send(tmp_path, mpi):
    run = run_suite(tmp_path, "mpich-5.0.2" if mpi == "mpich" else mpi, {"spawns": case("spawns")})
    assert run.outcome() == ("pass", None)


@pytest.mark.parametrize(
    "stack",
    ["openmpi", *(pytest.param(name, marks=pytest.mark.full) for name in ["mpich", *CONDA])],
)
def test_each_fortran_binding_has_its_lines(tmp_path, both_mpis, stack):
    need_programs("gfortran")
    compiler = conda_stack(stack) / "bin/mpif90" if stack in CONDA else f"mpif90.{stack}"
    # The other stacks from conda-forge have no modules that this gfortran can read.
    has_modules = stack in ("openmpi", "mpich", "openmpi-5")
    bindings = ["HEADER", *["MODULE", "F08"] * has_modules]
    command = f"{compiler} -g -fallow-argument-mismatch {HERE}/calls.F90 -o app -D"
    builds = {name: {"over": ["mpi"], "command": command + name} for name in bindings}
    cases = {name: case("", build=name) for name in bindings}
    run = run_suite(tmp_path, stack, cases, ranks=2, builds=builds)
    words = (
        "deadlock: rank 0 waits in MPI_Wait (@wait) on MPI_Irecv from rank 1, tag 7 (@irecv), "
        "but rank 1 sent tag 5 (@send); rank 1 waits in MPI_Barrier (@barrier) for rank 0"
    )
    assert {cell["message"] for cell in run.cells} == {with_lines(words, "calls.F90")}


@pytest.mark.full
def test_mpi4py_is_checked_too(tmp_path, both_mpis):
    need(Path("/usr/lib/python3/dist-packages/mpi4py").exists(), "python3-mpi4py")
    start = "from mpi4py import MPI; world = MPI.COMM_WORLD; "
    scripts = {
        "tag": "world.send('x', 0, 5) if world.rank else world.recv(None, 1, 7); world.Barrier()",
        "raises": "1 / (1 - world.rank); world.Barrier()",
    }
    cases = {
        name: {"command": ["/usr/bin/python3", "-c", start + text]}
        for name, text in scripts.items()
    }
    run = run_suite(tmp_path, "openmpi", cases, ranks=2)
    assert re.match(
        r"deadlock: rank 0 waits in MPI_Mprobe from rank 1, tag 7.*, but rank 1 sent tag 5",
        run.cell("tag")["message"],
    )
    assert run.cell("raises")["message"].startswith("rank 1 raised ZeroDivisionError")
