#!/bin/sh
# Stands in the bundle for the nvcc that built its programs, so that cells are labelled with that
# toolkit and gated on the driver. It repeats what nvcc said then, and compiles nothing.
if [ "$*" != --version ]; then
    echo "the bundle has no CUDA compiler" >&2
    exit 1
fi
exec cat "$(dirname -- "$0")/toolkit-version.txt"
