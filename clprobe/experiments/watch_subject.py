"""Works out what is to be watched: a command, a shipped example or a running process."""

import os
import shlex
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from clprobe.errors import UsageError
from clprobe.experiments.inventory import Inventory
from clprobe.record import Record
from clprobe.resources import DATA
from clprobe.system.processes import look_up

EXAMPLES = ["leak", "steady", "stall"]
_COMMAND_LINE_SECONDS = 2


@dataclass
class Subject:
    shown: list[str]  # the command, as the record keeps it
    command: list[str] = field(default_factory=list)  # empty for a running process
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    gpus: list[str] | None = None  # the only ones to read

    def confine_to(self, library: str) -> None:
        self.environment.pop("OCL_ICD_FILENAMES", None)
        self.environment["OCL_ICD_VENDORS"] = library


def choose(
    record: Record, inventory: Inventory, command: str | Sequence[str] | None, pid: int | None
) -> Subject:
    if sys.platform != "linux":
        raise UsageError("watching needs Linux; reading a watch's record works anywhere")
    words = _words(command)
    if bool(words) == (pid is not None):
        raise UsageError("give either a command to start or the pid of a running process")
    subject = Subject(words, words) if pid is None else Subject(_command_line(pid))
    if words and words[0].startswith("example:"):
        _use_example(subject, inventory)
    elif record.setting("selection", "drivers"):
        if pid is not None:
            raise UsageError("a running process has chosen its driver; leave out --driver")
        if inventory.needs_survey:
            inventory.survey()
        if len(inventory.drivers) > 1:
            choices = "; ".join(driver.library for driver in inventory.drivers)
            raise UsageError(f"a watched program can be given one driver; choices: {choices}")
        subject.confine_to(inventory.drivers[0].library)
    if inventory.selects_device:
        inventory.survey()
        devices = [record.device(target.id) for target in inventory.selected_targets()]
        addresses = [device.pci_address for device in devices if device and device.pci_address]
        subject.gpus = addresses or None
    return subject


def _words(command: str | Sequence[str] | None) -> list[str]:
    try:
        return shlex.split(command) if isinstance(command, str) else list(map(str, command or []))
    except ValueError as error:
        raise UsageError(f"cannot split the command into words: {error}") from error


def _command_line(pid: int) -> list[str]:
    process = look_up(pid)
    if not (process and process.lives and psutil.pid_exists(pid)):
        raise UsageError(f"no running process has the pid {pid}")
    if pid == os.getpid():
        raise UsageError("clprobe cannot watch its own process")
    words: list[str] = []

    def fetch() -> None:
        with suppress(psutil.Error):
            words.extend(psutil.Process(pid).cmdline())

    # The read needs a lock that a process stuck inside a driver may hold for ever.
    reader = threading.Thread(target=fetch, daemon=True)
    reader.start()
    reader.join(_COMMAND_LINE_SECONDS)
    return words or [process.name]


def _use_example(subject: Subject, inventory: Inventory) -> None:
    name, arguments = subject.command[0].removeprefix("example:"), subject.command[1:]
    if name not in EXAMPLES:
        raise UsageError(f"no example program {name!r}; choices: {', '.join(EXAMPLES)}")
    if not (targets := inventory.candidates()):
        raise UsageError("the example programs need an OpenCL device, and none was found")
    subject.command = [sys.executable, str(DATA / f"programs/{name}.py"), *arguments]
    subject.confine_to(targets[0].driver.library)
    subject.environment["PYOPENCL_CTX"] = f"0:{targets[0].index}"
