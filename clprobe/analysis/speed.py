"""Faster, slower, same or inconclusive, judged against the noise between processes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median, variance

from clprobe.analysis import bandwidth
from clprobe.analysis.limits import BENCHMARKS
from clprobe.analysis.lineup import Stage, Track, counterpart
from clprobe.record import Device, Record

CONFIDENCE = 0.99
_ENOUGH_PROCESSES = 3
_BUSY_SHARE = 0.25
NAMES = [*BENCHMARKS, "host-copy"]


def usual_noise(name: str, device: Device) -> float:
    """The standard deviation of a logarithm between processes, where too few ran to show it."""
    if name in ("launch-latency", "host-copy") or name.endswith("-pageable"):
        return 0.25
    if "-to-" in name:
        return 0.15
    return 0.12 if device.type == "CPU" or device.is_software else 0.01


def margin(name: str, device: Device) -> float:
    """A change smaller than this is not worth a bug report."""
    return math.log(1.05 if usual_noise(name, device) < 0.1 else 1.1)


def process_values(record: Record, device: Device, name: str) -> list[float]:
    """One figure for each process. Samples within a process agree far better than these do."""
    if name == "host-copy":
        change = bandwidth.change(record)
        return [change.settled] if change and change.series.device == device.id else []
    return [
        m.value
        for m in record.measurements
        if (m.name, m.device) == (name, device.id) and m.value and m.value > 0
    ]


def member_values(stage: Stage, device: Device) -> dict[str, dict[int, list[float]]]:
    """By measurement, then by the input's position."""
    values: dict[str, dict[int, list[float]]] = {name: {} for name in NAMES}
    for position, record in stage.members.items():
        theirs = device if record is stage.record else counterpart((stage.record, device), record)
        for name in NAMES:
            if theirs and (found := process_values(record, theirs, name)):
                values[name][position] = found
    return values


@dataclass
class Difference:
    name: str
    device: Device
    earlier: Stage
    later: Stage
    before: list[float]
    after: list[float]

    def __post_init__(self) -> None:
        from scipy.special import stdtrit

        noise = usual_noise(self.name, self.device)
        sides = [[math.log(value) for value in values] for values in (self.before, self.after)]
        # Welch's interval. A few processes can agree by luck, hence the floor.
        shares = [
            (max(variance(side), (noise / 3) ** 2) / len(side), len(side) - 1)
            if len(side) >= _ENOUGH_PROCESSES
            else (max(noise**2, variance(side) if len(side) > 1 else 0) / len(side), 1000)
            for side in sides
        ]
        total = sum(share for share, _ in shares)
        freedom = total**2 / sum(share**2 / degrees for share, degrees in shares)
        reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(total)
        shift = fmean(sides[1]) - fmean(sides[0])
        gain = -shift if self.name == "launch-latency" else shift
        # The later one's speed over the earlier one's, and the interval's ends.
        self.ratio, self.low, self.high = (
            math.exp(min(gain + offset, 700)) for offset in (0, -reach, reach)
        )

    @property
    def disturbed(self) -> bool:
        """Other load that repeated processes did not get to average out."""
        on_cpu = usual_noise(self.name, self.device) >= 0.1
        return on_cpu and any(
            len(values) < _ENOUGH_PROCESSES and _was_busy(stage.record)
            for stage, values in ((self.earlier, self.before), (self.later, self.after))
        )

    @property
    def verdict(self) -> str:
        edge = math.exp(margin(self.name, self.device))
        if self.disturbed:
            return "inconclusive"
        if self.high < 1 / edge:
            return "slower"
        if self.low > edge:
            return "faster"
        return "same" if 1 / edge <= self.low and self.high <= edge else "inconclusive"


def _was_busy(record: Record) -> bool:
    return any(m.name == "other-load" and (m.value or 0) > _BUSY_SHARE for m in record.measurements)


def differences(lineup: list[Stage], tracks: list[Track]) -> Iterator[Difference]:
    """Each measurement against the nearest earlier stage that has it."""
    for track in tracks:
        if len(track) < 2:
            continue
        values = {
            position: member_values(lineup[position], device) for position, device in track.items()
        }
        for name in NAMES:
            pooled = {
                position: [value for member in found[name].values() for value in member]
                for position, found in values.items()
                if found[name]
            }
            for first, second in pairwise(pooled):
                yield Difference(
                    name,
                    track[second],
                    lineup[first],
                    lineup[second],
                    pooled[first],
                    pooled[second],
                )


@dataclass
class Outlier:
    position: int
    name: str
    value: float
    usual: float

    @property
    def is_slower(self) -> bool:
        return (self.value < self.usual) != (self.name == "launch-latency")


def outliers(stage: Stage, device: Device) -> Iterator[Outlier]:
    """Members five robust deviations from their group's median."""
    for name, members in member_values(stage, device).items():
        if len(members) < _ENOUGH_PROCESSES:
            continue
        logs = {position: math.log(median(values)) for position, values in members.items()}
        centre = median(logs.values())
        spread = 1.4826 * median(abs(value - centre) for value in logs.values())
        reach = max(5 * spread, 3 * usual_noise(name, device), 2 * margin(name, device))
        for position, value in logs.items():
            if abs(value - centre) > reach:
                yield Outlier(position, name, math.exp(value), math.exp(centre))
