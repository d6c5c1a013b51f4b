"""A real Slurm of two emulated nodes on loopback, with its own folder, key and ports. As on most
clusters, a core has two threads, and Slurm calls each a CPU."""

import getpass
import os
import random
import shutil
import socket
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from harness import wait_until
from stacks import need

NODES = ("n1", "n2")
CORES, GPUS = 4, 2
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun", "squeue", "scancel", "scontrol")

CONFIGURATION = """\
ClusterName={name}
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket={dir}/munge.sock
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/%n
TmpFS={dir}/tmp%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=5
MessageTimeout=5
GresTypes=gpu
NodeName=DEFAULT Sockets=1 CoresPerSocket={cores} ThreadsPerCore=2 Gres=gpu:t4:{gpus}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=main Nodes=ALL Default=YES MaxTime=30 PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


def is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_ports(count):
    """Below those that the kernel hands out, one of which a rank might take during a restart."""
    return list(islice(filter(is_free, random.sample(range(10000, 20000), 1000)), count))


def without_slurm(environment):
    """Keeps the tests away from a cluster that they may themselves be running on."""
    prefixes = ("SLURM", "SBATCH_", "SALLOC_", "SRUN_", "SQUEUE_", "SCANCEL_", "SINFO_")
    return {name: value for name, value in environment.items() if not name.startswith(prefixes)}


class Cluster:
    def __init__(self, name="test"):
        for program in PROGRAMS:
            need(shutil.which(program, path=PATH), program)
        need(os.geteuid() == 0, "root, to run Slurm's daemons")
        # munged wants every folder above its socket to be searchable by all.
        self.dir = Path(tempfile.mkdtemp(prefix="rankgrid-slurm-", dir="/tmp"))
        self.dir.chmod(0o755)
        self.env = without_slurm(os.environ) | {"SLURM_CONF": str(self.dir / "slurm.conf")}
        self.name, self.key, self.settings = name, os.urandom(128), ""
        self.daemons = {}

    def configure(self):
        for name in ("state", "dev", *NODES, *(f"tmp{node}" for node in NODES)):
            (self.dir / name).mkdir()
        for gpu in range(GPUS):
            os.mknod(self.dir / "dev" / f"g{gpu}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        (self.dir / "munge.key").write_bytes(self.key)
        (self.dir / "munge.key").chmod(0o600)
        (self.dir / "gres.conf").write_text(
            f"Name=gpu Type=t4 File={self.dir}/dev/g[0-{GPUS - 1}]\n"
        )
        # No cgroup plugin is in use, but slurmd wants to know which it would be.
        (self.dir / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self.dir / "slurm.conf").write_text(
            CONFIGURATION.format(
                name=self.name,
                dir=self.dir,
                ports=free_ports(3),
                user=getpass.getuser(),
                cores=CORES,
                gpus=GPUS,
            )
            + self.settings
        )

    def start_daemon(self, name, *command):
        with (self.dir / f"{name}.log").open("a") as log:
            self.daemons[name] = subprocess.Popen(
                command,
                env=self.env | {"PATH": PATH},
                cwd=self.dir,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def stop_daemon(self, name):
        daemon = self.daemons.pop(name)
        daemon.terminate()
        try:
            daemon.wait(20)
        except subprocess.TimeoutExpired:
            daemon.kill()
            daemon.wait()

    def start_controller(self):
        self.start_daemon("controller", "slurmctld", "-D")

    def start_munge(self):
        self.configure()
        files = ("key", "pid", "seed", "log")
        options = [f"--{kind}-file={self.dir}/munge.{kind}" for kind in files]
        self.start_daemon("munged", "munged", "-F", f"--socket={self.dir}/munge.sock", *options)
        wait_until((self.dir / "munge.sock").exists)

    def start(self):
        self.start_munge()
        self.start_slurm()

    def start_slurm(self):
        self.start_controller()
        for node in NODES:
            self.start_daemon(node, "slurmd", "-D", "-N", node)
        wait_until(self.is_idle, 90)

    def stop(self):
        try:
            if "controller" in self.daemons:
                self.clear()
        finally:
            for name in reversed(list(self.daemons)):
                self.stop_daemon(name)
            shutil.rmtree(self.dir)

    def ask(self, *command, env=None):
        done = subprocess.run(
            command, env=env or self.env, cwd=self.dir, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def jobs(self, fields="%i", states="pending,running,completing"):
        return self.ask("squeue", "-h", f"--states={states}", f"--format={fields}").splitlines()

    def submit(self, *options, command="sleep 300", env=None):
        return self.ask(
            "sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap", command, env=env
        )

    def is_idle(self):
        command = ["sinfo", "-hN", "-o", "%t"]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        return set(done.stdout.split()) == {"idle"}

    def revive(self, node):
        """A node that is set down may already have come back by itself."""
        command = ["scontrol", "update", f"nodename={node}", "state=resume"]
        subprocess.run(command, env=self.env, capture_output=True, check=False)

    def clear(self):
        if jobs := self.jobs():
            self.ask("scancel", *jobs)
        wait_until(lambda: not self.jobs(), 60)

    def enter(self, project):
        """Makes the project's commands see this cluster and no other."""
        project.env = without_slurm(project.env) | {"SLURM_CONF": self.env["SLURM_CONF"]}
        return project


@contextmanager
def running_cluster():
    cluster = Cluster()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@contextmanager
def aside(scenario, project):
    """Plays a scenario that mostly waits beside the other tests, on a cluster of its own. Gives
    its future."""

    def play():
        with running_cluster() as own:
            return scenario(own, own.enter(project))

    with ThreadPoolExecutor() as threads:
        yield threads.submit(play)
