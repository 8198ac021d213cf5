"""Follows each fault through a comparison's versions."""

from dataclasses import dataclass

from clprobe import health
from clprobe.analysis import bandwidth
from clprobe.analysis.lineup import Stage, Track
from clprobe.record import Device, Finding, Record

_CLAIMS = {"compute-units-mismatch": "compute_units", "memory-underreported": "global_mem_bytes"}
_NOTHING_TO_RUN_ON = {"no-platform", "no-device", "driver-load-failed"}
_NEEDS_EXPERIMENT = {"drivers-clash": "check", "device-permission": "selection", "stall": "watch"}
_FULL_LISTING = 20  # properties; a clinfo that printed this many also built a kernel


@dataclass
class History:
    finding: Finding  # as first raised
    states: list[bool | None]  # for each stage: has it, lacks it, or could not have shown it
    findings: dict[int, Finding]

    def turns(self) -> list[tuple[int, int]]:
        """Pairs of stages, neighbours among those that tell, between which it came or went."""
        known = [position for position, state in enumerate(self.states) if state is not None]
        return [
            (a, b)
            for a, b in zip(known, known[1:], strict=False)
            if self.states[a] != self.states[b]
        ]


def _would_show(record: Record, device: Device | None, finding: Finding, sick: Record) -> bool:
    """Whether this record looked where the fault is; silence means nothing otherwise."""
    if finding.device and not device:
        return False
    if claim := _CLAIMS.get(finding.id):
        # The same figure with fewer witnesses against it is no change in the driver.
        figure = getattr(device, claim)
        return figure is not None and figure != getattr(sick.device(finding.device), claim)
    if finding.id == "host-bandwidth-collapse":
        return bandwidth.change(record) is not None
    if finding.id in _NOTHING_TO_RUN_ON and not finding.device:
        return bool(record.devices)
    if experiment := _NEEDS_EXPERIMENT.get(finding.id):
        return experiment in record.source.settings and record.source.complete
    failed = {
        s.name
        for s in health.failures(sick)
        if (s.driver, s.device) == (finding.driver, finding.device)
    }
    if not failed:
        return bool(record.kernel_sources) and record.source.complete
    passed = {
        s.name
        for s in record.steps
        if s.outcome == "ok" and s.device in (None, device and device.id)
    }
    if record.devices:
        passed |= {"load", "list"}
    if (
        record.source.kind == "pasted"
        and record.source.complete
        and device
        and len(device.properties) > _FULL_LISTING
    ):
        passed |= {"context", "build"}
    return bool(failed & passed)


def histories(lineup: list[Stage], tracks: list[Track]) -> list[History]:
    track_of = {
        (position, device.id): n
        for n, track in enumerate(tracks)
        for position, device in track.items()
    }
    raised: dict[tuple[object, ...], dict[int, Finding]] = {}
    doubted = set()
    for position, stage in enumerate(lineup):
        for finding in stage.record.findings:
            key = finding.id, track_of.get((position, finding.device or "")), finding.kernel
            if finding.severity == "fault":
                raised.setdefault(key, {}).setdefault(position, finding)
            elif finding.severity == "warning":
                doubted.add((key, position))
    found = []
    for (finding_id, number, kernel), findings in raised.items():
        first = min(findings)
        track = tracks[number] if isinstance(number, int) else {}
        states: list[bool | None] = []
        for position, stage in enumerate(lineup):
            tells = ((finding_id, number, kernel), position) not in doubted and _would_show(
                stage.record, track.get(position), findings[first], lineup[first].record
            )
            states.append(True if position in findings else False if tells else None)
        found.append(History(findings[first], states, findings))
    return found
