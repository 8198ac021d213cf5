"""Kernel portability: parameter types by libclang, then a build on every device and standard."""

import sys
from typing import Any

from clprobe.experiments.inventory import Inventory
from clprobe.experiments.trial import NO_CACHES
from clprobe.harness import Harness, Job, Target
from clprobe.portability import builds, sources
from clprobe.portability.builds import CONTROL, DEFAULT, EXPERIMENT, SOURCE
from clprobe.portability.lint import lint
from clprobe.progress import progress
from clprobe.record import Step
from clprobe.record.kernels import KernelSource
from clprobe.worker import Event

Build = dict[str, Any]  # the name and details of a step to take


def run(
    harness: Harness,
    inventory: Inventory,
    files: list[str],
    include: list[str],
    define: list[str],
    std: str,
    build: bool,
) -> None:
    """An earlier result is replaced, since its files have probably been edited."""
    sources.check_macros(define)
    include = sources.checked_folders(include)
    given = [
        sources.read_source(name) for name in dict.fromkeys(files or [sources.DEFAULT_EXAMPLE])
    ]
    recorder = harness.recorder
    parsed: list[KernelSource] = []
    try:
        parsed.extend(lint(given, include, define, std, harness.timeout, harness.stop))
    finally:
        others = [step for step in recorder.record.steps if step.experiment != EXPERIMENT]
        recorder.set(kernel_sources=parsed, steps=others)
    if not build:
        return
    # A driver's compiler would do the same, with nothing to stop it.
    safe = [i for i, item in enumerate(parsed) if not item.failure or item.failure.kind != "memory"]
    arguments = {
        "texts": [sources.for_driver(source, define) for source in given],
        "folders": [[source.folder, *include] for source in given],
    }
    for target in _targets(harness, inventory) if safe else []:
        device = recorder.record.device(target.id)
        assert device
        progress(f"Building on {device.title}")
        standards = [*builds.offered_standards(device), DEFAULT]
        standards.sort(key=lambda offered: offered != builds.option_for(std))
        _build_all(harness, target, _plan(standards, safe), arguments)


def _targets(harness: Harness, inventory: Inventory) -> list[Target]:
    if sys.platform != "linux":
        reason = "building needs Linux"
    elif not (inventory.drivers or inventory.has_selector):
        reason = "no OpenCL driver is installed"
    else:
        inventory.survey()
        if targets := inventory.selected_targets():
            return targets
        reason = "no driver offers a device"
    skipped = Step(name=SOURCE, outcome="skipped", experiment=EXPERIMENT, error=reason)
    harness.recorder.add_step(skipped)
    return []


def _plan(standards: list[str], indices: list[int]) -> list[Build]:
    plan: list[Build] = []
    for std in standards:
        plan.append({"name": CONTROL, "details": {"std": std}})
        plan += [{"name": SOURCE, "details": {"std": std, "source": index}} for index in indices]
    return plan


def _is_news(event: Event) -> bool:
    step = event.get("step", {})
    return step.get("name") in (CONTROL, SOURCE) or step.get("outcome") != "ok"


def _build_all(
    harness: Harness, target: Target, pending: list[Build], arguments: dict[str, Any]
) -> None:
    """After a crash or a hang, a fresh worker takes the builds that are left."""
    while pending:
        job = Job(
            "build_matrix",
            EXPERIMENT,
            {**arguments, "builds": pending},
            target=target,
            environment=NO_CACHES,
            on_event=_is_news,
        )
        harness.run(job)
        last = job.steps[-1]
        if last.name not in (CONTROL, SOURCE) or last.outcome not in ("crash", "hang"):
            return
        pending = pending[pending.index({"name": last.name, "details": last.details}) + 1 :]
        if last.name == CONTROL:
            pending = [item for item in pending if item["details"]["std"] != last.details["std"]]
        if last.outcome == "hang":
            pending = _skip_after_hang(harness, last, pending)


def _skip_after_hang(harness: Harness, hung: Step, pending: list[Build]) -> list[Build]:
    """Waiting out the same hang at every standard would take minutes."""
    source = hung.details.get("source")
    skipped = [item for item in pending if source in (None, item["details"].get("source"))]
    reason = f"it hung at {builds.spell(str(hung.details['std']))}"
    place: dict[str, Any] = hung.model_dump(include={"experiment", "driver", "device"})
    for item in skipped:
        harness.recorder.add_step(Step(outcome="skipped", error=reason, **place, **item))
    left = [item for item in pending if item not in skipped]
    return left if any(item["name"] == SOURCE for item in left) else []
