#!/bin/sh
# all.sh BUILD_DIR [NAME...]: runs the benchmarks. Fails if one of them misses a target.
set -u
build=$1
shift
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)

run_one() {
    case $1 in
    speed) python3 -B "$root/bench/speed.py" "$build" ;;
    project) python3 -B "$root/bench/project.py" "$build" ;;
    ranks) python3 -B "$root/bench/many_ranks.py" "$build/runner/rankgrid" ;;
    cover) python3 -B "$root/bench/cover_bench.py" "$build/runner/rankgrid" ;;
    explain) "$build/bench/explain_bench" ;;
    compare) "$build/bench/compare_bench" ;;
    history) python3 -B "$root/bench/history.py" "$build" ;;
    growth) python3 -B "$root/bench/growth.py" "$build" ;;
    calls) python3 -B "$root/bench/calls.py" "$build" ;;
    nonbonded) python3 -B "$root/bench/nonbonded_bench.py" ;;
    imb) python3 -B "$root/bench/imb.py" "$build" ;;
    *)
        echo "bench: there is no benchmark '$1'" >&2
        exit 2
        ;;
    esac
}

[ $# -gt 0 ] || set -- speed project ranks cover explain compare history growth calls nonbonded imb
status=0
for name in "$@"; do
    printf '\n## %s\n\n' "$name"
    run_one "$name" || status=1
done
exit "$status"
