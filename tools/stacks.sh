#!/bin/sh
# Makes the conda-forge prefixes that the full tests and cases/matrix.yaml use.
set -eu

# NAME, then its packages.
catalogue='
openmpi-4.0.2  openmpi=4.0.2
openmpi-4.0.3  openmpi=4.0.3
openmpi-5      openmpi=5.0.11
mpich-3.3      mpich=3.3.2
dev-mpich      mpich=4.0.2=h*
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

# shellcheck source=tools/conda.sh
. "$(dirname -- "$0")/conda.sh"

names() {
    echo "$catalogue" | awk 'NF { print $1 }'
}

packages_of() {
    echo "$catalogue" | awk -v name="$1" 'NF && $1 == name { $1 = ""; print substr($0, 2) }'
}

usage() {
    echo "usage: tools/stacks.sh [NAME...]"
    echo "Makes each named stack, or all, in \$RANKGRID_STACKS/NAME (now $conda_root/NAME). The names:"
    names | xargs | fold -s -w 96 | sed 's/^/    /'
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

for name in "$@"; do
    conda_make "$name" "$(packages_of "$name")"
done
