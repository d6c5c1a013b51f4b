"""Intel MPI and MVAPICH on one host, on two, and in an allocation of a real Slurm."""

import json
import os
import shutil
import textwrap

import pytest
from batch.slurm_cluster import running_cluster
from conftest import CACHE
from harness import FAULTY_PROGRAMS, Project, mpi_builds
from hosts.two_hosts import HOSTS, Cluster
from stacks import conda_stack, need_programs

pytestmark = pytest.mark.full

PREFIXES = {"intelmpi": "intel-mpi", "mvapich": "mvapich"}
CPUS = "grep Cpus_allowed_list /proc/self/status"
DEADLOCK = "deadlock: rank 1 waits in MPI_Recv from rank 0, tag 0 (mpi_faults.c:"


@pytest.fixture(params=PREFIXES)
def vendor(request):
    return request.param


def vendors():
    return json.dumps({name: {"conda": str(conda_stack(at))} for name, at in PREFIXES.items()})


def without_ssh(project):
    """Intel's launcher starts ssh to any name that it finds. This one only leaves a file."""
    project.write("stubs/ssh", f"#!/bin/sh\ntouch '{project.dir}/ssh-ran'\nexit 255\n", True)
    project.env["PATH"] = f"{project.dir}/stubs:{project.env['PATH']}"
    return project


def hosts_of(cell):
    return [rank["host"] for rank in cell["ranks"]]


