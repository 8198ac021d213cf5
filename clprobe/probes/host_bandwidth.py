"""Samples host bandwidth around a context's life, on the thread that creates it."""

from typing import Any

import pyopencl as cl

from clprobe.probes import opencl
from clprobe.probes.events import Series, now, start_clock, step
from clprobe.probes.host_sampling import Streams, cpu_loop, take_sample

_SAMPLE_SECONDS = 0.1
_CPU_SAMPLE_SECONDS = 0.015


def run(
    buffer_bytes: int, operations: list[str], phases: dict[str, float], device: int | None = None
) -> None:
    """With no device this is the control: the same samples, and no driver is ever loaded."""
    suffix = "-control" if device is None else ""
    streams = Streams(buffer_bytes)
    series = {name: Series(f"host-{name}{suffix}", "GB/s") for name in operations}
    arithmetic = Series(f"cpu-loop{suffix}", "GB/s")

    def watch(phase: str) -> None:
        with step(f"sample-{phase}{suffix}", planned=phases[phase]):
            end = now() + phases[phase]
            while now() < end:
                for name in operations:
                    take_sample(series[name], getattr(streams, name), _SAMPLE_SECONDS, phase)
                take_sample(arithmetic, cpu_loop, _CPU_SAMPLE_SECONDS, phase)

    start_clock()
    watch("before")
    held: dict[str, Any] = {}
    if device is not None:
        # Some runtimes open the GPU as they load, so the baseline comes before even that.
        chosen = opencl.find_device(device)
        with step("context"):
            held["context"] = cl.Context([chosen])
    watch("context")
    if device is not None:
        with step("release"):
            opencl.release(held)
    watch("released")
