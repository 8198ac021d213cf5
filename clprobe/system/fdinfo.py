"""Which GPUs a process has open, and the kernel's DRM client usage statistics for them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clprobe.system.files import read

_GPU_NODE = re.compile(r"/dev/(dri/(card|renderD)\d+|nvidia(ctl|\d+)|mali\d+|dxg)")
_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20}
_OWN_REGION = re.compile(r"(vram|local)\d*")
_HOST_REGION = re.compile(r"(gtt|cpu|system|memory)\d*")


def open_nodes(root: Path, pid: int) -> dict[str, str] | None:
    """GPU device nodes by descriptor; None if the process is closed to this user."""
    folder = f"{root}/proc/{pid}/fd"
    nodes = {}
    try:
        for descriptor in os.listdir(folder):  # noqa: PTH208 - pathlib triples the cost
            with suppress(FileNotFoundError):
                target = os.readlink(f"{folder}/{descriptor}")  # noqa: PTH115
                if _GPU_NODE.fullmatch(target):
                    nodes[descriptor] = target
    except PermissionError:
        return None
    except OSError:
        return {}
    return nodes


@dataclass(frozen=True)
class Client:
    """One opening of a GPU, which several descriptors and processes may share."""

    gpu: str
    id: str
    numbers: dict[str, int]  # by key, less its "drm-"; memory in bytes

    def under(self, prefix: str) -> dict[str, int]:
        found = self.numbers.items()
        return {key.removeprefix(prefix): n for key, n in found if key.startswith(prefix)}

    def memory(self, *, in_host: bool) -> int | None:
        # What is allocated beats what is resident: eviction would make a leak level off.
        regions = self.under("memory-") | self.under("resident-") | self.under("total-")
        wanted = _HOST_REGION if in_host else _OWN_REGION
        sizes = [size for region, size in regions.items() if wanted.fullmatch(region)]
        return sum(sizes) if sizes else None


def client(root: Path, pid: int, descriptor: str) -> Client | None:
    text = read(root / f"proc/{pid}/fdinfo/{descriptor}") or ""
    keys = dict(re.findall(r"^drm-([^:\s]+):[ \t]*(.*)$", text, re.MULTILINE))
    if "driver" not in keys:
        return None
    numbers = {
        key: int(match[1]) * _UNITS.get(match[2], 1)
        for key, value in keys.items()
        if (match := re.fullmatch(r"(\d+) ?(\w*)", value))
    }
    identity = keys.get("client-id", f"{pid}/{descriptor}")
    return Client(keys.get("pdev", keys["driver"]), identity, numbers)


class EngineLoad:
    """Turns one GPU's busy counters into the load of its busiest engine."""

    def __init__(self) -> None:
        self._before: dict[tuple[str, str], tuple[int, float]] = {}

    def percent(self, clients: Iterable[Client], now: float) -> float | None:
        counters, loads = {}, dict[str, float]()
        for item in clients:
            capacities, cycles = item.under("engine-capacity-"), item.under("cycles-")
            engines = {
                engine: (busy, now * 1e9)
                for engine, busy in item.under("engine-").items()
                if not engine.startswith("capacity-")
            }
            for engine, total in item.under("total-cycles-").items():
                engines[engine] = (cycles.get(engine, 0), total)
            for engine, (busy, clock) in engines.items():
                was_busy, was_clock = self._before.get((item.id, engine), (busy, clock))
                busy = max(busy, was_busy)  # a counter may step back, and catch up later
                counters[item.id, engine] = busy, clock
                if clock > was_clock:
                    share = (busy - was_busy) / (clock - was_clock) / (capacities.get(engine) or 1)
                    loads[engine] = loads.get(engine, 0) + 100 * share
        self._before = counters
        return min(max(loads.values()), 100) if loads else None
