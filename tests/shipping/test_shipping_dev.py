"""What ./dev does where it cannot use apt. The installer is a stub; the real one takes minutes."""

import shutil
import subprocess

import pytest
from stacks import SOURCE_DIR

TOOLS = ["cat", "dirname", "flock", "grep", "mkdir", "rm", "sed", "uname"]


@pytest.fixture
def dev(tmp_path):
    """Runs ./dev as an ordinary user, with a few tools and these stubs on the PATH."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for tool in TOOLS:
        (programs / tool).symlink_to(shutil.which(tool))

    def run(action, stubs, **settings):
        for name, text in ({"id": "echo 1000"} | stubs).items():
            (programs / name).write_text(f"#!/bin/sh\n{text}\n")
            (programs / name).chmod(0o755)
        env = {"PATH": programs, "HOME": tmp_path} | settings
        done = subprocess.run([SOURCE_DIR / "dev", action], env=env, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stderr

    return run


APT_WITHOUT_ROOT = {"apt-get": "echo apt-get ran >&2", "dpkg-query": "", "sudo": "exit 1"}
FAILING = 'echo "asked to $*"; exit 1'


@pytest.mark.parametrize("action", ["run", "test", "bundle"])
def test_it_says_how_to_get_micromamba(dev, action):
    assert "curl -fL -o ~/.local/bin/micromamba https://" in dev(action, {})


def test_it_says_what_root_could_install(dev):
    said = dev("run", APT_WITHOUT_ROOT)
    assert "Root can run: apt-get install gcc" in said and "bin/micromamba" in said


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_it_asks_conda_forge_alone_and_shows_a_failure(dev, tmp_path, installer):
    said = dev("run", APT_WITHOUT_ROOT | {installer: FAILING})
    prefix = tmp_path / ".cache/rankgrid-stacks/dev-build"
    assert (
        f"asked to create --yes --prefix {prefix} --override-channels --channel conda-forge "
        in said
    )
    assert "apt-get ran" not in said and not prefix.exists()


def test_it_finds_a_conda_that_is_a_shell_function(dev, tmp_path):
    assert "asked to create" in dev("run", {"hidden": FAILING}, CONDA_EXE=tmp_path / "bin/hidden")
