"""A suite and an output folder of format 1, as the first release wrote them. Never edit those."""

import json
import shutil
from pathlib import Path

import pytest
from harness import Run

STORED = Path(__file__).parent / "stored" / "format-1"
RECORDED = json.loads((STORED / "output" / "results.json").read_text())
FAILED = "energy:mpi=mpich,ranks=2,solver=new"


@pytest.fixture
def stored(project):
    shutil.copytree(STORED, project.dir, dirs_exist_ok=True)
    return project


def verdicts(cells):
    return [[cell[key] for key in ("id", "verdict", "cause", "signature")] for cell in cells]


def test_the_folder_opens_whole(stored):
    done = stored.command("report", "output", "--out", "again")
    again = Run(stored.dir / "again", done.returncode, done.stdout, done.stderr)
    for key in RECORDED.keys() - {"cells"}:
        assert again.results[key] == RECORDED[key]
    for old, new in zip(RECORDED["cells"], again.cells, strict=True):
        assert {key: new[key] for key in old} == old
    assert "energy = 1.5" in (again.out / "report.html").read_text()


def test_the_suite_gives_the_same_results(stored, both_mpis):
    assert verdicts(stored.run().cells) == verdicts(RECORDED["cells"])
    assert stored.command("compare", "output", "rankgrid-out").returncode == 0


def test_later_commands_take_the_folder(stored, both_mpis):
    assert "reproduced: the same" in stored.command("repro", "output", FAILED).stdout
    (group,) = json.loads(stored.command("explain", "output", "--json").stdout)["groups"]
    assert group["cells"] == [FAILED]
    stored.write("policy.yaml", "rankgrid_policy: 1\nrequire: [{name: all, cells: ranks == 2}]")
    done = stored.command("qualify", "output", "--policy", "policy.yaml")
    assert done.returncode == 1 and FAILED in done.stdout


def test_the_run_can_be_resumed(stored, both_mpis):
    journal = stored.dir / "output" / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-2]))
    assert verdicts(stored.run(None, "--resume", out="output").cells) == verdicts(RECORDED["cells"])


def test_the_folder_begins_a_history(stored):
    assert stored.command("report", "output", "--history", "past", "--out", "again").returncode == 1
    assert f"Failing (1)\n  {FAILED}" in stored.command("history", "past").stdout
