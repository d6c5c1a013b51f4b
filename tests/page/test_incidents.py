"""Each suite of cases/incidents/ shows what its first lines promise."""

import re
from pathlib import Path

import pytest
from stacks import SOURCE_DIR, need, need_programs

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("both_mpis")]


def replay(project, name, *args):
    """Runs the command on the suite's second line, with further options."""
    command = (SOURCE_DIR / f"cases/incidents/{name}.yaml").read_text().splitlines()[1]
    run = project.run(None, *command.partition("rankgrid run ")[2].split(), *args)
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
        for heading in ("# Question: ", "# Answer: ", "# Look at: ", "# Real: ", "# Injected: "):
            assert heading in suite.read_text()
        assert suite.name in suite.with_name("README.md").read_text()


def test_the_event_crash_is_the_programs_and_the_gate_is_not_enough(project):
    need(Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so").exists(), "Oclgrind")
    run = replay(project, "opencl-event-crash", "--only", 'opencl in ["oclgrind", "pocl"]')
    assert red_cells(run) == run.select(code="reported", driver="new", ranks=2)
    crash, refusal = red_cells(run)
    assert (crash["cause"], crash["injected"]) == ("signal", ["null-event"])
    assert "liboclgrind" in crash["diagnosis"] and "opencl_wait" in crash["diagnosis"]
    assert "CL_INVALID_EVENT_WAIT_LIST" in refusal["message"]
    assert held_back(run) == run.select(driver="old", ranks=2)
    assert "6.5" in held_back(run)[0]["gate"]["found"]
    assert "gate driver-minimum is too strict and not enough" in run.stdout


def test_programs_fail_on_a_shared_device_and_never_under_leases(project):
    run = replay(project, "shared-gpu", "--repeat", "3")
    assert red_cells(run)
    for cell in red_cells(run):
        assert cell in run.select("sharing", driver="new")
        assert cell["injected"] == ["one-instance"]
    for cell in run.select("leased"):
        assert "program" not in cell["axes"], "it would wait for only one cell of `sharing`"
        assert (cell["failure_rate"]["failed"], cell["failure_rate"]["runs"]) == (0, 3)
    (gated,) = held_back(run)
    assert gated["gate"]["name"] == "driver-maximum"


def test_each_library_misorders_neighbours_on_grids_alone(project):
    need_programs("valgrind")
    few = 'checker == "none" or (shape == "self-graph" and form == "nonblocking")'
    run = replay(project, "neighbors-on-self", "--only", few)
    assert {cell["axes"]["shape"] for cell in red_cells(run)} == {"self-grid"}
    assert run.outcome(mpi="openmpi", shape="self-grid", form="blocking") == ("pass", None)
    for mpi, blocks in (("openmpi", "0,1,2,3"), ("mpich", "3,2,1,0")):
        cell = run.cell(mpi=mpi, shape="self-grid", form="nonblocking")
        assert f"received blocks {blocks}, not 1,0,3,2" in cell["message"]
        assert "injected" not in cell
        checked = run.cell(mpi=mpi, checker="valgrind")
        assert checked["verdict"] == "pass" and "valgrind" in checked["instrumented"]


def test_the_broadcast_hangs_over_tcp_whatever_the_load(project):
    run = replay(project, "broadcast-hang", "-j", "8")
    assert red_cells(run) == run.select(transport="tcp")
    assert len({cell["signature"] for cell in red_cells(run)}) == 1
    assert 'when: transport == "tcp"\n' in run.stdout
    for cell in red_cells(run):
        assert (cell["cause"], cell["culprits"]) == ("hang", [1])
        assert cell["progress"] == "bcast 4096 bytes" and "MPI_Bcast" in cell["hang"]["tree"]
    table = run.stdout.partition("bcast_us by size")[2]
    assert re.findall(r"(?m)^ +(\d+) +\S+$", table) == ["1", "16", "256", "1024", "2048"]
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
