"""Simulated host-bandwidth records, for shapes of slowdown that no layer can inject."""

import random

from clprobe import judge
from clprobe.record import Measurement, Sample, Step
from tests.support import synthetic

CREATED, RELEASED, END = 1.5, 8.5, 10


def level(_time):
    return 1


def fall(factor, start=CREATED, end=RELEASED):
    """Speed, as a share of normal, against time."""
    return lambda time: 1 / factor if start < time <= end else 1


def _series(name, speed, rng, noise, waiting=lambda _: 0, unit="GB/s", normal=10):
    samples = []
    for tick in range(1, END * 10 + 1):
        time = tick / 10
        phase = "before" if time <= CREATED else "context" if time <= RELEASED else "released"
        value = normal * speed(time) * (1 - waiting(time)) * rng.uniform(1 - noise, 1 + noise)
        samples.append(Sample(value, time, phase, seconds=0.1, waited=0.1 * waiting(time)))
    return Measurement(name=name, unit=unit, samples=samples)


def host_record(
    copy=level,
    *,
    control=level,
    bystander=level,
    cpu=level,
    memory_clock=level,
    waiting=lambda _: 0,
    cores=lambda _: 1,
    noise=0,
    seed=0,
):
    rng = random.Random(seed)
    measurements = [
        _series("host-copy", copy, rng, noise, waiting),
        _series("host-copy-control", control, rng, noise),
        _series("host-copy-bystander", bystander, rng, noise),
        _series("cpu-loop", cpu, rng, noise),
        _series("gpu-memory-clock", memory_clock, rng, 0, unit="MHz", normal=1200),
        _series("cpu-load", cores, rng, 0, unit="cores", normal=1),
    ]
    steps = [
        Step(name=name, outcome="ok", experiment="host", start=start, seconds=0)
        for name, start in (("context", CREATED), ("release", RELEASED))
    ]
    return judge(synthetic(measurements=measurements, steps=steps))