def cpus_of(run, cell):
    return [run.output(cell, f"rank {rank['rank']}").split()[-1] for rank in cell["ranks"]]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Both are only on PATH, with nothing activated."""
    project = without_ssh(Project(tmp_path_factory.mktemp("vendors"), CACHE))
    project.env["PATH"] += "".join(f":{conda_stack(at)}/bin" for at in PREFIXES.values())
    # conda-forge's wrapper asks for conda's compiler. The others are what a site's module sets.
    project.env |= {"MPICH_CC": "gcc", "I_MPI_OFI_PROVIDER": "mlx", "I_MPI_PIN_DOMAIN": "core"}
    shutil.copy(FAULTY_PROGRAMS / "spawns.c", project.dir)
    suite = f"""
        axes:
          mpi: [intelmpi, mvapich]
          transport: [shm, tcp, ofi]
          ranks: [1, 2]
          placement:
            packed: {{map_by: core}}
            wide: {{cores_per_rank: 2}}
            dry: {{topology: "package:2 core:2 pu:1", hosts: "a:1,b:1"}}
        x-two: &two {{over: [mpi, transport, ranks], build: faults, timeout: 60s}}
        x-shm: &shm {{<<: *two, where: 'ranks == 2 and transport == "shm"'}}
        cases:
          broadcast: {{<<: *two, where: ranks == 2, command: '${{build.dir}}/app broadcast'}}
          mislabelled:
            <<: *two
            where: ranks == 2 and transport == "tcp" and mpi == "intelmpi"
            env: {{I_MPI_FABRICS: shm}}
            command: ${{build.dir}}/app broadcast
          crash: {{<<: *shm, command: '${{build.dir}}/app segv'}}
          hang: {{<<: *shm, command: '${{build.dir}}/app hang'}}
          spawn:
            over: [mpi, transport]
            where: transport == "shm"
            setup: mpicc ${{suite.dir}}/spawns.c -o spawns
            command: ./spawns nothing
          unbound: {{over: [mpi, ranks], where: ranks == 2, command: {CPUS}}}
          pinned:
            over: [mpi, ranks]
            where: ranks == 2 and mpi == "intelmpi"
            env: {{I_MPI_PIN_DOMAIN: "1"}}
            command: {CPUS}
          placed:
            over: [mpi, ranks, placement]
            where: placement == "packed" or placement == "wide" and ranks == 1
            command: {CPUS}
          dry:
            over: [mpi, ranks, placement]
            where: placement == "dry" and ranks == 2
            command: "false"
          affinity: {{over: [mpi], where: mpi == "mvapich", command: printenv MV2_ENABLE_AFFINITY}}
    """
    return project.run(mpi_builds(project) + textwrap.dedent(suite))


@pytest.mark.parametrize("transport", ["shm", "tcp", "ofi"])
def test_they_are_found_and_their_transports_proven(alone, vendor, transport):
    assert alone.outcome("broadcast", mpi=vendor, transport=transport) == ("pass", None)
    cell = alone.cell("broadcast", mpi=vendor, transport=transport)
    assert cell["proofs"] == dict.fromkeys(["world", "library", "transport", "binding"], "proven")
    assert cell["facts"]["mpi.name"] == vendor
    assert cell["facts"]["mpi.version"] == {"intelmpi": "2021.17", "mvapich": "4.1"}[vendor]
    assert cell["facts"]["mpi.library"].startswith(str(conda_stack(PREFIXES[vendor])))


def test_a_wrong_transport_is_refuted(alone):
    assert alone.outcome("mislabelled") == ("error", "mismatch")


def test_failures_have_their_lines(alone, vendor):
    crash = alone.cell("crash", mpi=vendor)
    assert crash["message"].startswith("rank 1 died of SIGSEGV in copy_back (mpi_faults.c:")
    for core in alone.out.glob(f"cells/crash,mpi={vendor},*/*.core"):
        assert core.stat().st_size < 1 << 30, "it holds the pool of shared memory"
    assert alone.cell("hang", mpi=vendor)["message"].startswith(DEADLOCK)


def test_shared_memory_leaves_a_way_to_spawned_ranks(alone, vendor):
    assert alone.outcome("spawn", mpi=vendor) == ("pass", None)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_ranks_are_bound_only_as_the_suite_asks(alone, vendor):
    unbound = alone.cell("unbound", mpi=vendor)
    assert cpus_of(alone, unbound) == [unbound["cpus"]] * 2
    for cell in alone.select("placed", mpi=vendor):
        assert (cell["verdict"], cell["proofs"]["binding"]) == ("pass", "proven"), cell["message"]
    assert len(set(cpus_of(alone, alone.cell("placed", mpi=vendor, ranks=2)))) == 2
    assert len(set(cpus_of(alone, alone.cell("pinned")))) == 2
    assert alone.output(alone.cell("affinity")) == "0\n"


def test_only_hydra_has_a_dry_run(alone):
    assert alone.outcome("dry", mpi="mvapich") == ("pass", None)
    assert alone.cell("dry", mpi="intelmpi")["message"].endswith("this launcher has no dry run")


def test_cmake_finds_a_run_time_without_wrappers(project):
    need_programs("cmake", "c++")
    shutil.copy(FAULTY_PROGRAMS / "mpi_faults.c", project.dir)
    shutil.copy(FAULTY_PROGRAMS / "modes.h", project.dir)
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.10)
        project(faults C CXX)
        find_package(MPI REQUIRED)
        add_executable(app mpi_faults.c)
        target_link_libraries(app MPI::MPI_C)
        """,
    )
    run = project.run(f"""
        axes: {{mpi: {{intel: {{conda: {conda_stack("intel-mpi")}, kind: mpich}}}}, ranks: [2]}}
        builds: {{app: {{over: [mpi], steps: ['cmake ${{suite.dir}}', make]}}}}
        cases: {{barrier: {{build: app, command: '${{build.dir}}/app barrier'}}}}
    """)
    assert run.outcome() == ("pass", None)
    assert set(run.cell()["proofs"].values()) == {"proven"}


def test_intel_mpi_is_not_given_the_f08_module_of_another_library(project):
    need_programs("gfortran")
    for module in ("mpi", "mpi_f08"):
        project.write(
            f"{module}.f90",
            f"""
            use {module}
            integer :: sum = 1, status
            call MPI_Init(status)
            call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
            call MPI_Finalize(status)
            if (sum /= 2) stop 1
            end
            """,
        )
    run = project.run(f"""
        axes: {{mpi: {{intel: {{conda: {conda_stack("intel-mpi")}}}}}, ranks: [2]}}
        builds:
          old: {{over: [mpi], steps: ['mpifort ${{suite.dir}}/mpi.f90']}}
          new: {{over: [mpi], steps: ['mpifort ${{suite.dir}}/mpi_f08.f90']}}
        cases:
          old: {{build: old, command: '${{build.dir}}/a.out'}}
          new: {{build: new, command: '${{build.dir}}/a.out'}}
    """)
    assert run.outcome("old") == ("pass", None)
    assert run.outcome("new") == ("error", "build")
    assert "mpi_f08.mod" in run.cell("new")["message"]


