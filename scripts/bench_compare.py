"""Times `clprobe compare` on many records as a whole process, with its peak memory.

Usage: python scripts/bench_compare.py [SIZE...]

The records are simulated: the bundled runs of PoCL, each given its own machine and a little
noise. It fails at 30 s or 1 GiB for 1,000 records, or if the cost of a record grows with their
number.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clprobe.examples import POCL_VERSIONS, example_path

SIZES = [250, 500, 1000]
LIMIT_SECONDS, LIMIT_MIB = 30, 1024
MOST_GROWTH = 1.5  # of the cost of one record, from the smallest size to the largest


def write_fleet(folder: Path, size: int) -> list[Path]:
    texts = [example_path(name.removeprefix("example:")).read_text() for name in POCL_VERSIONS]
    noise = random.Random(0)
    paths = [folder / f"{number}.json" for number in range(size)]
    for number, path in enumerate(paths):
        data = json.loads(texts[number % len(texts)])
        data["machine"]["id"] = f"{number:012x}"
        factor = noise.lognormvariate(0, 0.03)
        for measurement in data["measurements"]:
            if measurement["unit"] in ("GB/s", "GFLOP/s") and measurement["value"]:
                measurement["value"] *= factor
        path.write_text(json.dumps(data, separators=(",", ":")))
    return paths


def cost(paths: list[Path], *options: str) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    command = [sys.executable, "-m", "clprobe", "compare", *options, *map(str, paths)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"clprobe compare ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> int:
    sizes = sorted(map(int, sys.argv[1:])) or SIZES
    met = True
    with tempfile.TemporaryDirectory() as folder:
        paths = write_fleet(Path(folder), sizes[-1])
        print(f"Simulated records of {paths[0].stat().st_size / 1000:.0f} kB")
        for options in ([], ["--json"]):
            costs = [cost(paths[:size], *options) for size in sizes]
            for size, (seconds, mib) in zip(sizes, costs, strict=True):
                print(f"{size:6,} records {seconds:6.1f} s {mib:6.0f} MiB  {' '.join(options)}")
                met &= size > 1000 or (seconds < LIMIT_SECONDS and mib < LIMIT_MIB)
            for first, last in zip(costs[0], costs[-1], strict=True):
                met &= last / sizes[-1] <= MOST_GROWTH * first / sizes[0]
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
