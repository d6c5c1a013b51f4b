#!/usr/bin/env python3
"""Times rankgrid beside its peers. Exits with 1 if it misses a target."""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import Bench, Cost, Row

RING = Path(__file__).resolve().parent / "ring.c"
TRUE = "/bin/true"
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# What a user would type for that transport.
OVER_SHARED_MEMORY = {
    "openmpi": "mpirun.openmpi --mca pml ob1 --mca btl self,vader",
    "mpich": "mpiexec.mpich",
}


def write_trivial_suite(bench: Bench, *sizes: int) -> None:
    axes = {f"axis{number}": list(range(size)) for number, size in enumerate(sizes)}
    bench.suite(axes=axes, cases={"trivial": {"command": TRUE}})


def trivial(bench: Bench) -> Iterator[Row]:
    count = 2000
    write_trivial_suite(bench, count)
    tests = range(count)
    (bench.folder / "CTestTestfile.cmake").write_text(
        "".join(f"add_test(t{n} {TRUE})\n" for n in tests)
    )
    (bench.folder / "meson.build").write_text(
        f"project('p')\np = find_program('{TRUE}')\n" + "".join(f"test('t{n}', p)\n" for n in tests)
    )
    bench.run("meson", "setup", "meson")
    ours, floor, ctest = bench.medians(
        partial(bench.rankgrid, "run", "-j2"),
        partial(bench.run, bench.build / "bench/spawn_loop", str(count), "2", TRUE),
        partial(bench.run, "ctest", "-j2"),
        more=3,
    )
    (meson,) = bench.medians(
        partial(bench.run, "meson", "test", "-C", "meson", "--no-rebuild", "--num-processes=2"),
    )
    yield Row(
        "2,000 trivial cells, 2 at a time, all reports written",
        f"{ours:.2f} s, {ours / ctest:.2f} of CTest's",
        f"`posix_spawn` loop {floor:.2f} s, CTest {ctest:.2f} s, Meson {meson:.1f} s",
        "three quarters of CTest's",
        ours <= 0.75 * ctest,
    )


def write_mpi_suite(bench: Bench, stack: str, count: int, *arguments: str) -> None:
    bench.run(f"mpicc.{stack}", "-g", RING, "-o", "ring")
    bench.suite(
        axes={"mpi": [stack], "transport": ["shm"], "ranks": [2], "turn": list(range(count))},
        cases={"ring": {"command": [str(bench.folder / "ring"), *arguments]}},
    )


def mean_of(count: int, launch: partial[Cost]) -> Cost:
    return Cost(sum(launch().seconds for _ in range(count)) / count, 0)


def per_cell(bench: Bench, count: int, status: int) -> Cost:
    """The whole command's time, so that starting up and the reports count too."""
    return Cost(bench.rankgrid("run", "-j2", status=status).seconds / count, 0)


def passing(bench: Bench) -> Iterator[Row]:
    count = 20
    for stack, launcher in OVER_SHARED_MEMORY.items():
        write_mpi_suite(bench, stack, count)
        launch = partial(bench.run, *launcher.split(), "-n", "2", "./ring", env=AS_ROOT)
        ours, bare = bench.medians(
            partial(per_cell, bench, count, 0), partial(mean_of, count, launch), more=5
        )
        yield Row(
            f"a passing 2-rank cell on {stack}, with evidence, proofs and MPI checks",
            f"{ours * 1000:.0f} ms, {ours / bare:.3f} times",
            f"`{launcher}` {bare * 1000:.0f} ms",
            "0.9 times",
            ours <= 0.9 * bare,
        )


def crashing(bench: Bench) -> Iterator[Row]:
    count = 4
    write_mpi_suite(bench, "openmpi", count, "crash")
    words = ("mpirun.openmpi", "--oversubscribe", "-n", "2", "./ring", "crash")
    launch = partial(bench.run, *words, status=139, env=AS_ROOT)
    ours, bare = bench.medians(partial(per_cell, bench, count, 1), partial(mean_of, count, launch))
    traced = all("ring.c:" in cell["message"] for cell in bench.cells())
    yield Row(
        "a crashing 2-rank Open MPI cell, with its backtrace",
        f"{ours:.2f} s, {ours / bare:.2f} times",
        f"the bare launcher {bare:.2f} s",
        "half",
        traced and ours <= bare / 2,
    )


def listing(bench: Bench) -> Iterator[Row]:
    write_trivial_suite(bench, 100, 100, 100)
    cost = bench.rankgrid("list")
    yield Row(
        "listing a million cells",
        f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB",
        "",
        "2 s, 100 MiB",
        cost.seconds < 2 and cost.mebibytes < 100,
    )


def large(bench: Bench) -> Iterator[Row]:
    write_trivial_suite(bench, 100, 100)
    (small,) = bench.medians(partial(bench.rankgrid, "run", "-j2"))
    write_trivial_suite(bench, 100, 100, 10)
    cost = bench.rankgrid("run", "-j2")
    growth = cost.seconds / 10 / small
    yield Row(
        "a run of 100,000 cells",
        f"{cost.seconds:.0f} s, {growth:.2f} times for each cell, {cost.mebibytes:.0f} MiB",
        f"10,000 cells {small:.1f} s",
        "1.2 times, 300 MiB",
        growth <= 1.2 and cost.mebibytes < 300,
    )


def probing(bench: Bench) -> Iterator[Row]:
    (seconds,) = bench.medians(partial(bench.rankgrid, "list", "--reference"))
    yield Row(
        "probing and planning the reference suite",
        f"{seconds:.2f} s",
        "",
        "1 s",
        seconds <= 1,
    )


def mixed(bench: Bench) -> Iterator[Row]:
    """The cells sleep, so that four cores can be filled on any machine."""
    dice = random.Random(1)
    work = [(dice.choice((1, 1, 2, 4)), dice.randint(10, 50) / 100) for _ in range(120)]
    cases = {f"c{n}": {"command": f"sleep {t}", "cores": c} for n, (c, t) in enumerate(work)}
    bench.suite(cases=cases)
    (ours,) = bench.medians(partial(bench.rankgrid, "run", "-j4"))
    bound = sum(cores * seconds for cores, seconds in work) / 4
    yield Row(
        "120 cells of 1, 2 and 4 cores, on 4",
        f"{ours:.1f} s, {ours / bound:.2f} times",
        f"the lower bound {bound:.1f} s",
        "1.1 times",
        ours <= 1.1 * bound,
    )


WORKS = {w.__name__: w for w in (trivial, passing, crashing, listing, large, probing, mixed)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", action="append", choices=WORKS)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| work | rankgrid | beside it | target: at most |\n|---|---|---|---|")
    met = True
    for name in arguments.only or WORKS:
        with tempfile.TemporaryDirectory(prefix="rankgrid-bench-") as folder:
            for row in WORKS[name](
                Bench(arguments.build.resolve(), Path(folder), arguments.rounds)
            ):
                print(row.markdown(), flush=True)
                met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
