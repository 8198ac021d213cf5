"""The benchmark: every launch is verified, and a measurement that fails gives no number."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from statistics import median
from typing import Any, TypeVar

import numpy as np
import psutil
import pyopencl as cl

from clprobe.probes import opencl, transfers
from clprobe.probes.arithmetic import Arithmetic, Shape, Variant
from clprobe.probes.events import Series, StepFailed, emit, now, start_clock, step
from clprobe.probes.streaming import SMALLEST_BYTES, Layout, Streaming
from clprobe.probes.timing import Rig, fresh_salt, power_of_two, require_equal, variants

Option = TypeVar("Option")

_LONGEST_LAUNCH = 0.05  # far below any display watchdog
_SOAK_SECONDS = 4
_LATENCY_LAUNCHES = 200
_LATENCY_KERNEL = opencl.kernel_source("latency.cl")


@contextmanager
def measuring(*names: str, unit: str, planned: float = 0) -> Iterator[None]:
    """A step whose failure leaves these measurements with a reason, and the benchmark going."""
    try:
        with step(names[0], planned=planned) as fields:
            yield
    except StepFailed:
        for name in names:
            Series(name, unit).finish(value=None, reason=f"no number: {fields['error']}")


def report(name: str, unit: str, values: Sequence[float], **details: Any) -> None:
    series = Series(name, unit)
    for value in values:
        series.add(value)
    series.finish(value=float(f"{median(values):.6g}"), details=details)


class Benchmark:
    def __init__(self, rig: Rig, most_bytes: int) -> None:
        self.rig, self._most_bytes = rig, most_bytes
        precisions = ["fp32"] + ["fp64"] * ("_fp64" in rig.device.extensions)
        # GPUs want long scalar loops; CPUs want their own vector width and a loop that fits.
        shapes = [(16, 4), (8, 4), (4, 4)] if rig.is_cpu else [(1, 64), (4, 4)]
        self._variants = [Variant(name, *shape) for name in precisions for shape in shapes]
        widths = [16, 4] if rig.is_cpu else [4, 8]
        rig.build(
            variants("memory.cl", [{"WIDTH": width} for width in widths])
            + variants("arithmetic.cl", [variant.macros for variant in self._variants])
            + _LATENCY_KERNEL
        )
        with step("buffer"):
            self.streaming, self._arithmetic = Streaming(rig, widths), Arithmetic(rig)
        # A CPU shares its cores, so it needs longer to show its typical speed.
        self._sampling_seconds = 0.5 if rig.is_cpu else 0.06
        self.size = 0

    def repeat(self, rate: Callable[[], Option]) -> list[Option]:
        values: list[Option] = []
        end = time.monotonic() + self._sampling_seconds
        while len(values) < 5 or (len(values) < 25 and time.monotonic() < end):
            values.append(rate())
        return values

    def _tuned(self, options: Sequence[Option], rate: Callable[[Option], float]) -> Option:
        """In rounds, so that a passing disturbance does not pick the winner."""
        rounds = [[rate(option) for option in options] for _ in range(3 if self.rig.is_cpu else 2)]
        best = [max(rates) for rates in zip(*rounds, strict=True)]
        return options[best.index(max(best))]

    def allocate(self) -> None:
        """As large as memory and a short launch allow, to leave every cache behind."""
        size = SMALLEST_BYTES
        with measuring("read-bandwidth", "write-bandwidth", "copy-bandwidth", unit="GB/s"):
            while size > self.size:
                try:
                    source, target, seed = (
                        self.rig.buffer(size),
                        self.rig.buffer(size),
                        fresh_salt(),
                    )
                    for buffer in (source, target):  # some drivers allocate at first use
                        self.streaming.write(buffer, size, seed)
                except cl.Error:
                    if not self.size:
                        raise
                    break
                seconds = min(self.streaming.read(source, size, seed) for _ in range(2))
                self.source, self.target, self.size = source, target, size
                growth = min(_LONGEST_LAUNCH / seconds, 64)
                size = power_of_two(min(size * growth, self._most_bytes))

    def _read(self, layout: Layout) -> float:
        lead_in = self.rig.trusts_events and not self.rig.is_cpu
        seconds = self.streaming.read(self.source, self.size, self._seed, layout, lead_in)
        return self.size / seconds / 1e9

    def _write(self, layout: Layout) -> float:
        self._seed = fresh_salt()
        seconds = self.streaming.write(self.source, self.size, self._seed, layout)
        self.streaming.read(self.source, self.size, self._seed)
        return self.size / seconds / 1e9

    def _copy(self, layout: Layout) -> float:
        self._seed = fresh_salt()
        self.streaming.write(self.source, self.size, self._seed)
        seconds = self.streaming.copy(self.source, self.target, self.size, layout)
        self.streaming.read(self.target, self.size, self._seed)
        return 2 * self.size / seconds / 1e9

    def bandwidth(self) -> None:
        for operation, rate in (("write", self._write), ("read", self._read), ("copy", self._copy)):
            with measuring(name := f"{operation}-bandwidth", unit="GB/s"):
                layout = self._tuned(self.streaming.layouts(operation), rate)
                self.streaming.defaults[operation] = layout
                values = self.repeat(partial(rate, layout))
                report(name, "GB/s", values, buffer_bytes=self.size, **asdict(layout))

    def _shapes(self, precision: str, seconds: float) -> list[Shape]:
        # The reported units only guide the size; were they wrong, there is work to spare.
        units = min(max(self.rig.device.max_compute_units, 1), 1024)
        shapes = []
        for variant in [each for each in self._variants if each.precision == precision]:
            most = self.rig.largest_group(variant.name)
            # PoCL 7.1 halves its speed when a group holds several items; others need several.
            groups = [1, min(most, 16)] if self.rig.is_cpu else [min(most, 256), most]
            items = units * (2048 if self.rig.is_cpu else 4096)
            first = self._arithmetic.sized(
                Shape(variant, groups[0]), seconds, max(items // groups[0], 1)
            )
            shapes.append(first)
            for group in {
                size for size in groups[1:] if groups[0] < size <= first.groups * groups[0]
            }:
                shapes.append(replace(first, group=group, groups=first.groups * groups[0] // group))
        return shapes

    def _flops(self, shape: Shape) -> float:
        return shape.operations / self._arithmetic.seconds(shape) / 1e9

    def check_clock(self) -> None:
        with suppress(StepFailed), step("launch"):
            variant = self._variants[0]
            shape = Shape(variant, 1 if self.rig.is_cpu else self.rig.largest_group(variant.name))
            shape = self._arithmetic.sized(shape, 0.005, 1)
            self.rig.check_clock(lambda: self._arithmetic.seconds(shape))

    def arithmetic(self, precision: str) -> None:
        if not any(variant.precision == precision for variant in self._variants):
            Series(precision, "GFLOP/s").finish(reason="the device has no double precision")
            return
        with measuring(precision, unit="GFLOP/s"):
            trial_seconds, seconds = (0.015, 0.03) if self.rig.is_cpu else (0.004, 0.012)
            best = self._tuned(self._shapes(precision, trial_seconds), self._flops)
            shape = self._arithmetic.sized(best, seconds, best.groups)
            values = self.repeat(partial(self._flops, shape))
            report(precision, "GFLOP/s", values, width=shape.variant.width, group=shape.group)
            if precision == "fp32":
                self._waiting(shape)

    def _waiting(self, shape: Shape) -> None:
        def cores() -> float:
            cpu, wall = time.process_time(), time.perf_counter()
            self._arithmetic.seconds(shape, verify=False)
            return (time.process_time() - cpu) / (time.perf_counter() - wall)

        report("cpu-while-waiting", "cores", [cores() for _ in range(3)])

    def latency(self) -> None:
        with measuring("launch-latency", unit="us"):
            marks, salt, values = self.rig.buffer(4 * _LATENCY_LAUNCHES), fresh_salt(), []
            end = time.monotonic() + 2
            for turn in range(_LATENCY_LAUNCHES):
                self.rig.launch("mark", 1, 1, marks, np.uint32(turn), salt)
                values.append(self.rig.host_seconds * 1e6)
                if time.monotonic() > end and turn > 10:
                    break
            expected = np.arange(len(values), dtype=np.uint32) + salt
            require_equal(self.rig.download(marks, len(values)), expected, "a one-item kernel")
            report("launch-latency", "us", values[-50:])

    def transfers(self) -> None:
        size = min(self.size, transfers.MOST_BYTES)
        remark = {"remark": "a copy within host memory"} if self.rig.is_cpu else {}
        for suffix in ("", "-pageable"):
            names = f"host-to-device{suffix}", f"device-to-host{suffix}"
            with (
                measuring(*names, unit="GB/s"),
                transfers.host_array(self.rig, size, not suffix) as array,
            ):
                trip = partial(
                    transfers.round_trip, self.rig, self.streaming, self.source, self.target, array
                )
                trip()  # touches the pages
                for name, values in zip(names, zip(*self.repeat(trip), strict=True), strict=True):
                    report(name, "GB/s", values, buffer_bytes=size, **remark)

    def by_size(self) -> None:
        with measuring("bandwidth-by-size", unit="GB/s"):
            self.streaming.write(self.source, self.size, seed := fresh_salt())
            sizes = [
                SMALLEST_BYTES << power
                for power in range((self.size // SMALLEST_BYTES).bit_length())
            ]
            times = [
                median(self.streaming.read(self.source, size, seed) for _ in range(5))
                for size in sizes
            ]
            for size, seconds in zip(sizes, times, strict=True):
                Series("bandwidth-by-size", "GB/s").add(size / seconds / 1e9, x=size)

    def over_time(self) -> None:
        with measuring("bandwidth-over-time", unit="GB/s", planned=_SOAK_SECONDS):
            self.streaming.write(self.source, self.size, seed := fresh_salt())
            start_clock()
            while (began := now()) < _SOAK_SECONDS:
                times = [self.streaming.read(self.source, self.size, seed)]
                while now() < began + 0.1:
                    times.append(self.streaming.read(self.source, self.size, seed))
                Series("bandwidth-over-time", "GB/s").add(
                    self.size / median(times) / 1e9, time=now()
                )


def _others_cpu_seconds() -> float:
    """CPU time that other programs, and other virtual machines, have had on our CPUs."""
    times = psutil.cpu_times(percpu=True)
    mine = [times[cpu] for cpu in os.sched_getaffinity(0) if cpu < len(times)]
    busy = sum(cpu.user + cpu.nice + cpu.system + cpu.steal for cpu in mine)
    return busy - sum(os.times()[:4])


def run(device: int, most_bytes: int, extended: bool) -> None:
    benchmark = Benchmark(Rig(device), most_bytes)
    emit(started=True)
    began, others = time.monotonic(), _others_cpu_seconds()
    benchmark.check_clock()
    benchmark.arithmetic("fp32")
    benchmark.arithmetic("fp64")
    benchmark.latency()
    benchmark.allocate()
    if benchmark.size:
        benchmark.bandwidth()
        benchmark.transfers()
        if extended:
            benchmark.by_size()
            benchmark.over_time()
    capacity = (time.monotonic() - began) * len(os.sched_getaffinity(0))
    share = max((_others_cpu_seconds() - others) / capacity, 0)
    Series("other-load", "share").finish(value=round(share, 3))
