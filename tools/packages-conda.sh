# shellcheck shell=sh
# What ./dev takes from conda-forge: the bundle's compiler, and all else where it has no apt or root.

# Set by ./dev and tools/conda.sh.
: "${root:?}" "${build:?}" "${conda_root:?}"
packages_source=system

# The packages of each prefix. What dev-build compiles runs on glibc 2.28, and every nvcc from 12.0 on
# takes its GCC. The two MPIs have the versions that the tests meet on Debian 12.
conda_packages_for() {
    case $1 in
    dev-build)
        echo gcc=12 gxx=12 gfortran=12 conda-gcc-specs "sysroot_linux-$(conda_architecture)=2.28" meson ninja \
            binutils pkg-config patchelf check glib yaml jansson libxml2-devel libhwloc elfutils \
            liblzma-devel zlib ocl-icd opencl-headers
        ;;
    dev-mpich) echo 'mpich=4.0.2=h*' ;;
    dev-openmpi) echo 'openmpi=4.1.4=h*' ;;
    dev-pocl) echo pocl-cpu=7.1 ;;
    dev-test)
        echo python=3.11 pytest junitparser pyyaml markdown-it-py jsonschema git make automake cmake \
            valgrind strace gdb zsh groff
        ;;
    dev-shell) echo bash coreutils ;;
    esac
}

uses_conda() {
    [ "$packages_source" = conda ]
}

conda_is_at_hand() {
    conda_installer >/dev/null || [ -d "$conda_root/dev-build" ]
}

conda_present() {
    for name in dev-build dev-mpich dev-test; do
        grep -sH . "$conda_root/$name/.rankgrid-stack" || true
    done
}

# conda_get NAME...: the packages must suit glibc 2.28 even where this machine's is newer.
conda_get() {
    for name in "$@"; do
        (
            export CONDA_OVERRIDE_GLIBC=2.28
            conda_make "$name" "$(conda_packages_for "$name")"
        )
    done
}

# Runs a command with the build's own tools. What the user's modules set would bring in libraries
# that were built for another glibc.
with_build_tools() {
    if uses_conda; then
        env -u CC -u CXX -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u CPATH -u C_INCLUDE_PATH \
            -u CPLUS_INCLUDE_PATH -u LIBRARY_PATH -u LD_LIBRARY_PATH -u LD_RUN_PATH -u PKG_CONFIG_PATH \
            -u PYTHONHOME -u PYTHONPATH PYTHONNOUSERSITE=1 MPICC="$conda_root/dev-mpich/bin/mpicc" \
            PATH="$conda_root/dev-test/bin:$conda_root/dev-build/bin:$PATH" "$@"
    else
        "$@"
    fi
}

use_conda_build_tools() {
    conda_get dev-build dev-mpich
    packages_source=conda
    build=$root/build/conda
}

# The tests call each MPI by Debian's names, which tell them apart.
add_debian_names() (
    cd "$conda_root/dev-$1/bin" || exit
    for program in mpirun mpiexec mpicc mpicxx mpifort mpif90; do
        [ -e "$program.$1" ] || ln -s "$program" "$program.$1"
        data=../share/openmpi/$program
        [ ! -e "$data-wrapper-data.txt" ] || ln -sf "$program-wrapper-data.txt" "$data.$1-wrapper-data.txt"
    done
)

use_conda_stacks() {
    conda_get dev-openmpi dev-pocl
    add_debian_names openmpi
    add_debian_names mpich
    PATH=$conda_root/dev-openmpi/bin:$conda_root/dev-mpich/bin:$conda_root/dev-build/bin:$PATH
    export OCL_ICD_VENDORS="$conda_root/dev-pocl/etc/OpenCL/vendors"
}

# The reference suite runs on the site's MPI if there is one, and then also with the site's compiler.
conda_install() {
    use_conda_build_tools
    case $* in
    run) command -v mpicc >/dev/null || use_conda_stacks ;;
    'run test')
        conda_get dev-test
        use_conda_stacks
        ;;
    esac
}
