"""Does creating a context slow the host's memory?"""

import os
import time

import psutil

from clprobe.experiments.inventory import Inventory
from clprobe.harness import Harness, Job, Target
from clprobe.progress import progress
from clprobe.record import Measurement, Sample
from clprobe.system.host import available_memory_bytes, last_level_cache_bytes
from clprobe.units import MIB
from clprobe.worker import Event

_EDGE_SECONDS = 1.5  # watched before creation, and after release
_LOAD_SECONDS = 0.5


def buffer_bytes() -> int:
    """For each of two buffers: well past the last-level cache, within a modest footprint."""
    cache = last_level_cache_bytes() or 64 * MIB
    wanted = max(min(max(8 * cache, 64 * MIB), 256 * MIB), cache)
    return min(wanted, available_memory_bytes() // 6)


def streaming_copies() -> dict[str, str]:
    """Makes glibc copy a chunk as it would a whole large buffer: past the cache."""
    tunables = [os.environ.get("GLIBC_TUNABLES"), f"glibc.cpu.x86_non_temporal_threshold={MIB}"]
    return {"GLIBC_TUNABLES": ":".join(filter(None, tunables))}


def run(
    harness: Harness,
    inventory: Inventory,
    seconds: float,
    operations: list[str],
    delay: float,
    poll: bool,
) -> None:
    if not (targets := inventory.candidates()):
        return
    if delay:
        progress(f"Starting in {delay:g} s; take your hands off the mouse and keyboard")
        if harness.stop.wait(delay):
            raise KeyboardInterrupt
    size = buffer_bytes()
    arguments = {
        "buffer_bytes": size,
        "operations": list(dict.fromkeys(["copy", *operations])),
        "phases": {"before": _EDGE_SECONDS, "context": seconds, "released": _EDGE_SECONDS},
    }
    duration = seconds + 2 * _EDGE_SECONDS
    # The control goes first: a slowdown that outlives the context must not reach it.
    progress(f"Host bandwidth: control run with no context ({duration:g} s)")
    harness.run(Job("host_bandwidth", "host", arguments, environment=streaming_copies()))
    for attempt, target in enumerate(targets):
        progress(f"Host bandwidth: run with a context on {target.id} ({duration:g} s)")
        job = _Watched(harness, target, attempt).run(arguments, size, poll)
        if ("host-copy", None) in job.series:
            harness.recorder.update_measurement(
                job.series["host-copy", None], details={"buffer_bytes": size}
            )
        if any(step.name == "context" and step.outcome == "ok" for step in job.steps):
            return


class _Watched:
    """The run with a context, and the witnesses that share its time axis."""

    def __init__(self, harness: Harness, target: Target, attempt: int) -> None:
        self._harness, self._target, self._attempt = harness, target, attempt
        self._origin: float | None = None

    def _note_origin(self, event: Event) -> bool:
        self._origin = event.get("origin", self._origin)
        return True

    def _align(self, event: Event) -> bool:
        if "sample" not in event or self._origin is None:
            return False
        event["sample"]["time"] = round(event["sample"]["time"] - self._origin, 4)
        return bool(event["sample"]["time"] >= 0)

    def _job(self, probe: str, arguments: dict[str, object]) -> Job:
        return Job(
            probe,
            "host",
            arguments,
            environment=streaming_copies(),
            run=self._attempt,
            on_event=self._align,
        )

    def run(self, arguments: dict[str, object], size: int, poll: bool) -> Job:
        main = Job(
            "host_bandwidth",
            "host",
            arguments,
            target=self._target,
            environment=streaming_copies(),
            run=self._attempt,
            on_event=self._note_origin,
        )
        witnesses = [self._job("host_bystander", {"buffer_bytes": size // 2})]
        witnesses += [self._job("clocks", {})] * poll
        recorder = self._harness.recorder
        load = recorder.add_measurement(
            Measurement(name="cpu-load", unit="cores", run=self._attempt)
        )
        with self._harness.started(main, *witnesses) as workers:
            polled = time.monotonic()
            psutil.cpu_percent(percpu=True)
            while workers[0].running:
                self._harness.pump(workers)
                if time.monotonic() - polled > _LOAD_SECONDS:
                    polled, cores = time.monotonic(), sum(psutil.cpu_percent(percpu=True)) / 100
                    if self._origin:
                        recorder.add_sample(
                            load, Sample(round(cores, 2), round(polled - self._origin, 4))
                        )
        return main
