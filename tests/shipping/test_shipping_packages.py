"""The Debian package and the source archive, away from the checkout, as an ordinary user."""

import shutil
import subprocess
import tarfile

import pytest
from stacks import BUILD_DIR, SOURCE_DIR, need, need_programs

pytestmark = pytest.mark.full
SOME_CELLS = 'case in ["nonbonded", "collectives"] and mpi == "mpich" and transport == "shm"'


@pytest.fixture(scope="module")
def user(project_of, both_mpis):
    """One project, so that the reference programs' sources, which are the same, are built once."""
    return project_of("ordinary")


def run_reference(user, executable):
    user.rankgrid = executable
    run = user.run(None, "--reference", "--only", SOME_CELLS)
    assert (run.status, run.results["totals"]["pass"]) == (0, len(run.cells))
    assert {cell["case"] for cell in run.cells} == {"nonbonded", "collectives"}


def test_the_debian_package(user, tmp_path):
    need_programs("dpkg-deb", "dpkg-shlibdeps", "apt-get")
    made = subprocess.check_output(["sh", SOURCE_DIR / "packaging/deb.sh", BUILD_DIR, tmp_path])
    package = made.decode().strip()
    subprocess.run(
        ["apt-get", "--simulate", "--no-install-recommends", "install", package], check=True
    )
    assert b"libglib2.0" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"])
    subprocess.run(["dpkg-deb", "--extract", package, user.dir / "root"], check=True)
    run_reference(user, user.dir / "root/usr/bin/rankgrid")


def test_the_source_archive_of_a_clone(user, tmp_path):
    need((SOURCE_DIR / ".git").exists(), "a git checkout")

    def run(*words, cwd):
        subprocess.run(words, cwd=tmp_path / cwd, check=True)

    run("git", "-c", "safe.directory=*", "clone", "--quiet", SOURCE_DIR.as_uri(), "clone", cwd=".")
    quickly = ("-Dbuildtype=plain", "-Dtests=disabled", "-Dnvcc=disabled")
    # Meson warns of what is newer than the oldest Meson that the project names.
    run("meson", "setup", "build", *quickly, "--fatal-meson-warnings", cwd="clone")
    run("meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar", cwd="clone")
    (archive,) = (tmp_path / "clone/build/meson-dist").glob("*.tar.gz")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=tmp_path / "clone", text=True)
    with tarfile.open(archive) as opened:
        packed = {each.name.partition("/")[2] for each in opened if not each.isdir()}
    assert packed == set(tracked.split("\0")[:-1])

    (tmp_path / "source").mkdir()
    run("tar", "--strip-components=1", "-xf", archive, cwd="source")
    run("meson", "setup", "build", *quickly, f"--prefix={user.dir / 'prefix'}", cwd="source")
    run("ninja", "-C", "build", "--quiet", "product", cwd="source")
    run("meson", "install", "-C", "build", "--no-rebuild", "--quiet", cwd="source")
    # Making a package must leave alone the list that `ninja uninstall` reads.
    log = tmp_path / "source/build/meson-logs/install-log.txt"
    listed = log.read_text()
    run("sh", "packaging/stage.sh", "build", "staged", cwd="source")
    assert log.read_text() == listed
    for folder in ("clone", "source"):
        shutil.rmtree(tmp_path / folder)
    run_reference(user, user.dir / "prefix/bin/rankgrid")
