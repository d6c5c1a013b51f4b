#!/bin/sh
# The bundle's check-gpus: checks everything that needs a real GPU. Arguments go to `rankgrid run`.
set -eu

RANKGRID_BUNDLE=$(dirname -- "$(readlink -f -- "$0")")
PATH=$RANKGRID_BUNDLE/bin:$PATH
export RANKGRID_BUNDLE PATH

least=$(cat "$RANKGRID_BUNDLE/least-glibc.txt")
found=$(getconf GNU_LIBC_VERSION 2>/dev/null || echo "glibc $least")
if ! printf '%s\n' "$least" "${found#glibc }" | sort -C -V; then
    echo "check-gpus: this bundle needs glibc $least, and here is $found; make it on an older system" >&2
    exit 3
fi

exec rankgrid run "$RANKGRID_BUNDLE/share/rankgrid/cases/gpu.yaml" \
    --site "$RANKGRID_BUNDLE/site.yaml" --require '"essential" in tags' "$@"
