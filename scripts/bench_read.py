"""Times `clprobe read` as a whole process, and fails when a paste takes a second or more.

Usage: python scripts/bench_read.py [FILE...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "tests" / "clinfo" / "fixtures"
RUNS = 5
LIMIT_SECONDS = 1.0
LARGEST_INPUT = 20_000_000
JUNK = {"20 MB of short lines": "a\n", "20 MB on one line": "x"}


def median_seconds(path: Path, statuses: tuple[int, ...]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        command = [sys.executable, "-m", "clprobe", "read", str(path)]
        result = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if result.returncode not in statuses:
            sys.exit(f"{path}: exit status {result.returncode}\n{result.stderr}")
    return statistics.median(times)


def main() -> int:
    pastes = [Path(name) for name in sys.argv[1:]] or sorted(FIXTURES.iterdir())
    slowest = 0.0
    for path in pastes:
        seconds = median_seconds(path, statuses=(0, 1))
        slowest = max(slowest, seconds)
        print(f"{seconds:5.2f} s  {path.name}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "junk.txt")
        for name, unit in JUNK.items():
            path.write_text(unit * (LARGEST_INPUT // len(unit)))
            print(f"{median_seconds(path, statuses=(2,)):5.2f} s  {name}, refused")
    return int(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
