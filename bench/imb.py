#!/usr/bin/env python3
"""Holds the times of `collectives` against IMB-MPI1's. Exits with 1 if they differ."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import Bench, Row

STACKS = Path(os.environ.get("RANKGRID_STACKS") or Path.home() / ".cache/rankgrid-stacks")
CALLS = ("PingPong", "Bcast", "Allreduce", "Alltoall")
SIZES = (8, 512, 16384, 262144)
REPETITIONS = 1000
FACTOR = 1.5


def imb_case() -> dict[str, Any]:
    """Without -sync, IMB makes its calls one after another, as `collectives` does."""
    options = f"-npmin 2 -msglen ${{suite.dir}}/sizes -iter {REPETITIONS} -iter_policy off -sync 0"
    metrics = {
        f"{call.lower()}_us": {
            "after": rf"Benchmarking {call}\b",
            "rows": r"^\s*(\d+)\s+\d+\s+" + (r"(\S+)" if call == "PingPong" else r"\S+\s+(\S+)"),
        }
        for call in CALLS
    }
    return {"command": f"IMB-MPI1 {options} {' '.join(CALLS)}", "metrics": metrics}


def our_case() -> dict[str, Any]:
    calls, sizes = ",".join(CALLS).lower(), ",".join(map(str, SIZES))
    options = f"--forms blocking --sizes {sizes} --repetitions {REPETITIONS} --time-ms 100"
    return {"build": "kernels", "command": f"${{build.dir}}/collectives --calls {calls} {options}"}


def measure(bench: Bench) -> list[Row]:
    (bench.folder / "sizes").write_text("".join(f"{size}\n" for size in SIZES))
    programs = {"ours": our_case(), "imb": imb_case()}
    bench.suite(
        axes={
            "mpi": {"intelmpi": {"conda": str(STACKS / "intel-mpi")}},
            "transport": ["shm"],
            "ranks": [2],
            "placement": {"bound": {"bind_to": "core"}},
        },
        cases={
            f"{name}-{turn}": case | {"alone": True, "timeout": "1m"}
            for turn in range(bench.rounds)
            for name, case in programs.items()
        },
    )
    bench.rankgrid("run")
    cells = bench.cells()
    if any(cell["verdict"] != "pass" for cell in cells):
        raise SystemExit(f"it needs two cores, and tools/stacks.sh intel-mpi:\n{bench.log()}")

    def time_of(program: str, metric: str) -> float:
        own = (cell for cell in cells if cell["case"].startswith(program))
        return float(statistics.median(cell["metrics"][metric] for cell in own))

    rows = []
    for call in CALLS:
        for size in SIZES:
            ours, imb = (time_of(name, f"{call.lower()}_us[{size}]") for name in programs)
            agree = 1 / FACTOR <= ours / imb <= FACTOR
            target = f"within a factor of {FACTOR}"
            rows.append(Row(f"{call}, {size} B", f"{ours:.2f} µs", f"{imb:.2f} µs", target, agree))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="rankgrid's build folder")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(Bench(options.build.resolve(), Path(folder), options.rounds))
    print("| call | collectives | IMB-MPI1 | target |\n|---|---|---|---|")
    for row in rows:
        print(row.markdown())
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
