"""The real stacks that tests run on, and what happens where one is missing."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("RANKGRID_BUILD_DIR", SOURCE_DIR / "build"))
# Reference data that is not ours to ship: NIST's configurations and the JUnit schema.
SHARED_DIR = SOURCE_DIR.parent / "shared"
STACKS_DIR = Path(os.environ.get("RANKGRID_STACKS") or Path.home() / ".cache" / "rankgrid-stacks")


@dataclass(frozen=True)
class Mpi:
    name: str
    launcher: str
    compiler: str


MPI_STACKS = [
    Mpi("openmpi", "mpirun.openmpi", "mpicc.openmpi"),
    Mpi("mpich", "mpiexec.mpich", "mpicc.mpich"),
]


def need(present: object, what: str) -> None:
    """Skips the test if something is missing, except in CI, where that is a failure."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def need_programs(*programs: str) -> None:
    for program in programs:
        need(shutil.which(program), program)


def need_ucx_builds() -> None:
    """For tests that count on Debian's two MPIs, which use UCX. ./dev's from conda-forge do not."""
    launchers = [shutil.which(stack.launcher) or "" for stack in MPI_STACKS]
    need(not any(launcher.startswith(str(STACKS_DIR)) for launcher in launchers), "an MPI with UCX")


def conda_stack(name: str) -> Path:
    """The prefix that `tools/stacks.sh NAME` makes. The test needs it."""
    need((STACKS_DIR / name / ".rankgrid-stack").exists(), f"the stack {name} (tools/stacks.sh)")
    return STACKS_DIR / name
