"""Nothing to run on: no platform, no device, or a GPU that no driver offers."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from clprobe import health
from clprobe.identity import same_vendor
from clprobe.known_issues import Situation, explanation, nvidia_versions
from clprobe.record import Driver, Finding, Gpu, Record, Severity

_INSTALL = {
    "AMD": "Install ROCm's OpenCL runtime, or Mesa's Rusticl (`sudo apt install mesa-opencl-icd`).",
    "Intel": "Install Intel's compute runtime (`sudo apt install intel-opencl-icd`).",
    "NVIDIA": "Install the OpenCL part of NVIDIA's driver (Debian: nvidia-opencl-icd; Ubuntu:"
    " libnvidia-compute).",
}
_INSTALL_CPU = (
    "To run on the CPU, install PoCL (`sudo apt install pocl-opencl-icd`, or"
    " `conda install -c conda-forge pocl`)."
)
_LOADER_VARIABLES = ("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES")


def findings(record: Record) -> Iterator[Finding]:
    stranded = health.stranded_gpus(record)
    if nothing := _nothing_to_run_on(record, stranded):
        yield nothing
        return
    yield from (_stranded(record, gpu) for gpu in stranded)
    # Where one device was measured, the empty platforms beside it are beside the point.
    checked = {step.driver for step in record.steps if "check" in record.source.settings}
    for driver in record.drivers:
        was_asked = driver.id in checked or record.source.kind != "live"
        if record.devices and driver.device_count == 0 and was_asked:
            yield _empty(record, driver)


def _nothing_to_run_on(record: Record, stranded: list[Gpu]) -> Finding | None:
    drivers = [driver for driver in record.drivers if driver.origin != "embedded"]
    if any(health.origin(record, device) != "embedded" for device in record.devices):
        return None
    # The embedded runtime is there for machines with nothing else; that alone is no fault.
    if record.devices and not (stranded or "OCL_ICD_VENDORS" in record.machine.environment):
        return None
    loader_says_so = any(step.code == -1001 and not step.driver for step in record.steps)
    all_empty = bool(drivers) and all(driver.device_count == 0 for driver in drivers)
    if not (loader_says_so or all_empty or health.covers_all_drivers(record)):
        return None
    platforms = [driver for driver in drivers if driver.platform]
    if platforms and all(driver.device_count != 0 for driver in platforms):
        return None  # listing failed, and that step has its own finding
    explained = [_explain_gpu(record, gpu) for gpu in stranded]
    explained += [_explain_driver(record, driver) for driver in drivers if driver.device_count == 0]
    causes, advice, references = (
        [*dict.fromkeys(filter(None, part))] for part in _columns(explained)
    )
    if not stranded:
        advice += [*map(_register, record.machine.unregistered_libraries)]
        live = record.source.kind == "live"
        advice += [_INSTALL_CPU if live else "Run `clprobe check` on that machine to learn why."]
    return Finding(
        id="no-device" if platforms else "no-platform",
        severity="fault",
        summary="No OpenCL platform offers a device."
        if platforms
        else "Applications find no OpenCL platform.",
        evidence=[
            *_driver_evidence(record, drivers),
            *_machine_evidence(record, record.machine.gpus),
        ],
        cause=" ".join(causes) or None,
        advice="\n".join(advice),
        reference="; ".join(references) or None,
    )


Explained = tuple[str | None, str | None, str | None]  # cause, advice, reference


def _columns(rows: list[Explained]) -> list[list[str | None]]:
    return [[row[column] for row in rows] for column in range(3)]


def _driver_evidence(record: Record, drivers: list[Driver]) -> Iterator[str]:
    if not drivers:
        live = record.source.kind == "live"
        yield "No ICD file or variable registers a driver." if live else "clinfo lists no platform."
    for name in _LOADER_VARIABLES:
        if name in record.machine.environment:
            yield f"{name}={record.machine.environment[name]} steers the loader."
    for driver in drivers:
        steps = [step for step in record.steps if step.driver == driver.id]
        state = "lists no device" if driver.platform else "loads, but offers no platform"
        state = next((step.result for step in steps if step.failed), state)
        if driver.device_count:
            state = "lists other devices"
        where = f" ({', '.join(driver.registrations)})" if driver.registrations else ""
        said = health.telling_lines("\n".join(step.stderr or "" for step in steps), 2)
        yield f"{driver.title}{where}: {state}." + (f" It said: {said}" if said else "")


def _machine_evidence(record: Record, gpus: list[Gpu]) -> Iterator[str]:
    machine = record.machine
    for gpu in gpus:
        holder = (
            f"the kernel driver {gpu.kernel_driver}" if gpu.kernel_driver else "no kernel driver"
        )
        yield f"{_name(gpu)} [{gpu.pci_id}] is held by {holder}."
    if not gpus and record.source.kind == "live":
        yield "No AMD, Intel or NVIDIA GPU is on the PCI bus."
    if nodes := [f"{node.path} {node.error or 'opens'}" for node in machine.device_nodes]:
        yield f"Device nodes: {', '.join(nodes)}."
    elif gpus:
        yield "There is no GPU device node under /dev."
    module, library = nvidia_versions(record)
    if module and library:
        yield f"NVIDIA's kernel module is {module}; its OpenCL library is {library}."
    for path in machine.unregistered_libraries:
        yield f"{path} is installed, but nothing registers it."
    yield from (f"Kernel log: {line}" for line in machine.kernel_log[-3:])


def _name(gpu: Gpu) -> str:
    return f"{gpu.name or f'The {gpu.vendor} GPU'} at {gpu.pci_address}"


def _register(library: str) -> str:
    name = PurePosixPath(library).name.removeprefix("lib").split(".so")[0]
    return (
        "Register the installed driver: sudo mkdir -p /etc/OpenCL/vendors &&"
        f" echo {shlex.quote(library)} | sudo tee {shlex.quote(f'/etc/OpenCL/vendors/{name}.icd')}"
    )


def _explain_driver(record: Record, driver: Driver) -> Explained:
    cause, remedy, reference = explanation(Situation(record, driver, state="empty"), "")
    return cause, health.passing_workaround(record, driver) or remedy, reference


def _drivers_for(record: Record, gpu: Gpu) -> list[Driver]:
    return [d for d in record.drivers if health.library_vendor(d.library) in (gpu.vendor, None)]


def _explain_gpu(record: Record, gpu: Gpu) -> Explained:
    machine = record.machine
    if not gpu.kernel_driver and not gpu.witness:
        advice = (
            "Install or unblock the GPU's kernel driver; `sudo dmesg` says why it did not bind."
        )
        return "No kernel driver holds the GPU.", advice, None
    if any(node.error in ("EACCES", "EPERM") for node in machine.device_nodes):
        return "A device node cannot be opened.", "See the device-permission finding.", None
    for library in machine.unregistered_libraries:
        if health.library_vendor(library) == gpu.vendor:
            return "Its driver is installed, but no ICD file names it.", _register(library), None
    own = [d for d in record.drivers if health.library_vendor(d.library) == gpu.vendor]
    situation = Situation(
        record, next(iter(own), None), state="empty" if own else "stranded", gpu=gpu
    )
    cause, remedy, reference = explanation(situation, "")
    cures = [
        health.passing_workaround(record, driver) or ""
        for driver in _drivers_for(record, gpu)
        if not driver.device_count
    ]
    cure = next((cure for cure in cures if cure and "llvmpipe" not in cure), None)
    if not cause and not machine.device_nodes:
        cause = "The GPU has no device node here, as in a container that was not given it."
        remedy = "Pass it through (docker run --gpus all, or --device /dev/dri --device /dev/kfd)."
    if own and not remedy:
        remedy = f"Check that this version of {own[0].title} loads and supports this GPU."
    return cause, cure or remedy or _INSTALL.get(gpu.vendor or ""), reference


def _stranded(record: Record, gpu: Gpu) -> Finding:
    gpus = [d for d in health.working_devices(record) if d.type == "GPU" and not d.is_software]
    severity: Severity = "warning" if gpus else "fault"
    cause, advice, reference = _explain_gpu(record, gpu)
    if gpu.kernel_driver == "vfio-pci":
        severity, cause, advice = "note", "It is reserved for a virtual machine.", None
    elif any(same_vendor(gpu, device) for device in gpus):
        severity, cause = "note", cause or "A container, a scheduler or a mask may hide it."
    drivers = [driver for driver in _drivers_for(record, gpu) if not driver.device_count]
    return Finding(
        id="no-device",
        severity=severity,
        summary=f"No OpenCL driver offers {_name(gpu)}.",
        evidence=[
            *_machine_evidence(record, [gpu]),
            *(_driver_evidence(record, drivers) if drivers else []),
        ],
        cause=cause,
        advice=advice,
        reference=reference,
    )


def _empty(record: Record, driver: Driver) -> Finding:
    cause, advice, reference = _explain_driver(record, driver)
    return Finding(
        id="no-device" if driver.platform else "no-platform",
        severity="note",
        summary=f"{driver.title} offers no device; another driver does.",
        cause=cause,
        advice=advice,
        reference=reference,
        driver=driver.id,
    )
