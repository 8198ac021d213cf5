"""Which drivers and devices there are, and which of them the user means."""

from collections.abc import Iterator
from typing import Any

from clprobe import drivers
from clprobe.drivers import Installed
from clprobe.errors import UsageError
from clprobe.harness import Harness, Job, Target
from clprobe.properties import device_fields
from clprobe.record import Device, Driver, Machine, Step
from clprobe.system.host import host_facts
from clprobe.system.libraries import driver_libraries
from clprobe.worker import Event


class Inventory:
    def __init__(self, harness: Harness, selectors: list[str], device: str | None) -> None:
        self._harness = harness
        self._recorder = harness.recorder
        self._record = harness.recorder.record
        self._names = [selector for selector in selectors if not drivers.is_path(selector)]
        self._device_selector = device
        self.has_selector = bool(selectors or device)
        self.selects_device = bool(device)
        paths = [selector for selector in selectors if selector not in self._names]
        given = [driver for path in paths for driver in drivers.given(path)]
        discovered = drivers.discover() if self._names or not selectors else []
        self.drivers = drivers.merge(given + discovered)
        self._listed: set[str] = set()
        self._knows_gpus = False

    def machine_jobs(self) -> list[Job]:
        """The job that gathers the system facts, unless that is done; it can run beside others."""
        if self._knows_gpus:
            return []
        self._knows_gpus = True
        facts = host_facts()
        named = {driver.library for driver in drivers.registered()}
        facts["unregistered_libraries"] = sorted(driver_libraries() - named)
        facts["hidden_from_python"] = drivers.hidden_from_python()
        facts["loader_ignores"] = drivers.ignored_variables()
        self._recorder.set(machine=Machine(**facts))

        def collect(event: Event) -> bool:
            if "facts" in event or "unreadable" in event:
                facts.update(event.get("facts", {}))
                facts["unreadable"].update(event.get("unreadable", {}))
                self._recorder.set(machine=Machine(**facts))
            return "step" in event and event["step"]["outcome"] != "ok"

        return [Job("gpu_facts", "system", on_event=collect)]

    def listing(self, driver: Installed) -> "Listing":
        """Gathers a `startup` probe's description of a driver, if that is still unknown."""
        is_new = driver.id not in self._listed
        self._listed.add(driver.id)
        return Listing(self._harness, driver, is_new)

    def survey(self) -> None:
        """List every driver's devices, and keep the drivers that the selectors name."""
        jobs = [
            Job("startup", "list", {"only": []}, driver, on_event=self.listing(driver).collect)
            for driver in self.drivers
            if driver.id not in self._listed
        ]
        self._harness.run(*self.machine_jobs(), *jobs)
        if self._names:
            self._keep_named_drivers()
        if self._device_selector:
            self.selected_targets()

    @property
    def needs_survey(self) -> bool:
        return bool(self._names or self._device_selector)

    def _keep_named_drivers(self) -> None:
        kept = {driver.id for driver in self.drivers if driver.origin == "given"}
        for name in self._names:
            found = {
                driver.id
                for driver in self._record.drivers
                if name.lower()
                in f"{driver.platform} {driver.platform_version} {driver.id}".lower()
            }
            if not found:
                choices = "; ".join(
                    f"{item.title} ({item.library})" for item in self._record.drivers
                )
                raise UsageError(f"no driver matches {name!r}; choices: {choices or 'none'}")
            kept |= found
        self._names = []
        self.drivers = [driver for driver in self.drivers if driver.id in kept]
        # The other drivers stay listed as choices, but their troubles were not asked about.
        steps = [step for step in self._record.steps if step.driver in (None, *kept)]
        self._recorder.set(steps=steps)

    def _devices(self) -> Iterator[tuple[Target, Device]]:
        for driver in self.drivers:
            listed = [device for device in self._record.devices if device.driver == driver.id]
            yield from ((Target(driver, index), device) for index, device in enumerate(listed))

    def selected_targets(self) -> list[Target]:
        return [target for target, _ in self._selected()]

    def _selected(self) -> list[tuple[Target, Device]]:
        found = list(self._devices())
        if not (selector := self._device_selector):
            return found
        chosen = [(target, device) for target, device in found if device.matches(selector)]
        if not chosen:
            raise UsageError(f"no device matches {selector!r}; choices: {_choices(found)}")
        _require_one_device(chosen, f"{selector!r} matches")
        return chosen

    def candidates(self) -> list[Target]:
        """Devices to measure, best first; the next is for when one does not start."""
        ranked = self._ranked()
        checked = [step for step in self._record.steps if step.experiment == "check"]
        broken = {step.device for step in checked if step.failed}
        return [target for target, device in ranked if device.id not in broken]

    def intended(self) -> Device | None:
        """The device that the user has in mind, working or not; never a stand-in for their GPU."""
        best = next((device for _, device in self._ranked()), None)
        stands_in = best and best.type == "CPU" and self._record.machine.gpus
        return None if stands_in and not self.has_selector else best

    def _ranked(self) -> list[tuple[Target, Device]]:
        self.survey()
        found = self._selected()
        if self.has_selector:
            _require_one_device(found, "the chosen driver offers")
        else:
            found = [(target, device) for target, device in found if not device.is_software]

        def rank(entry: tuple[Target, Device]) -> tuple[Any, ...]:
            target, device = entry
            integrated = device.type == "GPU" and device.number("CL_DEVICE_HOST_UNIFIED_MEMORY")
            origin = ["given", "system", "python", "embedded"].index(target.driver.origin)
            return device.type != "GPU", device.type == "CPU", bool(integrated), origin

        return sorted(found, key=rank)


