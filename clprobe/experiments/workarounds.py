"""Tries the known environment variables on a driver that fails or offers no device."""

import os

from clprobe.drivers import Installed
from clprobe.experiments.trial import trial
from clprobe.harness import Harness
from clprobe.known_issues import Situation, matching
from clprobe.progress import progress


def try_known(harness: Harness, installed: Installed) -> None:
    record = harness.recorder.record
    driver = record.driver(installed.id)
    assert driver is not None
    failed = [step for step in record.steps if step.driver == driver.id and step.failed]
    situations = [Situation(record, driver, record.device(step.device), step) for step in failed]
    if driver.device_count == 0:
        situations.append(Situation(record, driver, state="empty"))
    issues = {issue.id: issue for found in situations for issue in matching(found, "")}
    for issue in issues.values():
        if issue.workaround.items() <= os.environ.items():
            continue
        shown = " ".join(f"{name}={value}" for name, value in issue.workaround.items())
        progress(f"Trying {shown}")
        variables = {name: os.path.expandvars(value) for name, value in issue.workaround.items()}
        result = trial(harness, "workaround", variables, installed)
        step = result.step
        step.details["environment"] = shown
        # Hiding the device that failed is no cure.
        if not step.failed and len(result.devices) < max(driver.device_count or 0, 1):
            step.outcome, step.error = (
                "error",
                ("a device is no longer listed" if result.devices else "no device is listed"),
            )
        harness.recorder.add_step(step)
        if not step.failed:
            return
