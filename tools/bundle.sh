#!/bin/sh
# Packs rankgrid with its libraries, MPICH's run time and the prebuilt reference programs. Nothing in
# the archive may need a glibc newer than GLIBC. NVCC chooses the CUDA toolkit; set it empty to
# leave CUDA out.
set -eu

if [ $# -ne 4 ]; then
    echo "usage: sh tools/bundle.sh BUILD_DIR MPICH_PREFIX GLIBC OUT_DIR" >&2
    exit 2
fi
unset CDPATH
tools=$(cd -- "$(dirname -- "$0")" && pwd)
build=$(cd -- "$1" && pwd)
mpich=$(cd -- "$2" && pwd)
glibc=$3
mkdir -p -- "$4"
out=$(cd -- "$4" && pwd)
nvcc=${NVCC-$(command -v nvcc || command -v /usr/local/cuda/bin/nvcc || true)}
most_mib=60

die() {
    echo "bundle.sh: $*" >&2
    exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
root=$work/rankgrid-bundle
# Not lib/, which module files and CMake would hand to the user's programs.
libraries=$root/lib/rankgrid

install_rankgrid() {
    sh "$tools/../packaging/stage.sh" "$build" "$root" >/dev/null
    mkdir -p "$libraries" "$root/mpich" "$root/kernels"
    [ -f "$root/share/rankgrid/cases/gpu.yaml" ] || die "the build's datadir must be share"
}

# MPICH, because it is two programs and a library that work wherever they lie.
add_mpi() {
    cp "$mpich/bin/mpiexec.hydra" "$mpich/bin/hydra_pmi_proxy" "$root/mpich"
}

# CUDA's code wants the C++ run time, and so may the driver, which must get the machine's own. So
# these programs are linked with the static one.
add_kernels() {
    mkdir "$work/static"
    ln -s "$(gcc -print-file-name=libstdc++.a)" "$work/static"
    MPICH_CC="gcc -L$work/static" LDFLAGS=-static-libgcc \
        sh "$root/share/rankgrid/kernels/build.sh" "$root/kernels" "$mpich/bin/mpicc" "$nvcc"
    patchelf --print-needed "$root/kernels/nonbonded" | grep -q libOpenCL ||
        die "the reference programs were built without OpenCL"
    if [ -n "$nvcc" ]; then
        "$nvcc" --version >"$root/kernels/toolkit-version.txt"
        "$nvcc" --list-gpu-arch >"$root/kernels/toolkit-architectures.txt" || true
    else
        echo "bundle.sh: no nvcc, so this bundle cannot check CUDA" >&2
    fi
}

# Not the two helpers that are linked statically.
elf_files() {
    find "$root/bin" "$root/libexec" "$root/mpich" "$root/kernels" "$libraries" -type f ! -name '*.txt' \
        ! -name rankgrid-supervisor ! -name rankgrid-enter
}

# A name that nothing else has. So no driver loads the bundle's copy of a library, and no
# LD_LIBRARY_PATH gives rankgrid another. MPI and OpenCL are looked up by their names.
private_name() {
    case $1 in
    libmpi.* | libOpenCL.*) echo "$1" ;;
    *) echo "${1%%.so*}-rankgrid.so${1#*.so}" ;;
    esac
}

# All but the C library. Only the build's own files still have the run paths that lead to them.
add_libraries() {
    find "$build/runner" "$build/helpers" -maxdepth 2 -type f -perm -u+x -name 'rankgrid*' \
        ! -name rankgrid-supervisor ! -name rankgrid-enter -print0 |
        xargs -0 ldd "$mpich/bin/mpiexec.hydra" "$mpich/bin/hydra_pmi_proxy" \
            "$root/kernels/nonbonded" "$root/kernels/collectives" "$root/kernels/placement" >"$work/ldd"
    if grep 'not found' "$work/ldd" >&2; then
        die "a library is missing on this machine"
    fi
    sed -n 's/^\t\(.*\) => \(.*\) (0x.*/\1 \2/p' "$work/ldd" | sort -s -u -k 1,1 |
        grep -Ev '^(lib(c|m|dl|rt|pthread|resolv|util)\.so|.*ld-linux)' >"$work/carried"
    while read -r name path; do
        strip --strip-debug -o "$libraries/$(private_name "$name")" "$path"
    done <"$work/carried"
}

# conda writes its prefix into the OpenCL loader, before /etc/OpenCL/vendors. As many slashes in its
# place give the loader the machine's own drivers.
point_at_drivers() {
    python3 - "$libraries/libOpenCL.so.1" <<'PYTHON'
import pathlib, re, sys
loader = pathlib.Path(sys.argv[1])
prefix = re.compile(rb"(?<=\0)/[^\0]*(?=/etc/OpenCL/vendors\0)")
loader.write_bytes(prefix.sub(lambda found: b"/" * len(found[0]), loader.read_bytes()))
PYTHON
}

# By run paths, since LD_LIBRARY_PATH would reach the machine's own programs too.
point_at_libraries() {
    set --
    while read -r name _; do
        set -- "$@" --replace-needed "$name" "$(private_name "$name")"
    done <"$work/carried"
    elf_files | while read -r file; do
        own=\$ORIGIN/$(realpath --relative-to "$(dirname "$file")" "$libraries")
        case $file in
        # It is loaded into the user's programs, and needs only the C library.
        */librankgrid-observer.so) patchelf --remove-rpath "$file" ;;
        # Before LD_LIBRARY_PATH, which may lead to the libmpi of a site's module.
        "$root"/kernels/*) patchelf "$@" "$file" && patchelf --force-rpath --set-rpath "$own" "$file" ;;
        "$libraries"/*) patchelf "$@" "$file" && patchelf --set-soname "${file##*/}" --set-rpath "$own" "$file" ;;
        *) patchelf "$@" "$file" && patchelf --set-rpath "$own" "$file" ;;
        esac || die "patchelf could not change $file"
    done
}

check_glibc() {
    elf_files | while read -r file; do
        needed=$(objdump -p "$file" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1)
        printf '%s\n' "$needed" "$glibc" | sort -C -V || die "${file#"$root"/} needs glibc $needed, not $glibc"
    done
    echo "$glibc" >"$root/least-glibc.txt"
}

add_entry_points() {
    install -m 755 "$tools/bundle-rankgrid.sh" "$root/rankgrid"
    install -m 755 "$tools/bundle-check.sh" "$root/check-gpus"
    cp "$tools/bundle-site.yaml" "$root/site.yaml"
    cp "$tools/bundle-README.md" "$root/README.md"
    if [ -n "$nvcc" ]; then
        install -m 755 "$tools/bundle-toolkit.sh" "$root/kernels/toolkit"
    fi
}

install_rankgrid
add_mpi
add_kernels
add_libraries
point_at_drivers
point_at_libraries
check_glibc
cut -d ' ' -f 2- "$work/carried" | python3 -B "$tools/bundle-licenses.py" "$root/licenses"
add_entry_points

archive=$out/rankgrid-bundle.tar.gz
chmod -R a+rX "$root"
tar -C "$work" --owner=0 --group=0 -czf "$work/archive" rankgrid-bundle
mib=$(($(wc -c <"$work/archive") >> 20))
[ "$mib" -lt "$most_mib" ] || die "the archive has $mib MiB, and must stay under $most_mib"
mv "$work/archive" "$archive"
echo "$archive: $mib MiB, for glibc $glibc or later"
echo "unpack it anywhere, and put rankgrid-bundle/bin on the PATH"
