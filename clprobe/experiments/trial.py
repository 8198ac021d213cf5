"""A start-up run under changed conditions, boiled down to one step."""

from collections.abc import Mapping
from dataclasses import dataclass

from clprobe.drivers import Installed
from clprobe.harness import Harness, Job
from clprobe.identity import vendor_of
from clprobe.properties import device_fields
from clprobe.record import Device, Step
from clprobe.worker import Event

# A cached binary would hide a compiler or a linker that no longer works.
NO_CACHES = {"POCL_KERNEL_CACHE": "0", "NEO_CACHE_PERSISTENT": "0"}


@dataclass
class Trial:
    step: Step  # the first failure, or a pass
    devices: list[str]  # the name of each device listed


def trial(
    harness: Harness,
    experiment: str,
    environment: Mapping[str, str],
    driver: Installed | None = None,
) -> Trial:
    """Without a driver, the system's loader loads whatever `environment` points it at."""
    listed: list[Device] = []

    def collect(event: Event) -> bool:
        if "device" in event:
            listed.append(Device(id="", **device_fields(event["device"]["properties"])))
        return False

    arguments = {"system_loader": driver is None}
    variables = {**NO_CACHES, **environment}
    job = Job("startup", experiment, arguments, driver, environment=variables, on_event=collect)
    harness.run(job)
    step = next((step for step in job.steps if step.failed), Step(name="", outcome="ok"))
    devices = [device.name or "" for device in listed]
    gpus = [device for device in listed if device.type == "GPU" and not device.is_software]
    step.details = {
        "devices": list(devices),
        "gpu_vendors": [vendor_of(gpu) for gpu in gpus],
        "failed_at": step.name or None,
    }
    step.name = step.experiment = experiment
    step.driver, step.device = driver.id if driver else None, None
    step.seconds = round(sum(each.seconds or 0 for each in job.steps), 3)
    return Trial(step, devices)
