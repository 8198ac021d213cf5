"""Are the reported compute units and memory true?"""

from clprobe import expectations
from clprobe.analysis.witnesses import memory_witnesses
from clprobe.experiments.inventory import Inventory
from clprobe.experiments.one_device import measure, on_best_device
from clprobe.harness import Harness, Job
from clprobe.identity import shares_host_memory
from clprobe.progress import progress
from clprobe.record import Device, Record
from clprobe.system.host import available_memory_bytes
from clprobe.units import GIB, MIB, size

_SIMULATOR_BYTES = 16 * MIB


def _fill_limit(record: Record, device: Device, user_limit_gib: float | None) -> int:
    """The reported size, or more where a witness says there is more; never the host's last."""
    claimed = [w.value for w in memory_witnesses(record, device) if w.agrees is False and w.value]
    limits = [max([device.global_mem_bytes or GIB, *claimed])]
    if shares_host_memory(record, device):
        limits.append(available_memory_bytes() // 2)
    if user_limit_gib:
        limits.append(user_limit_gib * GIB)
    elif "oclgrind" in (device.platform or "").lower():
        limits.append(_SIMULATOR_BYTES)
    return int(min(limits))


def run(
    harness: Harness,
    inventory: Inventory,
    expect: list[str],
    fill_memory: bool,
    fill_limit_gib: float | None,
) -> None:
    expected, record = expectations.parse(expect), harness.recorder.record
    if expected and (meant := inventory.intended()):
        meant.expected |= expected
        harness.recorder.put_device(meant)
    elif expected:
        progress("No driver lists the GPU, so what you expect of it cannot be checked")
    target = on_best_device(harness, inventory, "claims", "compute_units", lambda _: {})
    if fill_memory and target and (device := record.device(target.id)):
        limit = _fill_limit(record, device, fill_limit_gib)
        progress(f"Filling up to {size(limit)} of {device.title}")
        measure(harness, Job("memory_fill", "claims", {"limit_bytes": limit}, target=target))
