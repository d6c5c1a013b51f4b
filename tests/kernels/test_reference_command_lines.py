"""The command lines of the reference programs, and of the script that builds them."""

import ctypes.util
import re
import shutil

import pytest
from reference_programs import KERNELS_DIR, MPICH, build_into, built_for, launch, run_command
from stacks import SOURCE_DIR

pytestmark = pytest.mark.full


def test_the_help_has_every_option_that_the_manual_names():
    options = {"--help"}
    for program in ("nonbonded", "collectives", "placement"):
        outcome = launch(f"{program} --help")
        assert outcome.status == 0 and "  --device " in outcome.stdout
        options |= set(re.findall(r"^  (--\S+)", outcome.stdout, re.MULTILINE))
    manual = (SOURCE_DIR / "docs" / "reference-programs.md").read_text()
    # These are valgrind's and the benchmark's.
    others = {"--suppressions", "--rounds", "--gromacs"}
    assert set(re.findall(r"--[a-z][a-z-]*", manual)) - options == others


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("nonbonded --cutof 3", "unknown option '--cutof'"),
        ("nonbonded --cutoff", "--cutoff needs a value"),
        ("nonbonded --cutoff nan", "--cutoff: 'nan' is not a number from"),
        ("nonbonded --cutoff=2,5", "--cutoff: '2,5' is not a number from"),
        ("nonbonded --steps 1.5", "--steps: '1.5' is not a whole number from 1 to"),
        ("nonbonded --backend gpu", "--backend: 'gpu' is not one of cpu, opencl, cuda"),
        ("nonbonded --system x", "--system needs --cutoff"),
        ("nonbonded --replicate 2x2", "--replicate: '2x2' is not three counts"),
        ("nonbonded --inject null-event", "needs --backend opencl or cuda"),
        ("nonbonded --backend opencl --inject illegal-address", "needs --backend cuda"),
        ("nonbonded --inject race", "needs --backend cuda"),
        ("nonbonded --reset", "--reset and --no-mpi need --backend cuda"),
        ("nonbonded --backend cuda --no-mpi --sample liquid", "--no-mpi computes no forces"),
        ("nonbonded --sample water --model lj", "that --sample is not of that --model"),
        ("nonbonded --skin 9", "the skin 9 is more than the cutoff 2.5"),
        ("collectives --calls bcast,,scan", "--calls: '' is not one of bcast, "),
        ("collectives --sizes 4,2G", "--sizes: '2G' is not a size"),
        ("collectives --sizes -4", "--sizes: '-4' is not a size"),
        ("collectives --all-roots=yes", "--all-roots takes no value"),
        ("collectives --shapes ring", "--shapes needs a neighbor call"),
        ("collectives --calls bcast --forms in-place", "none of those --calls has any of those"),
        ("collectives --inject stall --inject-at 5", "5 is not one of the --sizes"),
        ("collectives --calls barrier --inject stall", "nothing was injected"),
        ("placement extra", "unknown option 'extra'"),
    ],
)
def test_a_bad_command_line_is_refused(words, reason):
    outcome = launch(words)
    assert outcome.status == 2
    assert reason in outcome.reason


def test_a_bad_variable_is_named():
    outcome = launch("nonbonded", RANKGRID_DEVICE="GPU-1f")
    assert outcome.status == 2
    assert "RANKGRID_DEVICE: 'GPU-1f' is not a whole number" in outcome.reason


def test_a_missing_compiler_is_named(tmp_path):
    outcome = run_command(["sh", KERNELS_DIR / "build.sh", tmp_path, "no-such-mpicc"])
    assert (outcome.status, outcome.reason) == (
        2,
        "build.sh: cannot find the compiler no-such-mpicc",
    )


def test_a_failing_compiler_fails_the_build(tmp_path):
    outcome = run_command(["sh", KERNELS_DIR / "build.sh", tmp_path, "false"])
    assert outcome.status != 0
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """A build without the optional headers, and with CUDA if it is here."""
    folder = tmp_path_factory.mktemp("unusual")
    (folder / "CL").mkdir()
    for header in ("CL/cl.h", "hwloc.h", "omp.h"):
        (folder / header).write_text("#error not installed\n")
    compilers = [MPICH.compiler, "nvcc"] if shutil.which("nvcc") else [MPICH.compiler]
    return build_into(folder / "out here", *compilers, CPPFLAGS=f"-I{folder}", CFLAGS="-O0")


def test_missing_headers_become_skips(unusual):
    assert run_command([unusual / "nonbonded"]).status == 0
    for command, reason in [
        ([unusual / "nonbonded", "--backend", "opencl"], "built without OpenCL"),
        ([unusual / "nonbonded", "--threads", "2"], "built without OpenMP"),
        ([unusual / "placement"], "built without hwloc"),
        ([built_for(MPICH) / "nonbonded", "--backend", "cuda"], "built without CUDA"),
    ]:
        outcome = run_command(command)
        assert outcome.status == 77
        assert reason in outcome.reason


def test_cuda_builds_and_runs_or_skips(unusual):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is missing")
    outcome = run_command([unusual / "nonbonded", "--backend", "cuda"])
    if not ctypes.util.find_library("cuda"):
        assert outcome.reason == "nonbonded: no CUDA device: no driver is installed"
    if outcome.status == 77:
        assert "no CUDA device" in outcome.reason
    else:
        assert (outcome.status, len(outcome.lines("result pass"))) == (0, 5)
