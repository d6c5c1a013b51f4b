"""Two hosts and a login node on this machine, each in namespaces of its own.

Each has its own network, host name, scratch folder and shared memory, and the hosts have their own
process ids and a real ssh server. Every link and filter rule lives and dies with the namespaces,
which end when the tests' end of a pipe closes.
"""

import os
import re
import subprocess
import textwrap
from pathlib import Path

from harness import Project, wait_until
from stacks import need, need_programs

ADDRESSES = {"login": "10.99.0.1", "a": "10.99.0.2", "b": "10.99.0.3"}
HOSTS = "hosts: [a:2, b:2]\nremote: {interface: eth0}\n"
FURNISH = """
    set -e
    hostname "$1"
    mount --bind "$2/passwd" /etc/passwd
    mount --bind "$2/hosts" /etc/hosts
    mount -t tmpfs tmpfs /dev/shm
    mount -t tmpfs tmpfs /run
    mkdir /run/tmp
    ip link set lo up
    [ "$1" = login ] || dropbear -F -s -r "$2/host_key" -P /run/dropbear.pid 2>/dev/null &
    exec 3<&0
    cat <&3 &
    echo ready
    wait $!
"""
FIXTURES = {"sh", "cat", "dropbear", "bindfs"}


def on_hosts(suite):
    return HOSTS + textwrap.dedent(suite)


class Node:
    def __init__(self, name, folder):
        own_pids = [] if name == "login" else ["--pid", "--fork", "--kill-child", "--mount-proc"]
        self.name = name
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--ipc", *own_pids]
            + ["sh", "-c", FURNISH, "sh", name, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.holder.stdout.readline() == "ready\n"
        self.root = Path(f"/proc/{self.holder.pid}/root")
        self.enter = ["nsenter", "-t", str(self.holder.pid), "--net", "--mount", "--uts", "--ipc"]
        if own_pids:
            self.enter.append(f"--pid=/proc/{self.holder.pid}/ns/pid_for_children")

    def run(self, *command, **options):
        assert os.readlink(f"/proc/{self.holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        return subprocess.run([*self.enter, *command], check=True, text=True, **options)

    def leftovers(self):
        """Its processes, scratch files and shared memory, beyond those that it began with."""
        found = [*(self.root / "run/tmp").iterdir(), *(self.root / "dev/shm").iterdir()]
        for stat in (self.root / "proc").glob("[0-9]*/stat") if self.name != "login" else ():
            try:
                name, state = re.match(r"\d+ \((.*)\) (.)", stat.read_text()).groups()
            except (FileNotFoundError, ProcessLookupError):
                continue
            if name not in FIXTURES and state != "Z":
                found.append(name)
        return found

    def close(self):
        self.holder.stdin.close()
        self.holder.wait(timeout=30)


def make_account(folder):
    """Root's home in the namespaces, with a key that opens only them."""
    ssh = folder / "home" / ".ssh"
    ssh.mkdir(parents=True, mode=0o700)
    quiet = {"check": True, "capture_output": True}
    subprocess.run(["ssh-keygen", "-t", "ed25519", "-N", "", "-f", ssh / "id_ed25519"], **quiet)
    subprocess.run(["dropbearkey", "-t", "ed25519", "-f", folder / "host_key"], **quiet)
    (ssh / "authorized_keys").write_text((ssh / "id_ed25519.pub").read_text())
    (ssh / "config").write_text("StrictHostKeyChecking accept-new\nLogLevel error\n")
    (folder / "passwd").write_text(f"root:x:0:0::{ssh.parent}:/bin/sh\n")
    names = {"localhost": "127.0.0.1", **ADDRESSES}
    (folder / "hosts").write_text("".join(f"{at} {name}\n" for name, at in names.items()))


class Cluster:
    def __init__(self, folder):
        need_programs("unshare", "nsenter", "ip", "nft", "ssh", "ssh-keygen", "dropbear")
        allowed = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True)
        need(allowed.returncode == 0, "the right to make namespaces")
        make_account(folder)
        self.nodes = [Node(name, folder) for name in ADDRESSES]
        self.login, self.a, self.b = self.nodes
        links = ["link add eth0 type bridge"]
        for host in (self.a, self.b):
            links += [
                f"link add to-{host.name} type veth peer name eth0 netns {host.holder.pid}",
                f"link set to-{host.name} master eth0 up",
            ]
        self.login.run("ip", "-batch", "-", input="\n".join(links))
        for node in self.nodes:
            address = f"address add {ADDRESSES[node.name]}/24 dev eth0\nlink set eth0 up\n"
            node.run("ip", "-batch", "-", input=address)
        for host in (self.a, self.b):
            wait_until((host.root / "run/dropbear.pid").exists)

    def project(self, folder, cache):
        return LoginProject(self, folder, cache)

    def leftovers(self):
        return {node.name: found for node in self.nodes if (found := node.leftovers())}

    def close(self):
        for node in self.nodes:
            node.close()


class LoginProject(Project):
    """A project whose rankgrid runs on the login node, or on the node `on`."""

    def __init__(self, cluster, folder, cache):
        super().__init__(folder, cache)
        self.cluster = cluster
        self.env |= {"TMPDIR": "/run/tmp", "RANKGRID_LOCK_DIR": "/run/locks"}

    def start(self, *args, on=None, **options):
        enter = [*(on or self.cluster.login).enter, "env", f"--chdir={self.dir}"]
        return super().start(*args, prefix=enter, **options)
