"""collectives passes what is right, and catches what is wrong."""

import re
import subprocess

import pytest
from reference_programs import (
    ENVIRONMENT,
    KERNELS_DIR,
    MPICH,
    OPENMPI,
    command_for,
    each_mpi,
    launch,
)
from stacks import need_programs

pytestmark = pytest.mark.full

# Fifteen calls in four forms, less the two in place of bcast, barrier and pingpong.
SERIES_COUNT = 54
SHAPE_COUNT = 12
VALGRIND = ("valgrind", "-q", "--error-exitcode=9", f"--suppressions={KERNELS_DIR}/valgrind.supp")


@each_mpi
def test_self_check_needs_no_arguments(mpi):
    outcome = launch("collectives", mpi, 2)
    assert outcome.status == 0
    assert len(set(outcome.lines("result pass"))) == SERIES_COUNT
    assert "iallreduce_in_place_us[65536]" in outcome.named("metric")


@pytest.mark.parametrize("ranks", [3, 5])
def test_every_root_and_odd_sizes(ranks):
    options = "--all-roots --strict --sizes 0,1,7,12,5000 --repetitions 2"
    outcome = launch(f"collectives {options}", OPENMPI, ranks)
    assert outcome.status == 0
    assert len(outcome.lines("result pass")) == SERIES_COUNT


def test_everything_at_every_size():
    """The reference suite's full tier does this on two ranks, for each MPI and transport."""
    outcome = launch("collectives --sizes all", OPENMPI, 4)
    assert outcome.status == 0
    assert len(outcome.lines("result pass")) == SERIES_COUNT


def test_the_table_is_that_of_the_intel_benchmarks():
    outcome = launch("collectives --calls bcast --forms blocking --sizes all", MPICH, 2)
    header, *rows = re.findall(r"^ +[#\d].*", outcome.stdout, re.MULTILINE)
    assert header.split() == ["#bytes", "#repetitions", "t_min[usec]", "t_max[usec]", "t_avg[usec]"]
    sizes = [0] + [2**power for power in range(23)]
    assert outcome.lines("progress")[:-1] == [f"bcast {size} bytes" for size in sizes]
    for size, row in zip(sizes, rows, strict=True):
        count, repetitions, least, most, mean = map(float, row.split())
        assert count == size
        assert 1 <= repetitions <= 1000
        assert least <= mean <= most
        metric = float(outcome.named("metric")[f"bcast_us[{size}]"].removesuffix(" us"))
        assert metric == pytest.approx(most, abs=0.006)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--calls pingpong", "ping-pong needs two ranks"),
        ("--calls scan --sizes 3", "sums need a size that is a multiple of 4 bytes"),
        ("--memory cuda", "built without CUDA"),
    ],
)
def test_nothing_to_check_is_a_skip(options, reason):
    outcome = launch(f"collectives {options}")
    assert outcome.status == 77
    assert reason in outcome.reason


def test_background_load_uses_the_processor():
    outcome = launch("collectives --calls allreduce --load 1")
    assert outcome.status == 0
    assert float(outcome.named("metric")["load_cpu_s"].removesuffix(" s")) > 0


@each_mpi
def test_a_corrupted_byte_fails_every_call_at_its_size(mpi):
    outcome = launch("collectives --sizes 4,1K,8 --inject corrupt-byte --inject-at 1024", mpi, 2)
    assert outcome.status == 1
    assert outcome.lines("injected") == ["corrupt-byte"] * 2
    assert outcome.lines("result pass") == ["barrier", "ibarrier"]
    failures = outcome.named("result fail")
    assert failures["bcast"].startswith("1024 bytes, root 1, rank 1: wrong byte 512 of block 0")
    assert all(re.match("1024 bytes.* rank 1: wrong byte", text) for text in failures.values())


def test_an_overrun_hits_the_guard_zone():
    outcome = launch("collectives --calls alltoall,neighbor_allgather --sizes 8 --inject overrun")
    assert outcome.lines("result pass") == []
    assert "alltoall: 8 bytes, rank 0: guard zone overwritten at offset 8" in outcome.reason


