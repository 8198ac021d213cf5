"""Start-up: every driver alone, known workarounds for those that fail, then all together."""

import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from clprobe.drivers import Installed
from clprobe.experiments import together, workarounds
from clprobe.experiments.inventory import Inventory, Listing
from clprobe.experiments.trial import NO_CACHES
from clprobe.harness import Harness, Job
from clprobe.progress import progress
from clprobe.system.libraries import driver_related
from clprobe.worker import Event


def run(harness: Harness, inventory: Inventory) -> None:
    chosen: dict[str, list[int]] | None = None
    if inventory.needs_survey:
        inventory.survey()
        chosen = defaultdict(list)
        for target in inventory.selected_targets():
            chosen[target.driver.id].append(target.index)
    drivers = [
        driver
        for driver in inventory.drivers
        if chosen is None or driver.id in chosen or not inventory.selects_device
    ]
    for driver in drivers:
        progress(f"Checking {driver.library}")
        _check_alone(harness, inventory, driver, None if chosen is None else chosen[driver.id])
        workarounds.try_known(harness, driver)
    harness.run(*inventory.machine_jobs())
    if not inventory.selects_device:
        together.run(harness, drivers)


def _check_alone(
    harness: Harness, inventory: Inventory, driver: Installed, only: list[int] | None
) -> None:
    """After a crash or a hang, a fresh worker takes the steps that do not depend on that one."""
    fatal: dict[int, list[str]] = defaultdict(list)
    reported: set[tuple[int, str]] = set()
    while True:
        listing = inventory.listing(driver)

        def collect(event: Event, listing: Listing = listing) -> bool:
            keep = listing.collect(event)
            if (step := event.get("step")) and "device" in step:
                key = step["device"], step["name"]
                keep = key not in reported or step["outcome"] in ("crash", "hang")
                reported.add(key)
            return keep

        arguments = {"only": only, "fatal": fatal}
        job = Job("startup", "check", arguments, driver, environment=NO_CACHES, on_event=collect)
        harness.run(job, *inventory.machine_jobs())
        last = job.steps[-1]
        if last.outcome == "crash" and last.name == "load":
            listing.collect({"mapped": _libraries_loaded_before_crash(harness, driver)})
        if last.outcome not in ("crash", "hang") or last.device is None:
            return
        index = int(last.device.rsplit("/", 1)[1])
        if last.name in fatal[index]:
            return
        fatal[index].append(last.name)
        count = sum(device.driver == driver.id for device in harness.recorder.record.devices)
        only = [later for later in (range(count) if only is None else only) if later >= index]


def _libraries_loaded_before_crash(harness: Harness, driver: Installed) -> list[str]:
    """A dead worker cannot say what it had mapped, so crash again with the linker's trace on."""
    with tempfile.TemporaryDirectory(prefix="clprobe-") as scratch:
        trace = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{scratch}/trace"}
        harness.run(
            Job(
                "startup",
                "check",
                {"only": []},
                driver,
                environment=trace,
                on_event=lambda _: False,
            )
        )
        text = "".join(path.read_text(errors="replace") for path in Path(scratch).iterdir())
    # The driver's own turn comes after that of the libraries which it needs.
    loaded = [driver.library, *re.findall(r"calling init: (.+)", text)]
    return driver_related(map(os.path.realpath, loaded))