def _choices(found: list[tuple[Target, Device]]) -> str:
    places = [
        (device, f" at {device.pci_address}" * bool(device.pci_address)) for _, device in found
    ]
    return "; ".join(device.title + place for device, place in places) or "none"


def _require_one_device(found: list[tuple[Target, Device]], lead: str) -> None:
    if len({device.hardware_key for _, device in found}) > 1:
        raise UsageError(f"{lead} several devices; pick one with --device: {_choices(found)}")


class Listing:
    """Turns a worker's description of its driver into the record's drivers and devices."""

    def __init__(self, harness: Harness, installed: Installed, is_new: bool) -> None:
        self._recorder = harness.recorder
        self._is_new = is_new
        self._platform: str | None = None
        self._driver = self._recorder.record.driver(installed.id) or Driver(
            id=installed.id,
            library=installed.library,
            origin=installed.origin,
            registrations=installed.registrations,
        )
        if is_new:
            self._recorder.put_driver(self._driver)
            for path, defect in installed.defects.items():
                step = Step(name="registration", outcome="error", experiment="list")
                step.driver, step.error = installed.id, f"{path} {defect}"
                self._recorder.add_step(step)

    def collect(self, event: Event) -> bool:
        driver = self._driver
        if "mapped" in event:
            driver.mapped_libraries = event["mapped"]
            self._recorder.put_driver(driver)
        elif self._is_new and "platform" in event:
            properties = event["platform"]["properties"]
            self._platform = properties.get("CL_PLATFORM_NAME")
            if driver.platform is None:
                driver.platform = self._platform
                driver.platform_version = properties.get("CL_PLATFORM_VERSION")
                driver.properties, driver.unreadable = properties, event["platform"]["unreadable"]
                self._recorder.put_driver(driver)
        elif self._is_new and "device_count" in event:
            driver.device_count = event["device_count"]
            self._recorder.put_driver(driver)
        elif self._is_new and "device" in event:
            device = Device(
                id=f"{driver.id}/{event['index']}",
                driver=driver.id,
                platform=self._platform,
                unreadable=event["device"]["unreadable"],
                **device_fields(event["device"]["properties"]),
            )
            self._recorder.put_device(device)
        step = event.get("step", {})
        repeats = step.get("name") in ("load", "list") and step["outcome"] == "ok"
        return self._is_new or not repeats
