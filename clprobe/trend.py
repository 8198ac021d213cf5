"""Tells memory that keeps rising from a warm-up, a sawtooth and noise. Values are MiB."""

import math
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import linear_regression, median
from typing import Literal

from clprobe.record.watched import Point

LEAST_SECONDS = 6.0
_LEAST_POINTS = 5  # in the stretch that is judged
_LEAST_GROWTH = 4.0  # allocators move by this much for no reason
_BINS = 24
_LATE_START_SECONDS = 60


@dataclass(frozen=True)
class Trend:
    kind: Literal["growing", "level", "unclear", "too-short"]
    rate: float = 0  # MiB/s
    first: Point = (0, 0)  # the ends of the stretch that was judged
    last: Point = (0, 0)


def trend(points: list[Point]) -> Trend:
    """Judges the second half, which a warm-up has had time to leave.

    Where that is unclear, a longer stretch may show a leak in large steps, and a shorter one a
    leak that began late.
    """
    seconds = points[-1][0] - points[0][0] if points else 0
    if seconds < LEAST_SECONDS:
        return Trend("too-short")
    half = _judge(points, seconds / 2)
    if half.kind in ("growing", "level"):
        return half
    others = [seconds * 0.8] + [seconds / 5] * (seconds >= _LATE_START_SECONDS)
    judged = [_judge(points, stretch) for stretch in others]
    return next((other for other in judged if other.kind == "growing"), half)


def until_last_rise(points: list[Point]) -> list[Point]:
    """Without the plateau or the fall that follows the highest level."""
    peak = max(value for _, value in points)
    return points[: next(i for i, (_, value) in enumerate(points) if value > peak - 1) + 1]


def _judge(points: list[Point], seconds: float) -> Trend:
    start = points[-1][0] - seconds
    bins = groupby(
        (point for point in points if point[0] >= start),
        lambda point: min(int((point[0] - start) / seconds * _BINS), _BINS - 1),
    )
    # Temporary buffers come and go above the floor; a leak lifts the floor itself.
    floor = [min(group, key=lambda point: point[1]) for _, group in bins]
    if len(floor) < _LEAST_POINTS:
        return Trend("too-short")
    rate, scatter = _fit(floor)
    growth = rate * (floor[-1][0] - floor[0][0])
    if growth < max(_LEAST_GROWTH, 2 * scatter):
        return Trend("level", rate, floor[0], floor[-1])
    *pauses, since_last_rise = _pauses(floor, growth)
    if not pauses or since_last_rise > 1.9 * max(pauses):
        return Trend("level", rate, floor[0], floor[-1])
    is_steady = growth > 6 * scatter and _is_even(floor, rate)
    goes_on = since_last_rise < 2.5 * median(pauses) and not _is_tooth(points, start, growth)
    return Trend("growing" if is_steady and goes_on else "unclear", rate, floor[0], floor[-1])


def _fit(points: list[Point]) -> tuple[float, float]:
    """The slope of the best line, and the points' distance from it."""
    slope, offset = linear_regression(*zip(*points, strict=True))
    squares = sum((value - slope * time - offset) ** 2 for time, value in points)
    return slope, math.sqrt(squares / len(points))


def _pauses(floor: list[Point], growth: float) -> list[float]:
    """The time between one rise and the next, and lastly the time since."""
    rises, high = [floor[0][0]], floor[0][1]
    for time, value in floor:
        if value > high + growth / 50:
            rises.append(time)
            high = value
    return [after - before for before, after in pairwise([*rises, floor[-1][0]])]


def _is_even(floor: list[Point], rate: float) -> bool:
    """Every third gains its share, and the last is not much slower than the first."""
    marks = [floor[round((len(floor) - 1) * third / 3)] for third in range(4)]
    rates = [(after[1] - before[1]) / (after[0] - before[0]) for before, after in pairwise(marks)]
    return min(rates) > 0.4 * rate and rates[-1] > 0.7 * rates[0]


def _is_tooth(points: list[Point], start: float, growth: float) -> bool:
    """Whether an earlier slow climb went as high, and was given back before this one began."""
    earlier = [point for point in points if point[0] < start]
    top = points[-1][1]
    climb = [time for time, value in earlier if top - growth < value < top - growth / 4]
    return len(climb) > 2 and climb[-1] - climb[0] > (points[-1][0] - start) / 4
