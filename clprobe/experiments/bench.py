"""Is the device as fast as it should be?"""

from clprobe.experiments.inventory import Inventory
from clprobe.experiments.one_device import on_best_device
from clprobe.harness import Harness
from clprobe.identity import gpu_of, shares_host_memory
from clprobe.record import Device, Record
from clprobe.system.host import available_memory_bytes
from clprobe.units import GIB, MIB


def _most_bytes(record: Record, device: Device) -> int:
    """The size for each of two buffers that leaves room for a desktop and for the host."""
    limits = [4 * GIB, (device.global_mem_bytes or GIB) // 4]
    limits.append(device.number("CL_DEVICE_MAX_MEM_ALLOC_SIZE") or GIB)
    if (gpu := gpu_of(record, device)) and gpu.memory_free_bytes:
        limits.append(gpu.memory_free_bytes // 4)
    if shares_host_memory(record, device):
        beyond_cache = max(512 * MIB, 8 * (record.machine.last_level_cache_bytes or 0))
        limits += [beyond_cache, available_memory_bytes() // 8]
    return min(limits)


def run(harness: Harness, inventory: Inventory, extended: bool) -> None:
    record = harness.recorder.record
    on_best_device(
        harness,
        inventory,
        "bench",
        "benchmark",
        lambda device: {"most_bytes": _most_bytes(record, device), "extended": extended},
    )
