"""The relocatable archive, on a bare machine and beside a site's own MPI.

`./dev bundle --check` names the real archive, which then runs on glibc 2.28. That takes a second
build, so otherwise this build is packed, and runs on this machine's glibc.
"""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from gpu_rig import DOUBLES
from harness import RANKGRID, Run
from stacks import BUILD_DIR, SOURCE_DIR, STACKS_DIR, conda_stack, need, need_programs

pytest_plugins = ["gpu_rig"]
pytestmark = pytest.mark.full

REAL_ARCHIVE = os.environ.get("RANKGRID_BUNDLE_ARCHIVE")
TOOLS = ["sh", "cat", "dirname", "echo", "ln", "readlink", "sleep", "sort", "tr", "true"]
GLIBC_PARTS = [
    *("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"),
    *("libresolv.so.2", "librt.so.1", "libutil.so.1"),
]
SITE_SUITE = """
rankgrid: 1
axes: {mpi: auto, ranks: [3]}
builds:
  app:
    over: [mpi]
    command: ${mpi.compiler} -g ${suite.dir}/halo.c -o ${build.dir}/halo
cases:
  forces: {build: app, command: "${build.dir}/halo forces"}
  exchange: {build: app, command: "${build.dir}/halo exchange"}
  surroundings: {command: [sh, -c, "env; cat /proc/self/maps"]}
"""


def old_sysroot():
    (sysroot,) = conda_stack("dev-build" if REAL_ARCHIVE else "glibc-2.28").glob("*/sysroot")
    return sysroot


