"""The recipes for rpm, conda and Spack, as far as they can be checked without compiling."""

import ast
import json
import re
import subprocess

import pytest
from stacks import BUILD_DIR, SOURCE_DIR, conda_stack, need_programs

pytestmark = pytest.mark.full
SPEC = SOURCE_DIR / "packaging/rpm/rankgrid.spec"
CONDA = SOURCE_DIR / "packaging/conda/recipe.yaml"
SPACK = SOURCE_DIR / "packaging/spack/packages/rankgrid/package.py"

# By pkg-config's name: the package of conda-forge, and that of Spack.
LIBRARIES = {
    "OpenCL": ("ocl-icd", "opencl-icd-loader"),
    "glib-2.0": ("glib", "glib"),
    "hwloc": ("libhwloc", "hwloc"),
    "jansson": ("jansson", "jansson"),
    "libdw": ("elfutils", "elfutils"),
    "libelf": ("elfutils", "elfutils"),
    "libxml-2.0": ("libxml2-devel", "libxml2"),
    "yaml-0.1": ("yaml", "libyaml"),
    "zlib": ("zlib", "zlib-api"),
}
NOT_IN_THE_PRODUCT = {"check", "cuda"}


def output(*words, **options):
    return subprocess.check_output(words, text=True, **options)


def build_info(name):
    return json.loads((BUILD_DIR / f"meson-info/intro-{name}.json").read_text())


@pytest.fixture(scope="module")
def libraries():
    """Those that the build asks for, by pkg-config's name."""
    scanned = output("meson", "introspect", "--scan-dependencies", SOURCE_DIR / "meson.build")
    return {each["name"] for each in json.loads(scanned) if each["required"]} - NOT_IN_THE_PRODUCT


@pytest.mark.parametrize("recipe", [SPEC, CONDA, SPACK], ids=lambda path: path.name)
def test_a_recipe_gives_only_options_that_the_build_has(recipe):
    given = set(re.findall(r"-D(\w+)=", recipe.read_text()))
    assert {"tests"} <= given <= {option["name"] for option in build_info("buildoptions")}


def test_the_rpm_spec(libraries):
    need_programs("rpmspec", "rpmlint")
    subprocess.run(["rpmlint", SPEC], check=True)
    required = output("rpmspec", "--query", "--buildrequires", SPEC)
    assert set(re.findall(r"pkgconfig\((.*)\)", required)) == libraries


def test_an_rpm_of_this_build(tmp_path):
    """Runs the spec from %install on. Its %check runs packaging/check.yaml."""
    need_programs("rpmbuild")
    (tmp_path / "packaging").symlink_to(SOURCE_DIR / "packaging")
    # With logs of its own, so that the list which `ninja uninstall` reads stays as it is.
    (tmp_path / "build/meson-logs").mkdir(parents=True)
    for entry in BUILD_DIR.iterdir():
        if entry.name != "meson-logs":
            (tmp_path / "build" / entry.name).symlink_to(entry)
    (prefix,) = (each["value"] for each in build_info("buildoptions") if each["name"] == "prefix")
    macros = {
        "_topdir": tmp_path / "top",
        "_prefix": prefix,
        "_datadir": f"{prefix}/share",
        "_mandir": f"{prefix}/share/man",
        "_tmppath": tmp_path,
        "_binary_payload": "w0.ufdio",
    }
    rpmbuild = ["rpmbuild", "--nodeps", "--build-in-place", "--short-circuit", SPEC]
    rpmbuild += [f"--define={name} {value}" for name, value in macros.items()]
    for stage in ("-bi", "-bb"):
        subprocess.run([*rpmbuild, stage], cwd=tmp_path, check=True)

    (package,) = (tmp_path / "top/RPMS").glob("*/*.rpm")
    query = ["rpm", "--dbpath", tmp_path / "db", "--query", "--package", package]
    assert output(*query, "--queryformat", "%{version}") == build_info("projectinfo")["version"]
    assert ".so" not in output(*query, "--provides")
    assert not re.search(r"mpi|OpenCL|python", output(*query, "--requires"))


def test_the_conda_recipe(libraries, tmp_path):
    rattler_build = conda_stack("rattler-build") / "bin/rattler-build"
    command = [rattler_build, "build", "--render-only", "--recipe", CONDA, "--output-dir", tmp_path]
    (rendered,) = json.loads(output(*command))
    recipe = rendered["recipe"]
    assert recipe["package"]["version"] == build_info("projectinfo")["version"]
    assert {LIBRARIES[name][0] for name in libraries} <= set(recipe["requirements"]["host"])
    assert (CONDA.parent / recipe["source"][0]["path"]).resolve() == SOURCE_DIR


def test_the_spack_package_names_each_library(libraries):
    """Spack is not among the tests' tools, so this only reads the file."""
    named = {
        node.args[0].value.partition("@")[0]
        for node in ast.walk(ast.parse(SPACK.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "depends_on"
    }
    assert {LIBRARIES[name][1] for name in libraries} <= named
