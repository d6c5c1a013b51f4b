"""Times the history at its full size: 1,000 runs of 10,000 cells.

The runs are written in the stored format, since making them would take an hour. The suite gains a
cell on most nights. Some cells are flaky, some break and are mended, and one in ten has a metric.
"""

import gzip
import json
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Bench, Word

RUNS, CASES, SIZES = 1000, 100, 100
MOST_SECONDS = 10
DAY = 86400
METRIC = '{"metrics": {"step": %.1f}, "units": {"step": "us"}, "better": {}}'


def lines_of(night: int, ids: list[str], chance: random.Random) -> Iterator[str]:
    for number, name in enumerate(ids):
        if number % 10 == 5 and number // 10 > night:
            continue
        broken = number % 50 == 1 and (night + number) % 200 < 20
        flaky = number % 50 == 2 and chance.random() < 0.1
        if broken or number % 1000 == 3:
            yield f'{name}\tF\t0\t{number:06x}\t{{"tests": {{"Pme.Gather": "F"}}}}\t\t\n'
            continue
        noise = 1 + chance.random() / 10
        metric = METRIC % (100 * noise) if number % 10 == 0 else ""
        letter, signature = ("f", "c0ffee") if flaky else ("p", "")
        yield f"{name}\t{letter}\t0\t{signature}\t\t{(1 + number % 9) * noise:.3g}\t{metric}\n"


def fill(folder: Path) -> None:
    """Puts earlier nights before the one run that the folder has."""
    (own,) = folder.glob("*.run.gz")
    first, *lines = gzip.decompress(own.read_bytes()).decode().splitlines()
    head, ids = json.loads(first), [line.split("\t")[0] for line in lines]
    chance = random.Random(1)
    for night in range(1, RUNS):
        at = head["at"] - (RUNS - night) * DAY
        started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
        commit = f"{chance.getrandbits(160):040x}"
        earlier = head | {"at": at, "first_at": at, "started": started, "commit": commit}
        text = json.dumps(earlier) + "\n" + "".join(lines_of(night, ids, chance))
        name = f"{own.name.split('-')[0]}-{at * 1000:014.0f}-{night:012x}.run.gz"
        (folder / name).write_bytes(gzip.compress(text.encode(), 6))


def measure(bench: Bench, *words: Word) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = bench.rankgrid(*words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"| `{' '.join(map(str, words))}` | {seconds:.1f} s | {cost.mebibytes:.0f} MiB |")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(folder), 1)
        bench.suite(
            axes={"precision": ["mixed"], "solver": ["multigrid"], "size": list(range(SIZES))},
            cases={f"regression-{number}": {"command": "true"} for number in range(CASES)},
        )
        bench.rankgrid("run", "--out", "out", "--history", "nightly")
        files = bench.folder / "nightly" / "v1"
        fill(files)
        size = sum(entry.stat().st_size for entry in os.scandir(files))
        print(f"{RUNS} runs of {CASES * SIZES} cells take {size / 2**20:.0f} MiB.\n")
        print("| command | CPU time | memory |\n|---|---|---|")
        times = [
            measure(bench, "report", "out"),
            measure(bench, "report", "out", "--history", "nightly"),
            measure(bench, "history", "nightly", "--json"),
        ]
        cells = json.loads(bench.log())["cells"]
        answered = (len(cells), max(cell["runs"] for cell in cells)) == (CASES * SIZES, RUNS)
        return int(not answered or max(times) > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
