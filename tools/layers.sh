#!/bin/sh
# layers.sh SOURCE_DIR [STAMP EXECUTABLE PURE_LIBRARY...]
# Fails the build if a folder uses what its layer may not.
set -eu
sources=$1
status=0

# A folder may include only those before it, so there can be no cycle. Each must be listed.
layers='
base
helpers/observer helpers/supervisor helpers/unwinder helpers/enter
helpers/device_probe helpers/image_probe
matrix/yaml matrix/expr matrix/suite matrix/expand matrix/cover
results
reports reports/explain reports/compare reports/history reports/qualify reports/page reports/formats reports/console
runner/process
runner/placement runner/mpi runner/schedulers runner/gpu runner/evidence runner/calls
runner/stacks/environment runner/stacks/containers runner/stacks runner/stacks/builds
runner/hosts runner/hosts/agent
runner/plan/import runner/plan
runner/cell/sub_results runner/cell/judge runner/cell/expected runner/cell
runner/run runner/run/batch
runner/commands/start runner/commands/accept runner/commands/repro runner/commands/explain
runner/commands/bisect runner/commands
'

complain() {
    if [ -n "$2" ]; then
        printf 'layers: %s:\n%s\n' "$1" "$2" >&2
        status=1
    fi
}

# includes PATTERN FOLDER...
includes() {
    pattern=$1
    shift
    (cd "$sources" && grep -rnE --include='*.[ch]' --include='*.cu' --exclude-dir=tests \
        "^#include ($pattern)" "$@") || [ $? -eq 1 ]
}

upward_includes() {
    includes '".*/' base helpers matrix results reports runner | LAYERS=$layers awk -F '[:"]' '
        function folder(path) { sub("/[^/]*$", "", path); return path }
        BEGIN { for (n = split(ENVIRON["LAYERS"], names, " "); n > 0; n--) place[names[n]] = n }
        !(folder($1) in place) || !(folder($4) in place) || place[folder($4)] > place[folder($1)]'
}

# forbid_symbols FILE PATTERN WHY
forbid_symbols() {
    symbols=$(nm -A -u "$1")
    complain "$3" "$(printf '%s\n' "$symbols" | grep -E " U ($2)(@.*)?\$" || true)"
}

complain 'these includes point up, or out of the folders that tools/layers.sh lists' \
    "$(upward_includes)"
complain 'matrix/ knows no JSON and no XML' "$(includes '<(jansson|libxml)|"base/json' matrix)"
complain 'kernels/ stands alone' \
    "$(includes '"(base|helpers|matrix|results|reports|runner)/|<glib' kernels)"
complain 'the supervisor and the observer use libc alone' \
    "$(includes '<(glib|jansson|mpi)' helpers/supervisor helpers/observer)"

if [ $# -gt 1 ]; then
    stamp=$2
    forbid_symbols "$3" 'P?MPI_.*|cu(da)?[A-Z].*|cl[A-Z].*|nvml.*' \
        'rankgrid links no MPI and no GPU library'
    shift 3
    for library in "$@"; do
        forbid_symbols "$library" 'v?fork|clone|exec[lv]p?e?|posix_spawnp?|system|popen|g_spawn_.*' \
            'only runner/ and helpers/ start processes'
    done
    [ "$status" -ne 0 ] || : >"$stamp"
fi
exit "$status"
