#!/bin/sh
# Makes the conda-forge prefixes that the full tests and cases/matrix.yaml use.
set -eu

# NAME, then its packages.
catalogue='
openmpi-4.0.2  openmpi=4.0.2
openmpi-4.0.3  openmpi=4.0.3
openmpi-5      openmpi=5.0.11
mpich-3.3      mpich=3.3.2
mpich-5.0.1    mpich=5.0.1
mpich-5.0.2    mpich=5.0.2
intel-mpi      impi_rt=2021.17
mvapich        mvapich=4.1
pocl-5         pocl-cpu=5.0
pocl-6         pocl-cpu=6.0
pocl-7         pocl-cpu=7.1
intel-opencl   intel-opencl-rt=2026.2.0
cuda-12.0      cuda-nvcc-impl=12.0
cuda-13.0      cuda-nvcc-impl=13.0
cuda-sanitizer cuda-sanitizer-api=13.2 cuda-compat-impl=595
nvml-headers   cuda-nvml-dev=12.9
python-3.14    python=3.14
lmod           lmod=8.7
apptainer      apptainer=1.4
glibc-2.28     sysroot_linux-64=2.28
ci-validators  actionlint=1.7 check-jsonschema=0.35
rattler-build  rattler-build=0.63
'

root=${RANKGRID_STACKS:-$HOME/.cache/rankgrid-stacks}

names() {
    echo "$catalogue" | awk 'NF { print $1 }'
}

packages_of() {
    echo "$catalogue" | awk -v name="$1" 'NF && $1 == name { $1 = ""; print substr($0, 2) }'
}

usage() {
    echo "usage: tools/stacks.sh [NAME...]"
    echo "Makes each named stack, or all, in \$RANKGRID_STACKS/NAME (now $root/NAME). The names:"
    names | xargs | fold -s -w 96 | sed 's/^/    /'
}

find_installer() {
    for program in micromamba mamba conda; do
        command -v "$program" && return
    done
    echo "stacks.sh: needs micromamba, mamba or conda on the PATH; see https://conda-forge.org/download/" >&2
    return 1
}

# The stamp is written last, so a prefix whose making was cut short is made again.
is_made() {
    [ "$(cat "$root/$1/.rankgrid-stack" 2>/dev/null)" = "$(packages_of "$1")" ]
}

make_stack() {
    installer=$(find_installer)
    packages=$(packages_of "$1")
    echo "stacks.sh: making $root/$1 ($packages)" >&2
    rm -rf "${root:?}/$1"
    # shellcheck disable=SC2086 # a list of packages
    if ! output=$("$installer" create --yes --quiet --prefix "$root/$1" \
        --override-channels --channel conda-forge $packages 2>&1 9>&-); then
        printf '%s\nstacks.sh: could not make %s\n' "$output" "$1" >&2
        return 1
    fi
    echo "$packages" >"$root/$1/.rankgrid-stack"
}

case ${1:-} in
-h | --help)
    usage
    exit
    ;;
'')
    # shellcheck disable=SC2046 # names hold no blanks
    set -- $(names)
    ;;
esac
for name in "$@"; do
    if [ -z "$(packages_of "$name")" ]; then
        echo "stacks.sh: there is no stack '$name'" >&2
        usage >&2
        exit 2
    fi
done

mkdir -p -- "$root"
root=$(CDPATH='' cd -- "$root" && pwd)
for name in "$@"; do
    is_made "$name" || (
        flock 9
        is_made "$name" || make_stack "$name"
    ) 9>"$root/.$name.lock"
done
