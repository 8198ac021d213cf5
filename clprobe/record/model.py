"""The record: observations, and the findings that today's rules draw from them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ConfigDict, JsonValue, PrivateAttr

from clprobe.record.base import Model
from clprobe.record.kernels import KernelSource
from clprobe.record.machine import Machine
from clprobe.record.program import Program
from clprobe.version import VERSION

FORMAT = 1

Severity = Literal["fault", "warning", "note"]
Outcome = Literal["ok", "error", "crash", "hang", "skipped", "interrupted"]
Origin = Literal["system", "python", "embedded", "given"]
PropertyValue = bool | int | str | list[int]


class Source(Model):
    kind: Literal["live", "pasted", "transcribed", "comparison"]
    when: str | None = None  # ISO 8601, UTC
    clprobe_version: str | None = None
    settings: dict[str, JsonValue] = {}  # by experiment
    label: str | None = None  # a short name for this record in a comparison
    description: str | None = None
    reference: str | None = None
    complete: bool = True
    missing: list[str] = []  # what an incomplete record is known to lack
    _file_name: str | None = PrivateAttr(None)

    @property
    def file_name(self) -> str | None:
        """Of a comparison's input. It is never stored, as files are often named after hosts."""
        return self._file_name

    def name_file(self, name: str) -> None:
        self._file_name = name

    @classmethod
    def now(cls, kind: Literal["live", "pasted", "comparison"]) -> "Source":
        when = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(kind=kind, when=when, clprobe_version=VERSION)


class Driver(Model):
    """One driver library in a live run; one platform listing in a paste."""

    id: str
    platform: str | None = None
    platform_version: str | None = None
    library: str | None = None
    origin: Origin | None = None
    registrations: list[str] = []  # the ICD files and variables that name it
    device_count: int | None = None  # as the driver declared it
    properties: dict[str, PropertyValue] = {}
    unreadable: dict[str, str] = {}
    mapped_libraries: list[str] = []

    @property
    def title(self) -> str:
        return self.platform or (self.library or self.id).rsplit("/", 1)[-1]


class Device(Model):
    """One device as one driver reports it. Nothing here is corrected."""

    id: str
    driver: str | None = None
    platform: str | None = None
    name: str | None = None
    driver_version: str | None = None
    compute_units: int | None = None
    global_mem_bytes: int | None = None
    type: Literal["GPU", "CPU", "accelerator", "custom"] | None = None
    vendor: str | None = None
    board_name: str | None = None
    pci_address: str | None = None  # 0000:01:00.0
    properties: dict[str, PropertyValue] = {}  # by query name, such as CL_DEVICE_ADDRESS_BITS
    unreadable: dict[str, str] = {}  # query name -> the error that it gave
    expected: dict[str, int] = {}  # the user's word on compute_units or global_mem_bytes

    @property
    def driver_title(self) -> str:
        return " ".join(filter(None, [self.platform, self.driver_version]))

    @property
    def title(self) -> str:
        name = self.name or self.board_name or "an unnamed device"
        return f"{name} ({self.driver_title})" if self.driver_title else name

    @property
    def is_software(self) -> bool:
        """Simulators and software rasterisers have no hardware to be true to."""
        text = f"{self.platform} {self.name}".lower()
        return any(word in text for word in ("oclgrind", "llvmpipe", "softpipe", "emulation"))

    @property
    def hardware_key(self) -> str:
        """Equal for one piece of hardware under different drivers, as far as can be told."""
        if self.type == "CPU" and not self.is_software:
            return "CPU"
        return self.pci_address or self.name or self.id

    def matches(self, selector: str) -> bool:
        """Whether `--device` means this one: by part of its name, or by its PCI address."""
        wanted, address = selector.strip().lower(), self.pci_address
        # nvidia-smi prints eight digits of domain, lspci none.
        if address and ":" in wanted and (address.endswith(wanted) or wanted.endswith(address)):
            return True
        return any(wanted in (name or "").lower() for name in (self.name, self.board_name))

    def number(self, query: str) -> int | None:
        value = self.properties.get(query)
        return value if isinstance(value, int) else None


class Step(Model):
    name: str
    outcome: Outcome
    experiment: str | None = None
    driver: str | None = None
    device: str | None = None
    run: int | None = None  # tells repeated processes apart
    call: str | None = None
    code: int | None = None
    error: str | None = None
    signal: str | None = None
    start: float | None = None  # on the time axis of the experiment's samples
    seconds: float | None = None
    log: str | None = None
    stderr: str | None = None
    details: dict[str, JsonValue] = {}

    @property
    def failed(self) -> bool:
        return self.outcome in ("error", "crash", "hang")

    @property
    def result(self) -> str:
        """How it failed, in the words of the driver or the system."""
        if self.signal:
            return f"the process died by {self.signal}"
        if self.code is not None:
            return f"{self.call or 'the call'} returned {self.code} ({self.error})"
        return self.error or self.outcome

    def names(self, detail: str) -> list[str]:
        value = self.details.get(detail)
        return [str(item) for item in value] if isinstance(value, list) else []


# Slots, because a comparison holds a million of these.
@dataclass(slots=True)
class Sample:
    __pydantic_config__ = ConfigDict(extra="ignore", allow_inf_nan=False)

    value: float | None = None
    time: float | None = None  # seconds from the experiment's start to the sample's end
    phase: str | None = None
    x: float | None = None  # what was varied: bytes, work-groups
    seconds: float | None = None  # how long the sample took
    waited: float | None = None  # how much of that the thread waited for a CPU
    state: str | None = None  # a reading that is a word, such as a power level


class Measurement(Model):
    name: str
    unit: str
    value: float | None = None
    device: str | None = None
    label: str | None = None  # tells series of one name apart: a GPU's address, a process
    run: int | None = None
    reason: str | None = None  # why there is no value
    details: dict[str, JsonValue] = {}
    samples: list[Sample] = []


class Finding(Model):
    id: str
    severity: Severity
    summary: str
    evidence: list[str] = []  # what was observed
    cause: str | None = None  # what is suspected
    advice: str | None = None
    device: str | None = None
    driver: str | None = None
    reference: str | None = None
    kernel: str | None = None
    file: str | None = None
    line: int | None = None


class Record(Model):
    format: int = FORMAT
    source: Source
    machine: Machine = Machine.model_construct()
    drivers: list[Driver] = []
    devices: list[Device] = []
    steps: list[Step] = []
    measurements: list[Measurement] = []
    kernel_sources: list[KernelSource] = []
    program: Program | None = None
    inputs: list["Record"] = []
    findings: list[Finding] = []

    @property
    def has_fault(self) -> bool:
        return any(finding.severity == "fault" for finding in self.findings)

    def device(self, device_id: str | None) -> Device | None:
        return next((device for device in self.devices if device.id == device_id), None)

    def driver(self, driver_id: str | None) -> Driver | None:
        return next((driver for driver in self.drivers if driver.id == driver_id), None)

    def measurement(self, name: str) -> Measurement | None:
        """The latest measurement of that name."""
        return next((found for found in reversed(self.measurements) if found.name == name), None)

    def setting(self, experiment: str, name: str) -> JsonValue:
        settings = self.source.settings.get(experiment)
        return settings.get(name) if isinstance(settings, dict) else None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from clprobe.views.verdict import verdict

        return verdict(self)._repr_mimebundle_()
