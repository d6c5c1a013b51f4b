"""`repro`, `explain` and `bisect` from a login node, and `run --slurm` with -v and -x."""

import json

import pytest
from batch.slurm_cluster import running_cluster
from repository import Repository

pytestmark = pytest.mark.full

# The solver is only on the nodes, and the condition on it makes a job plan the cells.
SUITE = """
    axes:
      solver: {installed: {optional: true, probe: {version: "sh ${suite.dir}/version.sh"}}}
      mesh: [coarse, fine, uneven]
    exclude: [solver.version == "0"]
    cases:
      check: {command: "sh ${suite.dir}/check.sh ${mesh}"}
"""
VERSION = 'test -n "$SLURM_JOB_ID" && cat "$OUTSIDE/version"'
CELL = "check:mesh=fine,solver=installed"
HISTORY = ("--history", "../history")


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        yield cluster


def on_login_node(cluster, folder):
    repository = cluster.enter(Repository(folder))
    (folder / "site.yaml").write_text("slurm: {poll: 100ms, cores: 1}")
    (folder / "version").write_text("6.5")
    return repository


@pytest.fixture(scope="module")
def failed(cluster, tmp_path_factory):
    repository = on_login_node(cluster, tmp_path_factory.mktemp("login"))
    repository.suite(SUITE)
    repository.git("add", "rankgrid.yaml")
    repository.commit({"version.sh": VERSION, "check.sh": "true"})
    good = repository.git("rev-parse", "HEAD")
    repository.run(None, "--slurm", "--site", "../site.yaml", "-k", "fine", *HISTORY)
    repository.commit({"check.sh": 'echo "in job $SLURM_JOB_ID"; test "$1" = coarse'})
    run = repository.run(None, "--slurm", "--site", "../site.yaml", "-k", "fine", *HISTORY)
    assert run.outcome(mesh="fine") == ("fail", "exit")
    assert f"alone: rankgrid repro --slurm rankgrid-out {CELL}\n" in run.stdout
    assert run.cell(mesh="fine")["past"]["verdicts"] == "pF"
    assert f"rankgrid-out {CELL} --good {good[:12]}" in run.stdout
    return repository


def test_bisect(failed):
    answer = failed.bisect(CELL, "HEAD~", "--slurm")
    assert answer["first_bad"] == failed.git("rev-parse", "HEAD")


def test_repro_and_explain_see_the_nodes_versions(failed):
    done = failed.command("explain", "rankgrid-out", "--slurm", "--json")
    assert done.returncode == 0, done.stderr
    (group,) = json.loads(done.stdout)["groups"]
    assert (group["when"], group["exact"]) == ('mesh != "coarse"', True)
    assert group["further_cells"] == [CELL.replace("fine", "uneven")]

    (failed.outside / "version").write_text("7.0")
    done = failed.command("repro", "rankgrid-out", "fine", "--slurm", "-v")
    assert done.returncode == 1, done.stderr
    job = json.loads((failed.dir / "rankgrid-repro/results.json").read_text())["cells"][0]["batch"]
    assert f"[job {job['job']} rank 0] in job {job['job']}\n" in done.stdout
    assert "- solver.version: 6.5 -> 7.0\n" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("reproduced: the same signature")

    (failed.dir / "rankgrid-out/explain").rename(failed.outside / "explained")
    done = failed.command("explain", "rankgrid-out", "--slurm")
    assert done.returncode == 3
    assert "solver.version was 6.5, and is 7.0 on the nodes" in done.stderr


def test_the_first_red_cell_cancels_the_other_jobs(cluster, tmp_path):
    repository = on_login_node(cluster, tmp_path)
    # So many cells get a job of their own, beside that of the cell on two nodes.
    suite = f"""
        axes: {{n: {list(range(60))}, nodes: [2], ranks: [2], mpi: [mpich]}}
        cases:
          wide: {{over: [nodes, ranks, mpi], command: "sh ${{suite.dir}}/wait.sh"}}
          small: {{over: [n], command: "sh -c 'test -e ${{suite.dir}}/go'"}}
    """
    repository.write("wait.sh", 'until test -e "${0%/*}/go"; do sleep 0.1; done')
    run = repository.run(suite, "--slurm", "--site", "../site.yaml", "-x")
    print(run.stdout)
    assert run.status == 1 and run.stdout.count("submitted job") > 1
    assert {cell["verdict"] for cell in run.cells} == {"fail", "not-run"}
    assert not cluster.jobs(states="pending,running")
    (repository.dir / "go").touch()
    resumed = repository.run(None, "--slurm", "--site", "../site.yaml", "--resume")
    assert {cell["verdict"] for cell in resumed.cells} == {"fail", "pass"}
