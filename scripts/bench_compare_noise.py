"""Counts `regression` for a driver against itself, and against itself slowed by the fault layer.

Usage: python scripts/bench_compare_noise.py [--driver D] [--runs N] [--slowdown N] [COMPARE FLAGS]

It fails on any regression of the first kind, and on any run without one of the second.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from clprobe import Investigation
from clprobe.analysis.lineup import main_device
from tests.compare.twin import build_twin
from tests.layer import build_layer


def library_of(selector: str | None) -> str:
    record = Investigation(driver=selector).devices()
    device = main_device(record)
    driver = record.driver(device.driver) if device else None
    if not (driver and driver.library):
        sys.exit("no driver offers a device")
    print(f"{device.title}, {driver.library}")
    return str(Path(driver.library).expanduser())


def regressions(
    first: str, second: str, flags: list[str], environment: dict[str, str]
) -> list[str]:
    command = [sys.executable, "-m", "clprobe", "compare", "--json", *flags]
    command += ["--driver", first, "--driver", second]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    findings = json.loads(done.stdout)["findings"]
    found = [item for item in findings if item["id"] == "regression"]
    return [line for item in found for line in [item["summary"], *item["evidence"]]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--driver")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--slowdown", type=int, default=2)
    options, flags = parser.parse_known_args()
    library = library_of(options.driver)
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        twin = build_twin(library, Path(folder))
        slowed = {"FAULT_SLOWDOWN": str(options.slowdown), "FAULT_DRIVER": twin.name}
        cases = {
            "against itself": (library, {}),
            f"slowed {options.slowdown}x": (str(twin), build_layer(Path(folder)) | slowed),
        }
        for name, (second, environment) in cases.items():
            counts.append(0)
            for run in range(1, options.runs + 1):
                found = regressions(library, second, flags, environment)
                # A slowed driver that is blamed for something else has not been caught.
                counts[-1] += any(not environment or " is slower " in line for line in found)
                print(f"{name}, run {run}:", *found or ["no regression"], sep="\n  ", flush=True)
            print(f"{name}: regression in {counts[-1]} of {options.runs} runs")
    return int(counts != [0, options.runs])


if __name__ == "__main__":
    sys.exit(main())
