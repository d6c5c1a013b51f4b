"""`run --slurm` for another cluster than the login node's: two real ones, and their database."""

import json
import shutil
import signal
from contextlib import ExitStack

import pytest
from harness import wait_until
from slurm_cluster import PATH, Cluster, free_ports, is_free
from stacks import need

pytestmark = pytest.mark.full

ACCOUNTING = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={dir}/munge.sock
"""
DATABASE = """\
AuthInfo=socket={dir}/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
CommunicationParameters=NoInAddrAny
PidFile={dir}/slurmdbd.pid
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={sql_port}
StorageUser=root
"""
HELD = """
    cases:
      held:
        command: [sh, -c, "echo $SLURM_CLUSTER_NAME; touch ${suite.dir}/began;
                           until test -e ${suite.dir}/go; do sleep 0.1; done"]
"""


def start_database(cluster, port, sql_port):
    data = cluster.dir / "sql"
    data.mkdir()
    cluster.start_daemon(
        "mariadbd",
        "mariadbd",
        "--no-defaults",
        "--user=root",
        f"--datadir={data}",
        f"--socket={data}/socket",
        "--bind-address=127.0.0.1",
        f"--port={sql_port}",
        "--skip-grant-tables",
        "--innodb-log-file-size=8M",
        "--innodb-flush-log-at-trx-commit=0",
    )
    settings = cluster.dir / "slurmdbd.conf"
    settings.write_text(DATABASE.format(dir=cluster.dir, port=port, sql_port=sql_port))
    settings.chmod(0o600)
    wait_until((data / "socket").exists, 90)
    cluster.start_daemon("slurmdbd", "slurmdbd", "-D")
    wait_until(lambda: not is_free(port), 90)


@pytest.fixture(scope="module")
def clusters():
    for program in ("slurmdbd", "mariadbd"):
        need(shutil.which(program, path=PATH), program)
    port, sql_port = free_ports(2)
    with ExitStack() as stack:
        near = Cluster("near")
        stack.callback(near.stop)
        far = Cluster("far")
        stack.callback(far.stop)
        far.settings = "PartitionName=theirs Nodes=ALL\n"
        for cluster in (near, far):
            cluster.key = near.key
            cluster.settings += ACCOUNTING.format(port=port, dir=cluster.dir)
            cluster.start_munge()
        start_database(near, port, sql_port)
        near.start_slurm()
        far.start_slurm()
        yield near, far


@pytest.fixture
def far(clusters, project):
    """The project sees only the other one."""
    near, far = clusters
    near.enter(project).suite(HELD)
    yield far
    assert not near.jobs(states="all")
    far.clear()


def submit(project, *args, env=None, **site):
    project.write("site.yaml", json.dumps({"slurm": {"poll": "200ms", **site}}))
    return project.start("run", "--slurm", "--site", "site.yaml", *args, env=env)


def test_a_job_is_followed_and_cancelled_on_its_cluster(far, project):
    process = submit(project, partition="theirs", options=["--clusters=far"])
    wait_until((project.dir / "began").exists, 60)
    (job,) = far.jobs()
    process.send_signal(signal.SIGINT)
    run = project.collect(process)
    assert run.cell()["message"] == "the run was ended by SIGINT"
    assert run.stdout.count("submitted job") == 1
    assert f"{job} CANCELLED" in far.jobs("%i %T", "all")


def test_a_job_is_found_again_without_what_named_its_cluster(far, project):
    process = submit(project, env={"SLURM_CLUSTERS": "near,far"}, partition="theirs")
    wait_until((project.dir / "began").exists, 60)
    (job,) = far.jobs()
    process.kill()
    project.finish(process)
    refused = project.command("run", "--site", "site.yaml")
    assert f"job {job} of the run in rankgrid-out is still in the queue" in refused.stderr

    (project.dir / "go").touch()
    run = project.collect(submit(project, "--resume"))
    assert (run.status, run.output(run.cell()), run.cell()["batch"]["job"]) == (0, "far\n", job)
    (log,) = run.out.glob("batch/*/job.log")
    assert "on 4 slots of 1 host" in log.read_text()


def test_an_allocation_on_another_cluster_is_described_by_that(far, project):
    (project.dir / "go").touch()
    run = project.run(None, prefix=("salloc", "--clusters=far", "--ntasks=6", "--gpus=1"))
    assert (run.status, run.output(run.cell())) == (0, "far\n")
    assert "on 3 slots of 1 host" in run.stdout
