"""Times `clprobe kernel --no-build` on 10,000 generated lines. The target is under 2 s."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES = 10_000
TARGET_SECONDS = 2.0
RUNS = 5
_FLAGGED_EVERY = 10

_KERNEL = """\
typedef struct {{
    float4 centre;
    {member};
}} Body{n};
__kernel void move{n}(__global Body{n} *bodies, __constant float4 *forces, float step, uint count)
{{
    size_t i = get_global_id(0);
    if (i < count)
        bodies[i].centre += clamp(forces[i], -FLT_MAX, FLT_MAX) * native_sqrt(step);
}}
"""
_KERNELS = LINES // _KERNEL.count("\n")


def write(folder: Path, files: int) -> list[Path]:
    kernels = [
        _KERNEL.format(n=n, member="float mass" if n % _FLAGGED_EVERY else "__global float *mass")
        for n in range(_KERNELS)
    ]
    paths = [folder / f"{number}-of-{files}.cl" for number in range(files)]
    for number, path in enumerate(paths):
        path.write_text("".join(kernels[number::files]))
    return paths


def seconds(paths: list[Path]) -> float:
    command = [sys.executable, "-m", "clprobe", "kernel", "--no-build", "--json", *map(str, paths)]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    taken = time.perf_counter() - began
    if done.returncode != 1:
        sys.exit(f"clprobe ended with status {done.returncode}: {done.stderr}")
    found = [finding["id"] for finding in json.loads(done.stdout)["findings"]]
    if found != ["nonportable-kernel-argument"] * (_KERNELS // _FLAGGED_EVERY):
        sys.exit(f"wrong findings: {len(found)} of {set(found)}")
    return taken


def main() -> int:
    medians = []
    with tempfile.TemporaryDirectory() as folder:
        for files in (1, 20):
            paths = write(Path(folder), files)
            times = [seconds(paths) for _ in range(RUNS)]
            medians.append(statistics.median(times))
            print(
                f"{LINES:,} lines, {_KERNELS:,} kernels, {files} file(s), whole command:"
                f" median {medians[-1]:.2f} s ({min(times):.2f} to {max(times):.2f})"
            )
    return int(max(medians) >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
