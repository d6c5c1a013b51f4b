"""cases/matrix.yaml, on the stacks that tools/stacks.sh makes."""

import re

import pytest
from harness import Run
from stacks import SOURCE_DIR, conda_stack

pytestmark = pytest.mark.full
MATRIX = SOURCE_DIR / "cases" / "matrix.yaml"


def passed(run, *facts):
    cells = [cell for cell in run.cells if cell["verdict"] == "pass" and facts[0] in cell["facts"]]
    return {tuple(cell["facts"][fact] for fact in facts) for cell in cells}


def test_every_stack_runs_and_fails_only_as_is_known(project, both_mpis):
    for name in re.findall(r'rankgrid-stacks}/(.*?)"', MATRIX.read_text()):
        conda_stack(name)
    done = project.finish(project.start("run", MATRIX), seconds=1500)
    run = Run(project.dir / "rankgrid-out", done.returncode, done.stdout, done.stderr)
    assert run.status == 0, run.stdout
    skipped = {cell["case"] for cell in run.cells if cell["verdict"] == "skip"}
    assert skipped <= {"nonbonded-cuda", "frameworks"}
    for mpi in ("openmpi-5", "mpich-5.0.2", "mvapich"):
        assert [cell["verdict"] for cell in run.select("frameworks", mpi=mpi)] == ["pass"] * 2

    assert len(passed(run, "mpi.library")) == 10
    assert passed(run, "mpi.name", "mpi.version") >= {
        *(("openmpi", version) for version in ("4.0.2", "4.0.3", "5.0.11")),
        *(("mpich", version) for version in ("3.3.2", "5.0.1", "5.0.2")),
        ("intelmpi", "2021.17"),
        ("mvapich", "4.1"),
    }
    assert len(passed(run, "opencl.platform", "opencl.driver_version")) == 8
    assert passed(run, "cuda.version") == {("12.0",), ("13.0",)}
    for cell in run.select("collectives") + run.select("nonbonded-opencl", mpi="mpich-5.0.2"):
        assert set(cell["proofs"].values()) == {"proven"}, cell["id"]

    # The library of gates holds back exactly what is found to fail.
    gates = project.suite("include: [builtin:gates/mpi.yaml]", "gates.yaml")
    gated = {cell["id"] for cell in project.listed(MATRIX, "--site", gates) if cell["gate"]}
    tagged = ("neighbors-uneven", "reduce-in-place", "allgatherv-alone")
    assert gated == {c["id"] for c in run.cells if c["case"] in tagged and c["verdict"] == "xfail"}
