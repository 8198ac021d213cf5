"""Counts compute units from the staircase of kernel time against work-groups."""

import math
import os
import time
from dataclasses import replace

from clprobe.analysis.staircase import period
from clprobe.probes.arithmetic import Arithmetic, Shape, Variant
from clprobe.probes.events import Series, emit, step
from clprobe.probes.timing import Rig, variants

_MOST_GROUPS = 4096
_BUDGET_SECONDS = 4
_MOST_SWEEPS = 8


def run(device: int) -> None:
    rig, variant = Rig(device), Variant("fp32", 1, 16)
    rig.build(variants("arithmetic.cl", [variant.macros]))
    emit(started=True)
    with step("compute-units", planned=_BUDGET_SECONDS):
        arithmetic = Arithmetic(rig)
        # A full group keeps a GPU's unit so busy that a second one there doubles the time.
        one = Shape(variant, min(rig.largest_group(variant.name), 64 if rig.is_cpu else 1024))
        long = arithmetic.sized(one, 0.005, 1)
        rig.check_clock(lambda: arithmetic.seconds(long))  # which also raises an idle clock
        is_precise = rig.trusts_events and not rig.is_cpu
        shape = arithmetic.sized(one, 0.0001, 1) if is_precise else long
        times = _sweep(arithmetic, shape)
    series = Series("compute-units", "units")
    for groups, seconds in enumerate(times, 1):
        series.add(None, x=groups, seconds=round(seconds, 7))
    units = period(times)
    # Groups that run one at a time draw a ramp, which a busy machine also does.
    if units and (units > 1 or (rig.is_cpu and len(os.sched_getaffinity(0)) == 1)):
        series.finish(value=units, details={"group_size": shape.group})
    else:
        series.finish(
            reason="the steps in kernel time were not clean", details={"group_size": shape.group}
        )


def _sweep(arithmetic: Arithmetic, shape: Shape) -> list[float]:
    """The fastest time seen for 1, 2, 3... groups, up to the fourth step wherever that is."""
    deadline = time.monotonic() + _BUDGET_SECONDS

    def seconds(groups: int, repeats: int = 1) -> float:
        launch = replace(shape, groups=groups)
        return min(arithmetic.seconds(launch, verify=False) for _ in range(repeats))

    single, extent = seconds(1, 5), 3
    while (
        extent < _MOST_GROUPS and time.monotonic() < deadline and seconds(extent, 3) < 3.5 * single
    ):
        extent = math.ceil(extent * 1.1)
    times = [math.inf] * extent
    for sweep in range(_MOST_SWEEPS):
        for index in range(extent):
            if time.monotonic() > deadline + 2:
                return [each for each in times if each < math.inf]
            times[index] = min(times[index], seconds(index + 1))
        arithmetic.seconds(replace(shape, groups=extent))
        if (sweep and period(times)) or time.monotonic() > deadline:
            break
    return times
