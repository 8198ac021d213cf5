"""A step that failed, crashed or hung, in any experiment or paste."""

import re
from collections.abc import Iterator

from clprobe import health
from clprobe.identity import same_hardware
from clprobe.known_issues import Situation, explanation
from clprobe.record import Device, Driver, Finding, Record, Severity, Step
from clprobe.units import count, size

# Step -> the finding for its error, and what a sentence calls it.
_STEPS = {
    "registration": ("driver-load-failed", "Loading the driver"),
    "load": ("driver-load-failed", "Loading the driver"),
    "list": ("no-device", "Listing devices"),
    "query": ("launch-failed", "A query of the device"),
    "context": ("context-failed", "Context creation"),
    "queue": ("queue-failed", "Queue creation"),
    "buffer": ("buffer-failed", "Buffer creation"),
    "build": ("build-failed", "Building a kernel"),
    "launch": ("launch-failed", "Launching a kernel"),
    "read": ("read-failed", "Reading a buffer back"),
    "verify": ("wrong-result", "Checking a kernel's answer"),
    "release": ("release-failed", "Releasing the context"),
}
_OUT_OF_HOST_MEMORY = -6


def findings(record: Record) -> Iterator[Finding]:
    seen = set()
    for step in health.failures(record):
        if step.name == "load" and step.driver is None and step.code == -1001:
            continue  # the loader's way of saying that there is no platform
        found = _finding(record, step)
        if (key := (found.id, step.driver, step.device)) not in seen:
            seen.add(key)
            yield found


def answers(record: Record) -> Iterator[str]:
    tested = {step.device for step in record.steps if step.experiment == "check" and step.device}
    if tested:
        passed = health.verified_devices(record)
        names = f": {'; '.join(device.title for device in passed)}" if passed else ""
        yield f"Start-up: {len(passed)} of {count(len(tested), 'device')} passed every step{names}."


def _finding(record: Record, step: Step) -> Finding:
    driver, device = record.driver(step.driver), record.device(step.device)
    subject = device.title if device else driver.title if driver else "this driver"
    finding_id, action = _STEPS.get(step.name, ("launch-failed", f"The {step.name} measurement"))
    summary = f"{action} fails on {subject}."
    if step.outcome in ("crash", "hang"):
        finding_id = f"driver-{step.outcome}"
        summary = f"{action} {'crashes' if step.outcome == 'crash' else 'hangs'} on {subject}."
    elif step.name == "verify" or step.details.get("wrong_result"):
        finding_id, summary = (
            "wrong-result",
            f"{subject} gives a wrong answer and reports no error.",
        )
    cause, remedy, reference = explanation(
        Situation(record, driver, device, step), "unsupported-gpu", ""
    )
    severity: Severity = "fault"
    if finding_id == "driver-load-failed" and driver:
        summary = f"The driver {driver.title} does not load."
        cause, remedy, severity = _load_failure(record, driver, step, cause, remedy)
    if step.outcome == "hang":
        remedy = remedy or "If this machine is merely slow, allow more time with --timeout."
    advice = [health.passing_workaround(record, driver), _alternative(record, device), remedy]
    fallback = "Attach this report to a bug report for the driver, or try another version of it."
    return Finding(
        id=finding_id,
        severity=severity,
        summary=summary,
        evidence=[*health.step_evidence(step), *_circumstances(record, driver, step)],
        cause=cause,
        advice=" ".join(filter(None, advice)) or fallback,
        reference=reference,
        device=step.device,
        driver=step.driver,
    )


def _circumstances(record: Record, driver: Driver | None, step: Step) -> Iterator[str]:
    free = record.machine.memory_available_bytes
    if step.code == _OUT_OF_HOST_MEMORY and free:
        yield f"{size(free)} of RAM was free."
    peers = [s for s in record.steps if (s.driver, s.experiment) == (step.driver, step.experiment)]
    passed = [s.name for s in peers if s.device and s.device == step.device and s.outcome == "ok"]
    if passed:
        yield f"These steps succeeded: {', '.join(dict.fromkeys(passed))}."
    if driver and driver.registrations and not step.device:
        yield f"Registered by {', '.join(driver.registrations)}."
    for tried in record.steps:
        if tried.experiment == "workaround" and tried.driver == step.driver and tried.failed:
            yield f"{tried.details.get('environment')} was tried and did not help: {tried.result}."


def _alternative(record: Record, device: Device | None) -> str | None:
    for other in health.verified_devices(record):
        if device and other in same_hardware(record, device):
            return f"Use {other.platform} {other.driver_version}, which passed every step on this device."
    return None


def _load_failure(
    record: Record, driver: Driver, step: Step, cause: str | None, remedy: str | None
) -> tuple[str | None, str | None, Severity]:
    missing = re.match(r"(.+?): cannot open shared object file: No such", step.error or "")
    own_library = bool(missing and missing[1] == driver.library)
    icds = " ".join(path for path in driver.registrations if path.endswith(".icd"))
    if step.name == "registration":
        remedy = "Make the file readable, with the library's name on its only line, or remove it."
    elif own_library:
        cause = f"{driver.library} is registered, but is not installed where the linker looks."
        removal = f", or remove the registration: sudo rm {icds}" if icds else "."
        remedy = f"Reinstall that driver, or give the library's full path{removal}"
    elif missing:
        cause = f"The driver needs {missing[1]}, which is not installed where the linker looks."
        remedy = (
            f"Install the package that provides {missing[1]}; `ldd {driver.library}` lists all."
        )
    vendor = health.library_vendor(driver.library)
    others_work = any(
        device.driver != driver.id and health.origin(record, device) != "embedded"
        for device in health.working_devices(record)
    )
    if vendor:
        unneeded = all(gpu.vendor != vendor for gpu in record.machine.gpus)
    else:
        names_nothing = own_library or (step.name == "registration" and not driver.device_count)
        unneeded = names_nothing and not health.stranded_gpus(record)
    stale = others_work and unneeded and driver.origin != "given"
    return cause, remedy, "warning" if stale else "fault"
