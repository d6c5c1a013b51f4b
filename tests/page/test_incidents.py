"""Each suite of cases/incidents/ shows what its first lines promise."""

from pathlib import Path

import pytest
from stacks import SOURCE_DIR, need

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("both_mpis")]


def replay(project, name, *args):
    run = project.run(None, f"builtin:incidents/{name}.yaml", *args)
    assert run.status == 1, run.stdout
    return run


def red_cells(run):
    return [cell for cell in run.cells if cell["verdict"] not in ("pass", "skip")]


def held_back(run):
    return [cell for cell in run.cells if cell["verdict"] == "skip"]


def test_each_says_what_is_real_and_is_in_the_overview():
    suites = list((SOURCE_DIR / "cases" / "incidents").glob("*.yaml"))
    assert len(suites) == 5
    for suite in suites:
        for heading in ("# Look at: ", "# Real: ", "# Injected: "):
            assert heading in suite.read_text()
        assert suite.name in suite.with_name("README.md").read_text()


def test_the_event_crash_needs_two_ranks_and_the_old_driver(project):
    need(Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so").exists(), "Oclgrind")
    run = replay(project, "opencl-event-crash")
    (crash,) = red_cells(run)
    assert crash == run.cell("ungated", driver="old", ranks=2)
    assert (crash["cause"], crash["injected"]) == ("signal", ["null-event"])
    assert "liboclgrind" in crash["diagnosis"] and "opencl_wait" in crash["diagnosis"]
    (gated,) = held_back(run)
    assert gated == run.cell("gated", driver="old", ranks=2)
    assert "6.5" in gated["gate"]["found"]


def test_the_new_driver_fails_only_on_a_shared_device(project):
    run = replay(project, "shared-gpu")
    (refused,) = red_cells(run)
    assert refused == run.cell("ungated", driver="new", gpu="shared")
    assert refused["injected"] == ["one-instance"]
    assert refused["gpu"]["ranks"][0] == refused["gpu"]["ranks"][1]
    (gated,) = held_back(run)
    assert gated == run.cell("gated", driver="new", gpu="shared")
    assert gated["gate"]["name"] == "driver-maximum"


def test_each_library_misorders_neighbours_in_its_own_way(project):
    run = replay(project, "neighbors-on-self")
    assert all(cell["verdict"] == "pass" for cell in run.select(call="allgather"))
    assert run.outcome(mpi="openmpi", call="alltoall", form="blocking") == ("pass", None)
    for mpi, blocks in (("openmpi", "0,1,2,3"), ("mpich", "3,2,1,0")):
        cell = run.cell(mpi=mpi, call="alltoall", form="nonblocking")
        assert f"received blocks {blocks}, not 1,0,3,2" in cell["message"]
        assert "injected" not in cell


def test_the_broadcast_hangs_over_tcp_alone(project):
    run = replay(project, "broadcast-hang", "-j", "4")
    assert red_cells(run) == run.select(transport="tcp")
    assert len({cell["signature"] for cell in red_cells(run)}) == 1
    for cell in red_cells(run):
        assert (cell["cause"], cell["culprits"]) == ("hang", [1])
        assert cell["progress"] == "bcast 4096 bytes" and "MPI_Bcast" in cell["hang"]["tree"]
    assert "Against message size" in (run.out / "report.html").read_text()


def test_ranks_pile_up_without_slot_counts_and_both_cures_work(project):
    run = replay(project, "overloaded-sockets")
    piled = [run.cell(mpi="openmpi", placement="no-slot-counts")]
    piled += [run.cell(mpi=mpi, placement="a-slot-per-core") for mpi in ("openmpi", "mpich")]
    assert {cell["id"] for cell in red_cells(run)} == {cell["id"] for cell in piled}
    for cell in piled:
        kinds = {finding["kind"] for finding in cell["placement"]["findings"]}
        assert kinds == {"overlap", "unbalanced"}
    for cell in run.select(placement="span") + run.select(placement="a-slot-per-rank"):
        assert cell["placement"]["map"].count(" on b: ") == 4
    assert "rank 4 on a: [B/B/./.][./././.]" in (run.out / "report.html").read_text()
