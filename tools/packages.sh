# shellcheck shell=sh
# The Debian and Ubuntu packages that ./dev needs, by purpose. Where it cannot install them, it turns
# to tools/packages-conda.sh.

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
            slurm-client slurmdbd mariadb-server-core munge nftables podman runc dropbear-bin \
            openssh-client bindfs dpkg-dev libamdhip64-dev libhsa-runtime-dev clang \
            default-jre-headless groovy rpm rpmlint debugedit
        ;;
    lint) echo clang-format clang-tidy shellcheck python3-venv git ;;
    bench) echo python3 lammps gromacs cmake strace ;;
    fuzz) echo clang libclang-rt-dev ;;
    deb) echo dpkg-dev ;;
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
    if uses_conda; then
        conda_present
    elif has_apt; then
        installed_among $(packages_for run) $(packages_for test)
    fi
}

# Most machines have a sudo that most of their users may not use. Asking without a password tells
# on nobody.
may_be_root() {
    [ "$(id -u)" -ne 0 ] || return 0
    command -v sudo >/dev/null || return 1
    id -Gn 2>/dev/null | grep -qE '(^| )(sudo|admin|wheel)( |$)' || sudo -n true 2>/dev/null
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        env DEBIAN_FRONTEND=noninteractive "$@"
    else
        sudo env DEBIAN_FRONTEND=noninteractive "$@"
    fi
}

# missing_for PURPOSE...: Debian's packages, each after a blank. Without apt, all of them.
# shellcheck disable=SC2086 # lists of package names
missing_for() {
    wanted=$(for purpose in "$@"; do packages_for "$purpose"; done)
    present=$(installed_among $wanted)
    for package in $wanted; do
        printf '%s\n' "$present" | grep -qxF "$package" || printf ' %s' "$package"
    done
}

apt_install() {
    echo "dev: installing with apt-get: $*" >&2
    as_root apt-get -qq update </dev/null >&2 || echo "dev: going on with the package lists as they are" >&2
    quietly as_root apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" </dev/null
}

has_libraries() {
    command -v meson >/dev/null && pkg-config --exists glib-2.0 jansson yaml-0.1 libxml-2.0 zlib hwloc libdw 2>/dev/null
}

# packages_install PURPOSE...: may set PATH and the variable `build`.
# shellcheck disable=SC2086 # lists of package names
packages_install() {
    missing=$(missing_for "$@")
    [ -n "$missing" ] || return 0
    if has_apt && may_be_root; then
        apt_install $missing
        return
    fi
    case $* in
    run | 'run test') from_conda=true ;;
    *) from_conda=false ;;
    esac
    if $from_conda && conda_is_at_hand; then
        conda_install "$@"
        return
    fi
    if has_apt; then
        echo "dev: packages are missing, and you are not root. Root can run: apt-get install$missing" >&2
    else
        echo "dev: there is no apt here. On Debian, this command would need:$missing" >&2
        if has_libraries; then
            echo "dev: going on with what is installed" >&2
            return
        fi
    fi
    if $from_conda; then
        echo "dev: without root, they can all come from conda-forge instead." >&2
        conda_say_how_to_get >&2
    fi
    return 1
}
