# Spack is not there for mypy to read.
# mypy: ignore-errors
from pathlib import Path

from spack.package import *


class Rankgrid(MesonPackage):
    """A test harness for GPU and MPI software. It runs tests over a matrix of MPI stacks, GPU
    drivers, rank counts and transports, and says which rank failed, on which line, under which
    conditions."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("opencl", default=True, description="Find OpenCL drivers and their devices")

    depends_on("c", type="build")
    depends_on("meson@0.58:", type="build")
    depends_on("python@3.6:", type="build")
    # Only the headers are used, but Meson finds them through the loader's OpenCL.pc.
    depends_on("opencl-c-headers", when="+opencl")
    depends_on("opencl-icd-loader@2023.04.17:", type="build", when="+opencl")

    # No MPI: rankgrid tests those that the user has.
    depends_on("elfutils@0.170:")
    depends_on("glib@2.56:")
    depends_on("hwloc@2:")
    depends_on("jansson@2.11:")
    depends_on("libxml2")
    depends_on("libyaml")
    depends_on("zlib-api")

    build_targets = ["product"]

    def meson_args(self):
        opencl = "enabled" if self.spec.satisfies("+opencl") else "disabled"
        return [f"-Dopencl={opencl}", "-Dnvcc=disabled", "-Dtests=disabled"]

    def install(self, spec, prefix):
        # `ninja install` would first build the benchmarks and fuzzers too.
        meson("install", "-C", self.build_directory, "--no-rebuild")
