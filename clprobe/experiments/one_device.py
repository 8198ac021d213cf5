"""Runs a measuring probe on the best device that starts."""

from collections.abc import Callable
from typing import Any

from clprobe.experiments.inventory import Inventory
from clprobe.harness import Harness, Job, Target
from clprobe.progress import progress
from clprobe.record import Device
from clprobe.worker import Event


def measure(harness: Harness, job: Job) -> bool:
    """Whether the probe got as far as measuring."""
    started = False
    passed = set()

    def collect(event: Event) -> bool:
        nonlocal started
        started = started or "started" in event
        if (step := event.get("step")) and step["outcome"] == "ok":
            is_new = step["name"] not in passed  # a step that is repeated is kept once
            passed.add(step["name"])
            return is_new
        return True

    job.on_event = collect
    harness.run(job)
    return started


def on_best_device(
    harness: Harness,
    inventory: Inventory,
    experiment: str,
    probe: str,
    arguments: Callable[[Device], dict[str, Any]],
) -> Target | None:
    record = harness.recorder.record
    for target in inventory.candidates():
        device = record.device(target.id)
        assert device is not None
        progress(f"Measuring {device.title}: {probe.replace('_', ' ')}")
        earlier = {step.run for step in record.steps if step.experiment == experiment}
        if measure(
            harness, Job(probe, experiment, arguments(device), target=target, run=len(earlier))
        ):
            return target
    return None
