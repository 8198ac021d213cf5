"""Lines up a comparison's inputs: which are one version, and which devices are the same."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from clprobe.identity import hardware_of
from clprobe.record import Device, Record

_FLEET_MACHINES = 3
_FLEET_INPUTS = 8


def main_device(record: Record) -> Device | None:
    """The one that was measured, else the first GPU, else the first."""
    measured = {item.device for item in record.measurements}
    return min(record.devices, key=lambda d: (d.id not in measured, d.type != "GPU"), default=None)


def driver_name(record: Record) -> str:
    if record.source.kind == "transcribed" and record.source.label:
        return record.source.label
    if device := main_device(record):
        return " ".join(filter(None, [device.platform, device.driver_version])) or "unknown driver"
    return record.drivers[0].title if len(record.drivers) == 1 else "no device"


def member_name(record: Record, position: int) -> str:
    name = record.source.label or (record.machine.id and f"machine {record.machine.id}")
    return f"input {position + 1}" + (f" ({name})" if name else "")


def faults(record: Record) -> frozenset[str]:
    return frozenset(finding.id for finding in record.findings if finding.severity == "fault")


@dataclass
class Stage:
    """One version: a single input, or several that ran the same driver on like hardware."""

    name: str
    members: dict[int, Record]  # by position among the inputs
    record: Record = field(init=False)  # a typical member

    def __post_init__(self) -> None:
        [(usual, _)] = Counter(map(faults, self.members.values())).most_common(1)
        self.record = next(record for record in self.members.values() if faults(record) == usual)


def _kind(record: Record) -> tuple[str, str | None]:
    device = main_device(record)
    return driver_name(record), device.name if device else None


def _conditions(record: Record) -> object:
    machine = record.machine
    return _kind(record), machine.id, machine.kernel, machine.environment, faults(record)


def stages(comparison: Record) -> list[Stage]:
    numbered = list(enumerate(comparison.inputs))
    machines = {record.machine.id for _, record in numbered} - {None}
    kinds: dict[object, dict[int, Record]] = {}
    for position, record in numbered:
        kinds.setdefault(_kind(record), {})[position] = record
    if len(machines) >= _FLEET_MACHINES or len(numbered) >= _FLEET_INPUTS:
        groups = list(kinds.values())
    elif len(kinds) > 1:  # neighbours that differ in nothing are repeats of one version
        groups = [dict(run) for _, run in groupby(numbered, lambda item: _conditions(item[1]))]
    else:
        groups = [{position: record} for position, record in numbered]
    names = [driver_name(next(iter(group.values()))) for group in groups]
    repeated = {name for name, times in Counter(names).items() if times > 1}
    return [
        Stage(
            f"{name}, {member_name(*next((r, p) for p, r in group.items()))}"
            if name in repeated
            else name,
            group,
        )
        for name, group in zip(names, groups, strict=True)
    ]


Listing = tuple[Record, Device]


def _cpu_name(record: Record, device: Device) -> str:
    return record.machine.cpu or device.name or ""


def _likeness(first: Listing, second: Listing) -> tuple[bool, ...] | None:
    """None for different hardware; else larger for a surer match."""
    (one_record, one), (other_record, other) = first, second
    if one.is_software != other.is_software or (one.type and other.type and one.type != other.type):
        return None
    same_name = bool(one.name) and one.name == other.name
    same_place = bool(one.pci_address) and one.pci_address == other.pci_address
    if one.type == "CPU" and not one.is_software:
        # PoCL puts its own prefix before the CPU's name.
        shorter, longer = sorted([_cpu_name(*first), _cpu_name(*second)], key=len)
        alike = same_name or (bool(shorter) and shorter in longer)
    else:
        chips = hardware_of(*first), hardware_of(*second)
        same_chip = bool(chips[0] and chips[1] and chips[0].codename == chips[1].codename)
        same_board = bool(one.board_name) and one.board_name == other.board_name
        if chips[0] and chips[1] and chips[0].matched_by == chips[1].matched_by == "board name":
            same_chip = chips[0].label == chips[1].label
            same_name = same_name and same_chip
        one_machine = (
            one_record.machine.id is not None and one_record.machine.id == other_record.machine.id
        )
        # Mesa writes its versions into the name, in brackets.
        same_stem = (
            bool(one.name) and str(one.name).split(" (")[0] == str(other.name).split(" (")[0]
        )
        alike = (
            same_name
            or same_chip
            or same_board
            or (same_place and one_machine)
            or (same_stem and not chips[0])
        )
    if not alike:
        return None
    return same_place, one.platform == other.platform, same_name


def counterpart(listing: Listing, record: Record) -> Device | None:
    scored = [
        (score, device)
        for device in record.devices
        if (score := _likeness(listing, (record, device)))
    ]
    return max(scored, key=lambda entry: entry[0])[1] if scored else None


Track = dict[int, Device]  # one piece of hardware, by the position of each stage that lists it


def tracks(lineup: list[Stage]) -> list[Track]:
    found: list[Track] = []
    for position, stage in enumerate(lineup):
        record = stage.record
        measured = {item.device for item in record.measurements}
        pairs = []
        for track in found:
            last = max(track)
            was_measured = any(m.device == track[last].id for m in lineup[last].record.measurements)
            for device in record.devices:
                if score := _likeness((lineup[last].record, track[last]), (record, device)):
                    # Two drivers measured on one device are what the user means to compare.
                    pairs.append(((was_measured and device.id in measured, *score), track, device))
        placed = set()
        for _, track, device in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if position not in track and device.id not in placed:
                track[position] = device
                placed.add(device.id)
        found += [{position: device} for device in record.devices if device.id not in placed]
    return found
