"""Follows each fault through a comparison's versions."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Literal, NamedTuple

from clprobe import health
from clprobe.analysis import bandwidth
from clprobe.analysis.lineup import Stage, Track, subjects
from clprobe.record import Device, Finding, Record, Step
from clprobe.rules import judge

# "warning": suspected, on evidence too weak to call it a fault. Only "fault" and "ok" tell.
State = Literal["fault", "warning", "ok", "not tested"]

_CLAIMS = {"compute-units-mismatch": "compute_units", "memory-underreported": "global_mem_bytes"}
_NOTHING_TO_RUN_ON = {"no-platform", "no-device"}
_START_UP = ("list", "check", "clinfo")
_FULL_LISTING = 20  # properties; a clinfo that printed this many also built a kernel
_STEADY_HOST = 2  # a smaller slowdown is no sign of a collapse


@dataclass
class History:
    findings: dict[int, Finding]  # by the position of each stage that has the fault
    states: list[State]
    device: Device | None
    names: list[str]  # of the driver that it is about, at each stage

    @property
    def first_bad(self) -> int:
        return min(self.findings)

    @property
    def finding(self) -> Finding:
        return self.findings[self.first_bad]

    @property
    def first_fixed(self) -> int | None:
        return next((later for _, later in self.turns() if later not in self.findings), None)

    def turns(self) -> list[tuple[int, int]]:
        """Pairs of stages, neighbours among those that tell, between which it came or went."""
        known = [at for at, state in enumerate(self.states) if state in ("fault", "ok")]
        return [(a, b) for a, b in pairwise(known) if self.states[a] != self.states[b]]


def _raises(record: Record, finding: Finding, **changes: object) -> bool:
    """Whether the rules would find the same in a record that was changed so."""
    return any(
        (found.id, found.device, found.driver) == (finding.id, finding.device, finding.driver)
        for found in judge(record.model_copy(update=changes)).findings
    )


def _claim_is_sound(device: Device, finding: Finding, sick: Record) -> bool:
    """A figure that merely has fewer witnesses against it is no better."""
    claim = _CLAIMS[finding.id]
    if (figure := getattr(device, claim)) is None:
        return False
    devices = [
        item.model_copy(update={claim: figure}) if item.id == finding.device else item
        for item in sick.devices
    ]
    return not _raises(sick, finding, devices=devices)


def _steps_behind(finding: Finding, sick: Record) -> list[Step]:
    return [
        step
        for step in health.failures(sick)
        if (step.driver, step.device) == (finding.driver, finding.device)
        and _raises(sick, finding, steps=[step])
    ]


def _is_whole_paste(record: Record) -> bool:
    in_full = any(len(device.properties) > _FULL_LISTING for device in record.devices)
    return record.source.kind == "pasted" and record.source.complete and in_full


def _passed(record: Record, device: Device, failure: Step) -> bool:
    """Whether the device passed the step that failed elsewhere."""
    # Start-up's trivial kernel does not vouch for a benchmark's.
    any_will_do = failure.experiment in _START_UP or failure.name in ("context", "queue")
    if any(s.name == failure.name and s.device == device.id for s in health.failures(record)):
        return False
    if _is_whole_paste(record):
        return any_will_do and failure.name in ("query", "context", "build")
    return any(
        (step.name, step.device, step.outcome) == (failure.name, device.id, "ok")
        and (any_will_do or step.experiment == failure.experiment)
        for step in record.steps
    )


def _offers_more(record: Record, sick: Record) -> bool:
    """Whether a driver that gave nothing in `sick` was looked for here, and did no harm."""
    listed = len(subjects(record))
    return listed > len(subjects(sick)) or (listed > 0 and health.covers_all_drivers(record))


def _checked_same_source(record: Record, finding: Finding, sick: Record) -> bool:
    def files(of: Record) -> set[str]:
        return {PurePath(source.file).name for source in of.kernel_sources}

    if finding.kernel:
        sources = record.kernel_sources
        return any(kernel.name == finding.kernel for item in sources for kernel in item.kernels)
    built = any(step.experiment == "kernel" for step in record.steps)
    return files(sick) <= files(record) and (built or finding.id == "unparsable-source")


def _would_show(record: Record, device: Device | None, finding: Finding, sick: Record) -> bool:
    """Whether this record looked where the fault is; silence means nothing otherwise."""
    if finding.device and not device:
        return False
    if finding.id in _CLAIMS:
        return device is not None and _claim_is_sound(device, finding, sick)
    if finding.id == "host-bandwidth-collapse":
        change = bandwidth.change(record)
        on_it = change and (not device or change.series.device == device.id)
        return bool(change and on_it and change.factor < _STEADY_HOST)
    if finding.id == "drivers-clash":
        return "check" in record.source.settings and health.covers_all_drivers(record)
    if finding.id == "device-permission":
        return any(node.error is None for node in record.machine.device_nodes)
    if finding.id == "stall":
        return record.program is not None and record.source.complete
    if finding.file:
        return record.source.complete and _checked_same_source(record, finding, sick)
    steps = _steps_behind(finding, sick)
    if device:
        return bool(steps) and all(_passed(record, device, step) for step in steps)
    if steps and sick.source.kind == "pasted" and _is_whole_paste(record):
        return True  # the clinfo that broke off there ran to its end here
    return bool(steps or finding.id in _NOTHING_TO_RUN_ON) and _offers_more(record, sick)


class _Problem(NamedTuple):
    id: str
    track: int | None
    driver: str | None
    kernel: str | None
    file: str | None


def histories(lineup: list[Stage], tracks: list[Track]) -> list[History]:
    track_of = {
        (position, device.id): number
        for number, track in enumerate(tracks)
        for position, device in track.items()
    }
    # A live run names a driver after its library; a paste only numbers its platforms.
    drivers_are_named = all(stage.record.source.kind == "live" for stage in lineup)
    raised: dict[_Problem, dict[int, Finding]] = {}
    suspected = set()
    for position, stage in enumerate(lineup):
        for finding in stage.record.findings:
            problem = _Problem(
                finding.id,
                track_of.get((position, finding.device or "")),
                finding.driver if drivers_are_named and not finding.device else None,
                finding.kernel,
                finding.file and PurePath(finding.file).name,
            )
            if finding.severity == "fault":
                raised.setdefault(problem, {}).setdefault(position, finding)
            elif finding.severity == "warning":
                suspected.add((problem, position))
    found = []
    for problem, findings in raised.items():
        first = min(findings)
        track = {} if problem.track is None else tracks[problem.track]
        states: list[State] = []
        for position, stage in enumerate(lineup):
            if position in findings:
                states.append("fault")
            elif (problem, position) in suspected:
                states.append("warning")
            elif _would_show(
                stage.record, track.get(position), findings[first], lineup[first].record
            ):
                states.append("ok")
            else:
                states.append("not tested")
        names = [stage.name_for(track.get(at)) for at, stage in enumerate(lineup)]
        found.append(History(findings, states, track.get(first), names))
    return found