def test_mvapich_is_known_where_its_compiler_is_missing(project):
    project.env["PATH"] += f":{conda_stack('mvapich')}/bin"
    project.env["MPICH_CC"] = "no-such-compiler"
    facts = project.run("axes: {mpi: [mvapich]}\ncases: {a: {command: 'true'}}").cell()["facts"]
    assert (facts["mpi.name"], facts["mpi.version"]) == ("mvapich", "4.1")


def spread_suite(project):
    return mpi_builds(project) + textwrap.dedent(f"""
        axes:
          mpi: {vendors()}
          transport: [tcp]
          nodes: [1, 2]
          ranks: [2, 3]
          placement: {{none: , cyclic: {{map_by: node, bind_to: none}}}}
        x-two: &two
          over: [mpi, transport, nodes, ranks]
          where: nodes == 2 and ranks == 2
          build: faults
          timeout: 60s
        cases:
          broadcast:
            <<: *two
            over: [mpi, transport, nodes, ranks, placement]
            where: nodes == 2 and ranks == 3 or nodes == 1 and ranks == 2 and placement == "none"
            command: ${{build.dir}}/app broadcast
          crash: {{<<: *two, command: '${{build.dir}}/app segv'}}
          hang: {{<<: *two, launch: self, command: '${{mpi.launch}} ${{build.dir}}/app hang'}}
    """)


def check_spread(run, first, second):
    for vendor in PREFIXES:
        for cell in run.select("broadcast", mpi=vendor):
            assert cell["verdict"] == "pass", cell["message"]
            assert {cell["proofs"][name] for name in ("world", "library", "transport")} == {
                "proven"
            }
        assert len(set(hosts_of(run.cell("broadcast", mpi=vendor, nodes=1)))) == 1
        block, cyclic = (
            hosts_of(run.cell("broadcast", mpi=vendor, nodes=2, placement=name))
            for name in ("none", "cyclic")
        )
        assert (block, cyclic) == ([first, first, second], [first, second, first])
        assert hosts_of(run.cell("crash", mpi=vendor)) == [first, second]
        assert "SIGSEGV in copy_back (mpi_faults.c:" in run.cell("crash", mpi=vendor)["message"]
        assert run.cell("hang", mpi=vendor)["message"].startswith("deadlock: rank 1 ")


def test_on_two_hosts(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    try:
        project = cluster.project(tmp_path / "project", CACHE)
        project.dir.mkdir()
        check_spread(project.run(HOSTS + spread_suite(project)), "a", "b")
        assert cluster.leftovers() == {}
    finally:
        cluster.close()


@pytest.fixture(scope="module")
def slurm():
    with running_cluster() as cluster:
        yield cluster


SALLOC = ("salloc", "--quiet", "--nodes=2", "--ntasks-per-node=4")


def test_in_an_allocation(slurm, project):
    slurm.enter(without_ssh(project))
    own = "  own: {over: [mpi], launch: self, command: mpirun -n 2 printenv MPI_LOCALNRANKS}\n"
    run = project.run(spread_suite(project) + own, prefix=SALLOC)
    check_spread(run, "n1", "n2")
    assert [run.output(cell) for cell in run.select("own")] == ["2\n2\n"] * 2
    for cell in run.select("broadcast", placement="none"):
        assert "srun " in cell["command"]
    assert not (project.dir / "ssh-ran").exists()


def test_without_steps_the_launchers_stay_on_this_node(slurm, project):
    slurm.enter(without_ssh(project))
    suite = f"""
        slurm: {{steps: false}}
        axes: {{mpi: {vendors()}, ranks: [3]}}
        cases:
          ours: {{command: printenv MPI_LOCALNRANKS}}
          own: {{launch: self, command: mpirun -n 3 printenv MPI_LOCALNRANKS}}
    """
    run = project.run(suite, prefix=SALLOC)
    for cell in run.cells:
        assert cell["verdict"] == "pass", cell["message"]
        assert set(run.output(cell).split()) == {"3"}
    assert not (project.dir / "ssh-ran").exists()
