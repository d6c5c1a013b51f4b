# shellcheck shell=sh
# The Debian and Ubuntu packages that ./dev needs, by purpose.

packages_for() {
    case $1 in
    run)
        echo gcc libc6-dev meson ninja-build pkg-config libglib2.0-dev libyaml-dev libjansson-dev \
            libxml2-dev libhwloc-dev libdw-dev libelf-dev ocl-icd-opencl-dev pocl-opencl-icd \
            zlib1g-dev openmpi-bin libopenmpi-dev mpich libmpich-dev
        ;;
    test)
        echo check python3-pytest python3-junitparser libxml2-utils g++ gfortran binutils git \
            automake valgrind strace iproute2 hwloc-nox cmake gdb environment-modules libgtest-dev bats \
            cmark-gfm python3-yaml python3-markdown-it libfaketime locales groff-base zsh python3-jsonschema
        ;;
    full)
        echo python3-mpi4py python3-pytest-mpi python3-torch oclgrind mesa-opencl-icd patchelf \
            gromacs lammps hpcc chromium chromium-driver python3-selenium slurmctld slurmd \
            slurm-client slurmdbd mariadb-server-core munge nftables podman runc dropbear-bin openssh-client bindfs dpkg-dev \
            libamdhip64-dev libhsa-runtime-dev clang default-jre-headless groovy
        ;;
    lint) echo clang-format clang-tidy shellcheck python3-venv git ;;
    bench) echo python3 lammps gromacs cmake strace ;;
    fuzz) echo clang libclang-rt-dev ;;
    deb) echo dpkg-dev ;;
    bundle) echo patchelf binutils ;;
    esac
}

has_apt() {
    command -v dpkg-query >/dev/null && command -v apt-get >/dev/null
}

# Those of the given packages that are installed, one a line.
installed_among() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null | sed -n 's/^installed //p'
}

# shellcheck disable=SC2046 # lists of package names
packages_present() {
    if has_apt; then
        installed_among $(packages_for run) $(packages_for test)
    fi
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        env DEBIAN_FRONTEND=noninteractive "$@"
    else
        sudo env DEBIAN_FRONTEND=noninteractive "$@"
    fi
}

# packages_install PURPOSE...
# shellcheck disable=SC2086 # lists of package names
packages_install() {
    wanted=$(for purpose in "$@"; do packages_for "$purpose"; done | tr '\n' ' ')
    if ! has_apt; then
        echo "dev: this is not Debian or Ubuntu, so nothing is installed for you. You need your" >&2
        echo "distribution's equivalents of: $wanted" >&2
        command -v meson >/dev/null
        return
    fi
    present=$(installed_among $wanted)
    missing=
    for package in $wanted; do
        printf '%s\n' "$present" | grep -qxF "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if [ "$(id -u)" -ne 0 ] && ! command -v sudo >/dev/null; then
        echo "dev: there is no sudo here. As root, run: apt-get install$missing" >&2
        return 1
    fi
    echo "dev: installing with apt-get:$missing" >&2
    as_root apt-get -qq update </dev/null >&2 || echo "dev: going on with the package lists as they are" >&2
    quietly as_root apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing </dev/null
}