def add_own_system(root):
    libraries = set()
    for tool in TOOLS:
        shutil.copy(shutil.which(tool), root / "bin")
        linked = subprocess.check_output(["ldd", shutil.which(tool)], text=True)
        libraries.update(map(Path, re.findall(r"(/\S+) \(0x", linked)))
    (libc,) = (library for library in libraries if library.name == "libc.so.6")
    for library in libraries | {libc.parent / name for name in GLIBC_PARTS}:
        copy = root / library.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def add_old_system(root):
    (root / "lib64").mkdir()
    for library in (old_sysroot() / "lib64").glob("*.so*"):
        if library.name in GLIBC_PARTS or library.name.startswith(("ld-linux", "libnss_files.so.")):
            shutil.copy(library, root / "lib64")
    for tool in TOOLS:
        program = conda_stack("dev-shell") / "bin" / ("bash" if tool == "sh" else tool)
        (root / "bin" / tool).symlink_to(program)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A shell, a few of its tools, the C library, and the bundle as /moved."""
    need_programs("patchelf", "ip", "unshare")
    need((DOUBLES / "libnvidia-opencl.so.1").exists(), "OpenCL support")
    if subprocess.run(["unshare", "-rmn", "true"]).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    root = tmp_path_factory.mktemp("root")
    if not REAL_ARCHIVE:
        script, glibc = SOURCE_DIR / "tools/bundle.sh", platform.libc_ver()[1]
        subprocess.run(["sh", script, BUILD_DIR, conda_stack("dev-mpich"), glibc, root], check=True)
    archive = Path(REAL_ARCHIVE or root / "rankgrid-bundle.tar.gz")
    assert archive.stat().st_size < 60 << 20
    for folder in ("bin", "dev", "proc", "sys", "tmp"):
        (root / folder).mkdir()
    (add_old_system if REAL_ARCHIVE else add_own_system)(root)
    subprocess.run(["tar", "-C", root, "-xf", archive], check=True)
    (root / "rankgrid-bundle").rename(root / "moved")
    shutil.copytree(DOUBLES, root / "doubles", ignore=shutil.ignore_patterns("*.p"))
    return root


def run_in_root(root, out, *command, stacks=(), **settings):
    """As an ordinary user, in namespaces of its own, with no network but the loopback."""
    enter = """
        ip link set lo up && echo "$MOUNTS" | while read -r folder; do
            mkdir -p "$0$folder" && mount --rbind "$folder" "$0$folder" || exit
        done &&
        exec env -i "$@"
    """
    stacks = [str(conda_stack(name)) for name in ["dev-shell", *stacks]] if REAL_ARCHIVE else []
    settings = [
        f"{name}={value}" for name, value in ({"PATH": "/bin", "HOME": "/tmp"} | settings).items()
    ]
    user = [shutil.which("unshare"), "--map-user=1000", "--map-group=1000", f"--root={root}"]
    inside = [*settings, *user, *command, "--out", f"/tmp/{out}"]
    done = subprocess.run(
        ["unshare", "-rmn", "sh", "-c", enter, root, *inside],
        env={
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "MOUNTS": "\n".join(["/dev", "/proc", "/sys", *stacks]),
        },
        capture_output=True,
        text=True,
        timeout=300,
    )
    return Run(root / "tmp" / out, done.returncode, done.stdout, done.stderr)


def run_at_old_site(root, **settings):
    """conda-forge's Open MPI and GCC stand for the site's."""
    stacks = ["dev-shell", "dev-openmpi", "dev-build"]
    path = ":".join(["/moved/bin", "/bin", *(str(STACKS_DIR / name / "bin") for name in stacks)])
    settings |= {"PATH": path, "OMPI_MCA_plm": "isolated"}
    command = ["rankgrid", "run", "/site/rankgrid.yaml"]
    return run_in_root(root, "site", *command, stacks=stacks[1:], **settings)


def run_here(root, **settings):
    out = root / "tmp/site"
    done = subprocess.run(
        ["rankgrid", "run", root / "site/rankgrid.yaml", "--out", out],
        env={"PATH": f"{root}/moved/bin:/usr/bin:/bin", "HOME": root / "tmp"} | settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return Run(out, done.returncode, done.stdout, done.stderr)


def symbols(*arguments):
    lines = subprocess.check_output(["nm", *arguments], text=True).splitlines()
    return [line.split()[-1] for line in lines if line and not line.endswith(":")]


def test_glibc_2_28_has_every_function_that_rankgrid_calls():
    sysroot = old_sysroot()
    offered = symbols("-D", "--defined-only", *(sysroot / "lib64" / part for part in GLIBC_PARTS))
    offered += symbols("-D", "--defined-only", *sysroot.glob("lib64/ld-linux*"))
    offered += symbols("--defined-only", "--quiet", sysroot / "usr/lib64/libc_nonshared.a")
    helpers = [path for path in BUILD_DIR.glob("helpers/*/*rankgrid-*") if path.is_file()]
    called = symbols("-D", "--undefined-only", "--quiet", RANKGRID, *helpers)
    # Newer headers send strtol and its like to these.
    from_glibc = {re.sub("^__isoc23_|@.*", "", name) for name in called if "@GLIBC_" in name}
    assert "fork" in from_glibc
    assert from_glibc - {name.partition("@")[0] for name in offered} == set()


def test_the_bundle_uses_the_sites_mpi_and_keeps_its_libraries_to_itself(root):
    site = root / "site"
    site.mkdir()
    shutil.copy(SOURCE_DIR / "docs/examples/halo.c", site)
    (site / "rankgrid.yaml").write_text(SITE_SUITE)
    # As a module might bring them, in versions that rankgrid cannot use.
    for name in ("libglib-2.0.so.0", "libyaml-0.so.2", "libdw.so.1"):
        (site / name).write_text("no library")
    modules = "/site" if REAL_ARCHIVE else str(site)
    run = (run_at_old_site if REAL_ARCHIVE else run_here)(root, LD_LIBRARY_PATH=modules)

    assert run.select("forces") and run.select("exchange")
    for cell in run.select("forces"):
        assert "rank 1 died of SIGSEGV in wait_for_event (halo.c:10)" in cell["message"]
        frames = cell["ranks"][1]["stack"]
        assert [frame["function"] for frame in frames[:3]] == [
            "wait_for_event",
            "copy_back",
            "main",
        ]
    for cell in run.select("exchange"):
        assert "rank 2 waits in MPI_Recv from rank 1, tag 7 (halo.c:22)" in cell["message"]
    seen = run.output(run.select("surroundings")[0])
    assert re.search(f"^LD_LIBRARY_PATH=.*{modules}$", seen, re.MULTILINE)
    assert "rankgrid-observer" in seen and "/moved/lib/" not in seen


def test_what_shares_a_process_with_a_driver_brings_no_library_that_it_may_want(root):
    def ask(option, name):
        return subprocess.check_output(["patchelf", option, root / "moved" / name], text=True)

    assert ask("--print-rpath", "libexec/rankgrid/librankgrid-observer.so").strip() == ""
    for name in ("kernels/nonbonded", "kernels/collectives", "libexec/rankgrid/rankgrid-probe"):
        assert not re.search("libstdc|libgcc", ask("--print-needed", name))
    shared_names = {path.name for path in (root / "moved/lib/rankgrid").iterdir()}
    shared_names = {name for name in shared_names if "-rankgrid.so" not in name}
    assert shared_names == {"libmpi.so.12", "libOpenCL.so.1"}


def test_the_bundle_looks_for_the_machines_own_opencl_drivers(root):
    loader = (root / "moved/lib/rankgrid/libOpenCL.so.1").read_bytes()
    folders = re.findall(rb"\0(/[^\0]*etc/OpenCL/vendors)\0", loader)
    assert {re.sub(b"/+", b"/", folder) for folder in folders} == {b"/etc/OpenCL/vendors"}


def test_the_bundle_runs_on_a_bare_machine_and_is_red_without_a_gpu(root):
    bundle = root / "moved"
    bare = run_in_root(root, "bare", "/moved/check-gpus")
    assert bare.status == 1
    assert not any(cell["verdict"] == "pass" for cell in bare.cells)

    # The doubles answer for discovery and leases, but compute nothing.
    doubled = run_in_root(
        root, "doubled", "/moved/check-gpus", LD_LIBRARY_PATH="/doubles", FAKE_NVIDIA_CUDA="99000"
    )
    assert doubled.status == 1
    cases = ["false-alarm", "false-alarm-opencl", "mask", "lease", "lease-opencl"]
    for case in cases + ["empty-mask"] * (bundle / "kernels/toolkit").exists():
        assert doubled.outcome(case) == ("pass", None)
    assert {cell["verdict"] for cell in doubled.select("forces-opencl")} == {"fail"}

    reference = run_in_root(
        root,
        "reference",
        *("/moved/rankgrid", "run", "--reference", "--site", "/moved/site.yaml"),
        *("--only", 'case in ["nonbonded", "collectives"] and ranks == 2'),
    )
    assert [cell["verdict"] for cell in reference.cells] == ["pass"] * 4
    assert {cell["proofs"]["world"] for cell in reference.cells} == {"proven"}