@each_mpi
def test_a_stall_leaves_its_size_as_the_last_progress(mpi):
    words = "collectives --calls bcast --sizes 1K,4K,8K --inject stall --inject-at 4096"
    command = ["timeout", "-k", "10", "60", *command_for(words, mpi, 2)]
    with subprocess.Popen(
        command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as job:
        try:
            assert "@rankgrid progress bcast 4096 bytes\n" in job.stdout
            with pytest.raises(subprocess.TimeoutExpired):
                job.wait(timeout=0.5)
        finally:
            job.terminate()
        assert "progress" not in job.stdout.read()


def test_faults_inside_the_library_are_caught(tmp_path):
    need_programs(MPICH.compiler)
    library = tmp_path / "faulty.so"
    source = KERNELS_DIR.parent / "tests" / "kernels" / "faulty_mpi.c"
    subprocess.run([MPICH.compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    preload = ("env", f"LD_PRELOAD={library}")

    # A barrier that lets ranks through shows only if they get a core while the root listens.
    words = "collectives --calls barrier --forms nonblocking --all-roots"
    barriers = (launch(words, MPICH, 2, wrapper=preload) for _ in range(10))
    assert any("left the barrier before this one entered" in run.stderr for run in barriers)

    words = "collectives --calls gather,scatter,scan,alltoall --forms blocking --sizes 4,4K"
    outcome = launch(words, MPICH, 2, wrapper=preload)
    failures = outcome.named("result fail")
    assert outcome.lines("result pass") == ["alltoall"]
    assert "the send buffer changed: wrong byte 0" in failures["gather"]
    assert failures["scatter"].startswith("4 bytes, root 1, rank 0: wrong byte")
    assert failures["scan"].startswith("4096 bytes, rank 0: wrong byte 4092")

    outcome = launch("collectives --calls reduce", wrapper=preload)
    assert outcome.status == 1
    assert outcome.reason.startswith("collectives: MPI_Reduce failed: MPI_ERR_ROOT")


def need_library(outcome, start):
    if not outcome.named("saw")["library"].startswith(start):
        pytest.skip(f"the faults are those of {start}")


def on_shapes(calls, shapes):
    return {f"{call}/{shape}" for call in calls.split() for shape in shapes.split()}


def test_neighbourhood_faults_of_open_mpi():
    outcome = launch("collectives --calls neighbor --strict", OPENMPI, 2)
    need_library(outcome, "Open MPI v4.1.")
    failures = outcome.named("result fail")
    assert set(failures) == on_shapes(
        "ineighbor_alltoall ineighbor_alltoallv ineighbor_alltoallw",
        "self-ring self-grid ring thin-grid grid",
    )
    assert len(outcome.lines("result")) == 10 * SHAPE_COUNT
    assert failures["ineighbor_alltoall/self-grid"].endswith("blocks 0,1,2,3, not 1,0,3,2")
    assert failures["ineighbor_alltoallv/thin-grid"].endswith("blocks 10,11,2,3, not 11,10,3,2")


def test_neighbourhood_faults_of_mpich():
    outcome = launch("collectives --calls neighbor", MPICH, 2)
    need_library(outcome, "MPICH Version: 4.0.")
    failures = outcome.named("result fail")
    assert set(failures) == (
        on_shapes("neighbor_alltoall ineighbor_alltoall", "self-grid")
        | on_shapes(
            "neighbor_alltoallv ineighbor_alltoallv neighbor_alltoallw ineighbor_alltoallw",
            "self-ring self-grid ring thin-grid grid",
        )
    )
    assert failures["neighbor_alltoall/self-grid"].endswith("blocks 3,2,1,0, not 1,0,3,2")
    assert failures["neighbor_alltoallv/self-grid"].endswith("blocks 0,1,2,3, not 1,0,3,2")
    assert failures["neighbor_alltoallw/thin-grid"].endswith("blocks 10,11,2,3, not 11,10,3,2")


def test_blocking_neighbourhood_calls_pass_on_a_grid_of_three_by_two():
    outcome = launch("collectives --calls neighbor --forms blocking --strict", OPENMPI, 6)
    assert outcome.status == 0
    assert len(outcome.lines("result pass")) == 5 * SHAPE_COUNT


def test_strict_finds_the_faults_of_mpich():
    alone = launch("collectives --strict --calls allgatherv --forms blocking")
    need_library(alone, "MPICH Version: 4.0.")
    assert "allgatherv: 4 bytes, rank 0: guard zone overwritten at offset 0" in alone.reason
    crashed = launch("collectives --strict --calls reduce --forms in-place", MPICH, 2)
    assert "Segmentation fault" in crashed.stdout + crashed.stderr
    assert crashed.lines("progress")[-1] == "reduce_in_place 65536 bytes"


@pytest.mark.parametrize(
    ("mpi", "words"),
    [
        (OPENMPI, "collectives --calls neighbor --forms blocking"),
        (MPICH, "collectives --calls neighbor_allgather,neighbor_allgatherv"),
        (MPICH, "collectives --sizes 0,12,5000"),
        (MPICH, "nonbonded --steps 1"),
    ],
    ids=["neighbor-openmpi", "neighbor-mpich", "collectives", "nonbonded"],
)
def test_clean_under_valgrind(mpi, words):
    need_programs("valgrind")
    outcome = launch(words, mpi, 2, wrapper=VALGRIND)
    assert outcome.status == 0


def test_valgrind_sees_mpich_read_past_an_array_on_an_uneven_graph():
    need_programs("valgrind")
    need_library(launch("placement"), "MPICH Version: 4.0.")
    words = "collectives --calls neighbor_alltoallw --shapes uneven-graph"
    outcome = launch(words, MPICH, 2, wrapper=(*VALGRIND, "--exit-on-first-error=yes"))
    assert re.search("Invalid read.*PMPI_Neighbor_alltoallw", outcome.stderr, re.DOTALL)
