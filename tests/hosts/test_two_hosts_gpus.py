"""GPUs on two hosts, with doubles for the vendors' libraries."""

import shutil
import signal

import pytest
from conftest import CACHE
from gpu.gpu_steps import build
from gpu_rig import AMD_DOUBLES, DOUBLES, HOLDS, OPENS_CUDA, UUIDS
from harness import wait_until
from hosts.two_hosts import Cluster, on_hosts
from mps_rig import Mps

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, both_mpis):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    made.close()


@pytest.fixture
def project(cluster, tmp_path):
    return cluster.project(tmp_path, CACHE)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mps_clients_on_a_host_are_stopped_before_they_are_killed(project, cluster, mpi):
    project.env["LD_LIBRARY_PATH"] = str(DOUBLES)
    mps = Mps(project, cluster.b.root)
    project.suite(f"""
        hosts: [b:2]
        remote: {{interface: eth0}}
        axes: {{mpi: [{mpi}], gpu: [shared], ranks: [2]}}
        cases: {{t: {{command: '${{suite.dir}}/client'}}}}
    """)
    with mps.server(enter=cluster.b.enter):
        running = project.start("run")
        mps.await_clients(2)
        running.send_signal(signal.SIGINT)
        project.collect(running)
        mps.assert_all_were_stopped_first(2)


def test_a_card_that_breaks_is_withdrawn_on_its_own_host(project):
    project.env["LD_LIBRARY_PATH"] = str(DOUBLES)
    project.env["FAKE_NVIDIA_XIDS"] = str(project.dir / "xids")
    # The hosts share the double's file, but b does not listen yet.
    run = project.run(
        on_hosts("""
        axes: {mpi: [mpich], gpu: ["0", shared], nodes: [1, 2], ranks_per_node: [1]}
        cases:
          breaks:
            where: gpu == "0" and nodes == 1
            command: sh -c 'echo 1 79 >>$FAKE_NVIDIA_XIDS'
          later: {where: gpu == "shared" and nodes == 2, command: "true"}
        """),
        "-j1",
    )
    cell = run.cell("breaks")
    assert (cell["verdict"], cell["infrastructure"]) == ("error", "device-lost")
    assert "Xid 79 (the GPU fell off the bus) on device 0 of a" in cell["message"]
    later = run.cell("later")
    assert later["verdict"] == "pass" and "xids_unchecked" not in later["gpu"]
    assert [(d["host"], d["index"]) for d in later["gpu"]["devices"]] == [("a", 1), ("b", 0)]


def test_devices_are_found_and_leased_on_each_host(project, cluster):
    project.env["LD_LIBRARY_PATH"] = str(DOUBLES)
    holds = project.write("holds", HOLDS, executable=True)
    project.write(
        "opens", OPENS_CUDA + "    import os; print(os.environ['CUDA_VISIBLE_DEVICES'])\n", True
    )
    holder = project.start("lease", "--device", "1", "--", holds, on=cluster.b)
    wait_until((project.dir / "pid").exists)
    project.suite(
        on_hosts("""
        axes: {mpi: [mpich], gpu: [exclusive], ranks: [4, 6]}
        cases: {opens: {command: ['${suite.dir}/opens'], timeout: 60s}}
        """)
    )
    running = project.start("run")
    try:
        waiting = next(line for line in running.stdout if "waits for a device" in line)
    finally:
        (project.dir / "release").touch()
        project.finish(holder)
    run = project.collect(running)
    assert "on b, held by root" in waiting
    assert run.outcome(ranks=4) == ("pass", None)
    cell = run.cell(ranks=4)
    assert [run.output(cell, f"rank {rank}").split()[-1] for rank in range(4)] == list("1010")
    assert [device["host"] for device in cell["gpu"]["devices"]] == list("aabb")
    assert run.outcome(ranks=6) == ("skip", "unavailable")
    assert "on a: gpu=exclusive on 3 rank(s)" in run.cell(ranks=6)["message"]


def test_an_unused_device_and_an_unchecked_error_are_seen_on_other_hosts(project, cluster):
    project.env["LD_LIBRARY_PATH"] = str(DOUBLES)
    steps = shutil.copy(build(), project.dir)
    suite = f"""
        axes: {{mpi: [mpich], gpu: [exclusive], ranks: [4]}}
        cases:
          idles: {{command: {steps} init}}
          faults: {{command: "{steps} open 3:launch=700"}}
    """
    run = project.run(on_hosts(suite))
    assert run.cell("idles")["message"].startswith("steps has GPU code, but no rank used a GPU")
    assert run.cell("faults")["message"].startswith("rank 3: cudaErrorIllegalAddress was pending")


def test_the_hosts_may_have_amd_gpus_that_this_machine_does_not_see(project):
    project.env |= {"LD_LIBRARY_PATH": str(AMD_DOUBLES), "HIP_VISIBLE_DEVICES": ""}
    suite = """
        axes: {mpi: [mpich], gpu: [exclusive], ranks: [4]}
        cases: {where: {command: printenv ROCR_VISIBLE_DEVICES, timeout: 60s}}
    """
    run = project.run(on_hosts(suite))
    cell = run.cell()
    assert [run.output(cell, f"rank {rank}").strip() for rank in range(4)] == list("0101")
    assert [device["host"] for device in cell["gpu"]["devices"]] == list("aabb")
    assert cell["facts"]["gpu.vendor"] == "amd"


def test_ranks_see_all_the_devices_of_their_own_host(project, cluster):
    project.env["LD_LIBRARY_PATH"] = str(DOUBLES)
    suite = """
        axes: {mpi: [mpich], gpu: ["1,0"], ranks: [4]}
        cases:
          all: {command: 'echo ${device}/${env.CUDA_VISIBLE_DEVICES}', gpus: {visible: all}}
    """
    run = project.run(on_hosts(suite))
    said = [run.output(run.cell(), f"rank {rank}").strip() for rank in range(4)]
    assert said == ["0/0,1", "1/0,1"] * 2


def test_a_ranks_mask_is_its_own_even_if_rankgrid_inherited_the_same(project, cluster):
    project.env |= {"LD_LIBRARY_PATH": str(DOUBLES), "CUDA_VISIBLE_DEVICES": "0"}
    suite = """
        axes: {mpi: [mpich, openmpi], gpu: [exclusive], ranks: [4]}
        cases:
          where:
            setup: [[sh, -c, 'echo "$CUDA_VISIBLE_DEVICES" >set-up']]
            command: [sh, -c, 'echo "$CUDA_VISIBLE_DEVICES $(cat set-up)"']
    """
    run = project.run(on_hosts(suite))
    for cell in run.cells:
        said = [run.output(cell, f"rank {rank}").split() for rank in range(4)]
        assert said == [[number, UUIDS[0]] for number in "1010"]


def test_hosts_that_share_a_lock_folder_do_not_wait_for_each_others_device(project):
    suite = """
        devices: {count: 1}
        axes: {mpi: [mpich], gpu: [shared], nodes: [2]}
        cases: {one: {command: printenv RANKGRID_DEVICE, timeout: 60s}}
    """
    run = project.run(on_hosts(suite), env={"RANKGRID_LOCK_DIR": str(project.dir / "locks")})
    assert run.outcome() == ("pass", None)
    assert "the hosts share" in run.stderr
