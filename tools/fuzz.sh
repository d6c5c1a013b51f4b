#!/bin/sh
# fuzz.sh BUILD_DIR SECONDS [TARGET...]: runs libFuzzer on each parser for that long.
# What it finds lands in BUILD_DIR/findings; once it is mended, move the file to fuzz/corpus/TARGET.
set -eu
build=$1 seconds=$2
shift 2
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
[ -f "$build/build.ninja" ] ||
    CC=clang meson setup "$build" "$root" -Dfuzzing=true -Db_sanitize=address,undefined \
        -Db_lundef=false -Dbuildtype=debug -Doptimization=1 -Dnvcc=disabled \
        -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=undefined' >/dev/null
ninja -C "$build" --quiet fuzzers
# shellcheck disable=SC2046 # names hold no blanks
[ $# -gt 0 ] || set -- $(ls "$root/fuzz/corpus")
status=0
for target in "$@"; do
    mkdir -p "$build/findings" "$build/grown/$target"
    seeds=$root/fuzz/corpus/$target
    [ "$target" != suite ] || cp -R "$root/cases/." "$build/grown/suite"
    log=$build/$target.log
    if G_SLICE=always-malloc G_DEBUG=fatal-criticals "$build/fuzz/fuzz_$target" \
        -max_total_time="$seconds" -timeout=20 -artifact_prefix="$build/findings/$target-" \
        "$build/grown/$target" "$seeds" >"$log" 2>&1; then
        echo "$target: $(tail -n 1 "$log")"
    else
        grep -v '^#[0-9]' "$log" | tail -n 40
        status=1
    fi
done
exit "$status"
