#!/bin/sh
# The bundle's rankgrid: the real one, with what site.yaml needs.
set -eu

RANKGRID_BUNDLE=$(dirname -- "$(readlink -f -- "$0")")
PATH=$RANKGRID_BUNDLE/bin:$PATH
export RANKGRID_BUNDLE PATH

least=$(cat "$RANKGRID_BUNDLE/least-glibc.txt")
found=$(getconf GNU_LIBC_VERSION 2>/dev/null || echo "glibc $least")
if ! printf '%s\n' "$least" "${found#glibc }" | sort -C -V; then
    echo "rankgrid: this bundle needs glibc $least, and here is $found" >&2
    exit 3
fi

exec rankgrid "$@"
