"""How drivers are installed: clashes, duplicates, mixed libraries, access and support."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from clprobe import health
from clprobe.known_issues import Situation, explanation
from clprobe.record import Device, Driver, Finding, Record, Step


def findings(record: Record) -> Iterator[Finding]:
    for rule in (
        _clashes,
        _duplicates,
        _mixed_libraries,
        _permissions,
        _unsupported,
        _hidden,
        _stuck,
    ):
        yield from rule(record)


def _members(record: Record, step: Step) -> list[Driver]:
    return [driver for driver in record.drivers if driver.id in step.names("drivers")]


def _clashes(record: Record) -> Iterator[Finding]:
    failed = [step for step in record.steps if step.experiment == "together" and step.failed]
    pairs = [step for step in failed if len(step.names("drivers")) == 2]
    for step in pairs or failed:
        if not (drivers := _members(record, step)):
            continue
        names = " and ".join(f"{driver.title} ({driver.library})" for driver in drivers)
        registered = all(driver.origin == "system" for driver in drivers)
        cause, _, reference = explanation(Situation(record, step=step), "")
        keep = next((name for name in drivers[0].registrations if name.endswith(".icd")), None)
        yield Finding(
            id="drivers-clash",
            # Drivers that were only named on the command line meet in no application.
            severity="fault" if registered else "warning",
            summary=f"{names} work alone but fail when loaded together.",
            evidence=[
                f"Together they fail at {step.details.get('failed_at')}.",
                *health.step_evidence(step),
            ],
            cause=cause or "They bring libraries of the same name, and one gets the other's.",
            advice="Remove one registration, or give each program one driver:"
            f" OCL_ICD_VENDORS={keep or drivers[0].library}",
            reference=reference,
        )


def _duplicate(device: Device, evidence: str) -> Finding:
    return Finding(
        id="duplicate-device",
        severity="warning",
        summary=f"{device.title} is offered more than once.",
        evidence=[evidence],
        cause="Its driver is registered twice. A program that uses every device will use it twice.",
        advice="Keep one registration: look in /etc/OpenCL/vendors and at OCL_ICD_FILENAMES.",
        device=device.id,
    )


def _duplicates(record: Record) -> Iterator[Finding]:
    listings: dict[tuple[str | None, ...], list[Device]] = defaultdict(list)
    for device in record.devices:
        if device.name and health.origin(record, device) in ("system", None):
            listings[
                device.platform, device.driver_version, device.name, device.pci_address
            ].append(device)
    repeated = {name for step in record.steps for name in step.names("repeated")}
    for (_, version, name, address), devices in listings.items():
        driver = record.driver(devices[0].driver)
        # Without an address, equal names within one platform are simply two cards. With one,
        # they may be partitions of a card, so only separate platforms count.
        platforms = len({device.driver for device in devices})
        if platforms > 1 and (address or version):
            place = f" at PCI address {address}" if address else ""
            yield _duplicate(devices[0], f"{platforms} platforms of one driver list it{place}.")
        elif name in repeated and driver and len(driver.registrations) > 1:
            names = " and ".join(driver.registrations)
            yield _duplicate(devices[0], f"The loader lists it once for each of {names}.")


def _mixed_libraries(record: Record) -> Iterator[Finding]:
    """Only for a driver that fails: working ones load odd pairs of libraries all the time."""
    failing = {step.driver for step in health.failures(record)}
    for driver in record.drivers:
        families: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in map(PurePosixPath, driver.mapped_libraries):
            if family := re.match(
                r"lib(amdocl|pocl\.|LLVM|nvidia-opencl|igdrcl|intelocl)", path.name
            ):
                families[family[1]].append(path)
        for name, paths in families.items():
            mixed = len(paths) > 1 if name == "LLVM" else len({path.parent for path in paths}) > 1
            if mixed and driver.id in failing:
                yield Finding(
                    id="mixed-libraries",
                    severity="warning",
                    summary=f"{driver.title} loads libraries from more than one installation.",
                    evidence=[f"Mapped: {path}" for path in paths],
                    cause="Parts of an older SDK or driver are found before the driver's own.",
                    advice="Remove the older installation from LD_LIBRARY_PATH and /etc/ld.so.conf.d.",
                    driver=driver.id,
                )


def _permissions(record: Record) -> Iterator[Finding]:
    denied = [node for node in record.machine.device_nodes if node.error in ("EACCES", "EPERM")]
    if not denied:
        return
    groups = sorted({node.group for node in denied if node.group not in (None, "root")}, key=str)
    # A scheduler closes the GPUs of other jobs; beside one that works, that is no fault.
    a_gpu_works = any(d.type == "GPU" and not d.is_software for d in health.working_devices(record))
    by_mode = any(node.error == "EACCES" for node in denied)
    if not by_mode:
        cause, advice = (
            "A container's or a batch job's device policy blocks it.",
            "Request the GPU for this job.",
        )
    elif groups:
        cause = "This user is not in the node's group. A desktop login may grant what SSH does not."
        advice = f"sudo usermod -aG {','.join(map(str, groups))} $USER, then log in again."
    else:
        cause, advice = (
            "The node is closed to this user.",
            "Give it to the group render with a udev rule, and join that group.",
        )
    yield Finding(
        id="device-permission",
        severity="warning" if a_gpu_works else "fault",
        summary=f"This user cannot open {', '.join(node.path for node in denied)}.",
        evidence=[
            f"open({node.path}) gave {node.error}; it is {node.mode}, group {node.group}."
            for node in denied
        ],
        cause=cause,
        advice=advice,
    )


def _unsupported(record: Record) -> Iterator[Finding]:
    verified = health.verified_devices(record)
    for device in record.devices:
        situation = Situation(record, record.driver(device.driver), device)
        cause, advice, reference = explanation(situation, "unsupported-gpu")
        if cause and device not in verified:
            yield Finding(
                id="unsupported-gpu",
                severity="warning",
                summary=f"{device.title} is listed, but this driver is known not to support the chip.",
                evidence=[
                    f"Driver version {device.driver_version} on {device.board_name or device.name}."
                ],
                cause=cause,
                advice=advice,
                reference=reference,
                device=device.id,
            )


def _hidden(record: Record) -> Iterator[Finding]:
    if (hidden := record.machine.hidden_from_python) and health.covers_all_drivers(record):
        yield Finding(
            id="loader-hides-drivers",
            severity="warning",
            summary="Other programs in this Python environment do not see the system's drivers.",
            evidence=[f"Its own loader does not read {path}." for path in hidden],
            cause="conda's OpenCL loader reads only the environment's vendor folder.",
            advice="conda install -c conda-forge ocl-icd-system",
        )


def _stuck(record: Record) -> Iterator[Finding]:
    for step in record.steps:
        if step.experiment == "system" and step.failed:
            yield Finding(
                id="inconclusive",
                severity="note",
                summary=f"Some system facts are missing: asking for {step.name} ended in a {step.outcome}.",
                evidence=health.step_evidence(step),
                advice="A GPU that has stopped answering does this; see `sudo dmesg`.",
            )
