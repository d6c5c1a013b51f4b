#!/bin/sh
# The bundle's rankgrid: the real one, with what site.yaml and a bare machine need.
set -eu

RANKGRID_BUNDLE=$(dirname -- "$(readlink -f -- "$0")")
PATH=$RANKGRID_BUNDLE/bin:$PATH
export RANKGRID_BUNDLE PATH

least=$(cat "$RANKGRID_BUNDLE/least-glibc.txt")
found=$(getconf GNU_LIBC_VERSION 2>/dev/null || echo "glibc $least")
if ! printf '%s\n' "$least" "${found#glibc }" | sort -C -V; then
    echo "rankgrid: this bundle needs glibc $least, and here is $found; make it on an older system" >&2
    exit 3
fi

# Only as a last resort, since the machine's drivers may need a newer C++ run time than this one.
if ! rankgrid --version >/dev/null 2>&1; then
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$RANKGRID_BUNDLE/spare"
fi
exec rankgrid "$@"
