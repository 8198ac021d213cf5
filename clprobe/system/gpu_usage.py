"""How full and how busy a whole GPU is. These reads can block, so only workers make them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pynvml

from clprobe.system.files import read, read_int
from clprobe.system.nvml import ask


@dataclass
class Usage:
    used: int | None = None
    free: int | None = None
    load: float | None = None
    # Bytes by pid, as NVML lists them. The pids may be those of another namespace.
    processes: dict[int, int | None] = field(default_factory=dict)

    @property
    def answered(self) -> bool:
        return self.used is not None or self.load is not None


def from_nvml(handle: Any) -> Usage:
    memory = ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
    rates = ask(pynvml.nvmlDeviceGetUtilizationRates, handle)
    listed = ask(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or []
    return Usage(
        used=memory.used if memory else None,
        free=memory.free if memory else None,
        load=rates.gpu if rates else None,
        processes={process.pid: process.usedGpuMemory for process in listed},
    )


def from_sysfs(folder: Path) -> Usage:
    """amdgpu's files. Intel's drivers have none like them."""
    if read(folder / "power/runtime_status") == "suspended":  # reading on would wake it
        return Usage(load=0) if (folder / "gpu_busy_percent").exists() else Usage()
    used, total = (read_int(folder / f"mem_info_vram_{name}") for name in ("used", "total"))
    free = total - used if total and used is not None else None
    return Usage(used, free, read_int(folder / "gpu_busy_percent"))
