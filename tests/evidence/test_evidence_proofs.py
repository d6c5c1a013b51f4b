"""Cells that ran as labelled, and ones that silently did not."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from evidence_rig import (
    behind_script,
    build,
    build_mpi,
    each_mpi,
    functions,
    observe,
    observe_mpi,
)
from stacks import MPI_STACKS, Mpi, need, need_ucx_builds

FULL = pytest.mark.full
OPEN_MPI, MPICH = MPI_STACKS
POCL = Path("/etc/OpenCL/vendors/pocl.icd")

BTL_SHM = {"OMPI_MCA_btl": "self,vader"}
BTL_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
UCX_SHM = {"UCX_TLS": "sm,self"}
UCX_TCP = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}
PML_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
MTL_OFI = {
    "OMPI_MCA_pml": "cm",
    "OMPI_MCA_mtl": "ofi",
    "OMPI_MCA_mtl_ofi_provider_include": "tcp",
    "FI_TCP_IFACE": "lo",
}


@pytest.mark.parametrize(
    ("mpi", "env", "mode", "label", "status"),
    [
        (OPEN_MPI, BTL_SHM, "own-sockets", "shm", "proven"),
        (OPEN_MPI, BTL_TCP, "barrier", "tcp", "proven"),
        (OPEN_MPI, BTL_TCP, "barrier", "shm", "refuted"),
        (OPEN_MPI, {"OMPI_MCA_btll": "self,tcp"}, "barrier", "tcp", "refuted"),
        (MPICH, UCX_SHM, "own-sockets", "shm", "proven"),
        (MPICH, UCX_TCP, "barrier", "tcp", "proven"),
        (MPICH, UCX_TCP, "broadcast", "shm", "refuted"),
        (MPICH, {"MPIR_CVAR_NOLOCAL": "1"}, "barrier", "tcp", "refuted"),
        (MPICH, {"MPIR_CVAR_CH4_NETMOD": "ofi"}, "barrier", "ofi", "refuted"),
        (MPICH, {}, "barrier", "ucx", "proven"),
        (MPICH, {"UCX_TLS": "rc,sm,self"}, "barrier", "openib", "refuted"),
        *(
            pytest.param(OPEN_MPI, *row, marks=FULL)
            for row in [
                ({"OMPI_MCA_btl": "self,openib,vader"}, "barrier", "openib", "refuted"),
                (BTL_SHM, "own-sockets", "tcp", "refuted"),
                (BTL_SHM, "barrier", "ucx", "refuted"),
                (BTL_TCP, "barrier", "ofi", "refuted"),
                (PML_UCX | UCX_SHM, "barrier", "ucx", "proven"),
                (PML_UCX | UCX_SHM | BTL_TCP, "barrier", "tcp", "refuted"),
                (PML_UCX | UCX_TCP | BTL_SHM, "broadcast", "shm", "refuted"),
                (MTL_OFI, "broadcast", "ofi", "proven"),
                (MTL_OFI, "broadcast", "shm", "refuted"),
            ]
        ),
    ],
)
def test_transport(
    tmp_path: Path, mpi: Mpi, env: dict[str, str], mode: str, label: str, status: str
) -> None:
    if mpi is MPICH:
        need_ucx_builds()
    cell = observe_mpi(tmp_path, mpi, [build_mpi(mpi), mode], claims={"transport": label}, env=env)
    assert (cell.status(0), cell.status(1)) == (0, 0)
    assert cell["proofs"] == {"world": "proven", "library": "proven", "transport": status}
    assert ("mismatch" in cell.result) == (status == "refuted")
    if status == "proven":
        assert cell.output(0) == cell.output(1) == cell.output(-1) == ""


@each_mpi
def test_the_other_stacks_program(tmp_path: Path, mpi: Mpi) -> None:
    other = MPICH if mpi is OPEN_MPI else OPEN_MPI
    cell = observe_mpi(tmp_path, mpi, behind_script(build_mpi(other), "barrier"))
    assert cell["proofs"] == {"world": "refuted", "library": "refuted"}
    assert "asked for 2 ranks, but MPI_COMM_WORLD had size 1" in cell["mismatch"]
    assert ("loaded MPICH" if other is MPICH else "loaded Open MPI") in cell["mismatch"]


def test_a_program_without_mpi_is_unchecked(tmp_path: Path) -> None:
    cell = observe_mpi(tmp_path, MPICH, ["true"], claims={"transport": "tcp"})
    assert set(cell["proofs"].values()) == {"unchecked"}


def test_one_rank_has_no_transport(tmp_path: Path) -> None:
    cell = observe_mpi(tmp_path, MPICH, [build_mpi(MPICH), "broadcast"], 1, {"transport": "tcp"})
    assert cell["proofs"] == {"world": "proven", "library": "proven", "transport": "unchecked"}


def test_library_reached_through_dlsym(tmp_path: Path) -> None:
    code = "import ctypes; m = ctypes.CDLL('libmpich.so.12'); m.MPI_Init(0, 0); m.MPI_Finalize()"
    cell = observe_mpi(tmp_path, MPICH, [sys.executable, "-c", code], claims={"mpi_version": "1.0"})
    assert cell["proofs"] == {"world": "unchecked", "library": "refuted"}


def test_dlsym_finds_a_wrapper_only_if_a_library_has_that_function(tmp_path: Path) -> None:
    """Open MPI 4 has no sessions."""
    code = """if True:
        import ctypes
        def show():
            names = ["MPI_Init", "PMPI_Send", "MPI_Session_init", "ucp_ep_create", "clFinish"]
            print(*[name for name in names if hasattr(ctypes.CDLL(None), name)], "found")
        show()
        mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
        show()
        ctypes.CDLL(None).MPI_Init(0, 0)
        ctypes.CDLL(None).MPI_Finalize()
        """
    alone = subprocess.check_output([sys.executable, "-c", code.split("ctypes.CDLL(None).M")[0]])
    cell = observe_mpi(tmp_path, OPEN_MPI, [sys.executable, "-c", code])
    assert cell.output() == alone.decode()
    assert cell.output().startswith("found\nMPI_Init PMPI_Send")
    assert cell["proofs"]["world"] == "proven"


@FULL
def test_mpi4py(tmp_path: Path) -> None:
    need(subprocess.run([sys.executable, "-c", "import mpi4py"]).returncode == 0, "mpi4py")
    command = [sys.executable, "-c", "from mpi4py import MPI; MPI.COMM_WORLD.bcast('x' * 9999)"]
    cell = observe_mpi(tmp_path, OPEN_MPI, command, claims={"transport": "tcp"}, env=BTL_TCP)
    assert cell.status() == 0
    assert set(cell["proofs"].values()) == {"proven"}


def test_bytes_that_await_their_acknowledgement_count_as_sent(tmp_path: Path) -> None:
    """A job that ends on a large message would otherwise refute `tcp`."""
    code = """if True:
        import ctypes, socket
        ctypes.CDLL("libmpich.so.12", ctypes.RTLD_GLOBAL)
        ctypes.CDLL(None).MPI_Init(0, 0)
        never_reads = socket.create_server(("127.0.0.1", 0))
        sender = socket.create_connection(never_reads.getsockname())
        print(sender.send(bytes(1 << 25), socket.MSG_DONTWAIT))
        ctypes.CDLL(None).MPI_Finalize()
        """
    cell = observe_mpi(tmp_path, MPICH, [sys.executable, "-c", code])
    (notes,) = (cell.folder / "scratch").glob("rankgrid-notes.*")
    counted = re.findall(r'"tcp_sent_bytes": ?(\d+)', notes.read_text())
    assert sum(map(int, counted)) >= int(cell.output(0)) + int(cell.output(1))


def test_binding(tmp_path: Path) -> None:
    cpu = min(os.sched_getaffinity(0))
    command = ["taskset", "-c", str(cpu), build_mpi(MPICH), "barrier"]
    for claimed, status in ((f"{cpu}-{cpu + 1}", "proven"), (f"{cpu + 1}", "refuted")):
        cell = observe_mpi(tmp_path, MPICH, command, claims={"cpus": claimed})
        assert cell["proofs"]["binding"] == status
        assert cell["ranks"][1]["cpus"] == str(cpu)


def opencl(mode: str) -> list[str]:
    need(POCL.exists(), "PoCL")
    return ["env", f"OCL_ICD_VENDORS={POCL}", build("opencl_faults.c", "-lOpenCL"), mode]


def test_opencl_driver(tmp_path: Path) -> None:
    command = opencl("ok")
    claims = {"opencl_driver": POCL.read_text().strip()}
    assert observe(tmp_path, command, claims=claims)["proofs"] == {"device": "proven"}
    other = observe(tmp_path, command, claims={"opencl_driver": "libnvidia-opencl.so.1"})
    assert "libpocl" in other["mismatch"]
    command[1] = f"OCL_ICD_VENDORS={tmp_path}"
    hidden = observe(tmp_path, command, claims=claims)
    assert hidden.status() == 0
    assert hidden["mismatch"].endswith("clGetPlatformIDs returned CL_PLATFORM_NOT_FOUND_KHR")


def test_mpis_own_search_for_gpus_refutes_nothing(tmp_path: Path) -> None:
    claims = {"opencl_driver": "libpocl.so.2"}
    cell = observe_mpi(tmp_path, MPICH, [build_mpi(MPICH), "barrier"], claims=claims)
    assert cell["proofs"]["device"] == "unchecked"


def test_opencl_error_by_name(tmp_path: Path) -> None:
    message = observe(tmp_path, opencl("empty-buffer"))["message"]
    assert message == "the program failed after clCreateBuffer returned CL_INVALID_BUFFER_SIZE"


def test_crash_in_the_drivers_thread(tmp_path: Path) -> None:
    cell = observe(tmp_path, opencl("driver-crash"))
    assert "libpocl" in cell["message"]
    assert any("read_to_nowhere" in functions(thread) for thread in cell["failure"]["threads"])


@FULL
def test_hang_in_the_driver(tmp_path: Path) -> None:
    cell = observe(tmp_path, opencl("hang"), sample_after="ready")
    assert cell["hang"]["cause"] == "hang"
    assert cell["hang"]["groups"][0]["place"] == "in clWaitForEvents from wait_for_event"
