"""Whether listings in two records are the same hardware, whatever their drivers call it."""

import re
from functools import lru_cache

from clprobe.hardware import Hardware
from clprobe.identity import hardware_of
from clprobe.record import Device, Record

Listing = tuple[Record, Device]

_DECORATION = re.compile(
    r"\((?:tm|r)\)|[™®]"
    r"|^(?:cpu|pthread|basic)(?:-[a-z0-9_]+)*-"  # PoCL's device kind and LLVM target
    r"|(?<=\w):(?:sramecc|xnack)[+-].*"  # ROCm's target features
)
# Many different chips go by these.
_GENERIC = {"", "radeon graphics", "graphics", "hd graphics", "uhd graphics"}


@lru_cache(maxsize=1024)
def bare_name(name: str | None) -> str:
    """A name without the vendor, and without what drivers add and change between versions."""
    text = _DECORATION.sub(" ", (name or "").lower())
    words = text.partition("(")[0].split()  # Mesa writes its versions in brackets
    return " ".join(word for word in words if word not in ("amd", "ati", "nvidia", "intel"))


def same_part(one: Hardware, other: Hardware) -> bool:
    if one.matched_by == other.matched_by == "board name":
        return one.label == other.label
    counts = one.compute_units, other.compute_units
    if one.exhaustive and other.exhaustive and all(counts) and not counts[0] & counts[1]:
        return False
    return bool(set(one.codename.split(" / ")) & set(other.codename.split(" / ")))


def _names(record: Record, device: Device) -> set[str]:
    cpu = record.machine.cpu if device.type == "CPU" and not device.is_software else None
    return {bare_name(name) for name in (device.name, device.board_name, cpu)} - _GENERIC


def same_device(first: Listing, second: Listing) -> bool:
    (one_record, one), (other_record, other) = first, second
    if one.is_software != other.is_software or len({one.type, other.type} - {None}) > 1:
        return False
    ours, theirs = hardware_of(*first), hardware_of(*second)
    if ours and theirs:
        return same_part(ours, theirs)
    if (one.name and one.name == other.name) or _names(*first) & _names(*second):
        return True
    one_machine = one_record.machine.id and one_record.machine.id == other_record.machine.id
    return bool(one_machine) and (
        one.hardware_key == other.hardware_key and one.hardware_key in ("CPU", one.pci_address)
    )
