"""What a record's steps say about which drivers and devices work. Shared by the rules."""

import re

from clprobe.identity import gpu_of, same_vendor
from clprobe.record import Device, Driver, Gpu, Record, Step

# These experiments run under altered conditions, or are not the driver's; they have own rules.
_JUDGED_ELSEWHERE = {"together", "workaround", "kernel", "watch", "system"}
_LIBRARY_VENDORS = {"nvidia": "NVIDIA", "amdocl": "AMD", "igdrcl": "Intel"}


def failures(record: Record) -> list[Step]:
    return [s for s in record.steps if s.failed and s.experiment not in _JUDGED_ELSEWHERE]


def working_devices(record: Record) -> list[Device]:
    failed = {step.device for step in failures(record)}
    return [device for device in record.devices if device.id not in failed]


def verified_devices(record: Record) -> list[Device]:
    """Those that passed every start-up step, the verified answer included."""
    passed = {
        step.device for step in record.steps if step.name == "verify" and step.outcome == "ok"
    }
    return [device for device in working_devices(record) if device.id in passed]


def origin(record: Record, device: Device) -> str | None:
    driver = record.driver(device.driver)
    return driver.origin if driver else None


def covers_all_drivers(record: Record) -> bool:
    """Whether a live run listed every driver, so that something missing is really missing."""
    listed = {"list", "check", "host", "claims", "bench"} & record.source.settings.keys()
    settled = {step.driver for step in record.steps if step.name == "list" or step.failed}
    finished = record.source.complete or (
        record.drivers and all(d.id in settled for d in record.drivers)
    )
    return bool(listed and finished) and not record.setting("selection", "drivers")


def stranded_gpus(record: Record) -> list[Gpu]:
    """GPUs on the PCI bus that no driver lists."""
    if not covers_all_drivers(record):
        return []
    listed = [
        device for device in record.devices if device.type == "GPU" and not device.is_software
    ]
    placed = [gpu_of(record, device) for device in listed]
    unplaced = [device for device, gpu in zip(listed, placed, strict=True) if gpu is None]
    return [
        gpu
        for gpu in record.machine.gpus
        if gpu not in placed and not any(same_vendor(gpu, device) for device in unplaced)
    ]


def library_vendor(library: str | None) -> str | None:
    name = (library or "").rsplit("/", 1)[-1]
    return next((vendor for word, vendor in _LIBRARY_VENDORS.items() if word in name), None)


def passing_workaround(record: Record, driver: Driver | None) -> str | None:
    for step in record.steps:
        if driver and (step.experiment, step.driver, step.outcome) == (
            "workaround",
            driver.id,
            "ok",
        ):
            devices = ", ".join(step.names("devices"))
            return (
                f"Set {step.details.get('environment')}: with it, every step passed on {devices},"
                " the verified answer included."
            )
    return None


def telling_lines(text: str | None, most: int = 4) -> str:
    """The lines of a log that speak of an error, or else its last ones."""
    lines = [line.strip()[:300] for line in (text or "").splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"error|fail|cannot|not found|abort", line, re.I)]
    return "\n".join(errors[:most] or lines[-most:])


def step_evidence(step: Step) -> list[str]:
    logs = {"Build log": telling_lines(step.log), "Standard error": telling_lines(step.stderr)}
    return [f"{step.result}.", *(f"{name}: {text}" for name, text in logs.items() if text)]
