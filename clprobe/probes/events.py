"""How a probe reports: JSON lines on a pipe that the driver's own output cannot corrupt."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

from clprobe.error_codes import error_name

# Where pyopencl names its own constructor, a driver's maintainer needs the OpenCL call.
_CALLS = {
    "Context": "clCreateContext",
    "CommandQueue": "clCreateCommandQueue",
    "create_buffer": "clCreateBuffer",
}

_pipe: TextIO
_origin: float | None = None


class StepFailed(Exception):
    """The step is already reported; uncaught, this ends the probe normally."""


class DriverError(Exception):
    """Raised inside a step to fail it. `fields` are those of a `Step`."""

    def __init__(self, **fields: Any) -> None:
        if "code" in fields:
            fields.setdefault("error", error_name(fields["code"]))
        super().__init__(fields["error"])
        self.fields = fields


def connect(descriptor: int) -> None:
    global _pipe
    os.set_inheritable(descriptor, False)
    _pipe = os.fdopen(descriptor, "w", buffering=1)


def emit(**event: Any) -> None:
    _pipe.write(json.dumps(event) + "\n")


def start_clock() -> None:
    """Make now the zero of this experiment's time axis."""
    global _origin
    _origin = time.monotonic()
    emit(origin=_origin)


def now() -> float:
    """Seconds on the experiment's axis; the system's monotonic clock before `start_clock`."""
    return round(time.monotonic() - (_origin or 0), 4)


@contextmanager
def step(name: str, *, planned: float = 0, **fields: Any) -> Iterator[dict[str, Any]]:
    """Time and report a step; the body may add `Step` fields to the dict that it is given.

    `planned` seconds of intended work are added to the step's deadline.
    """
    fields = {"name": name, "start": now() if _origin else None, **fields}
    emit(begin=fields, planned=planned)
    began = time.perf_counter()
    failure = None
    try:
        yield fields
    except Exception as error:
        failure = _as_driver_error(error)
        fields.update(failure.fields)
    fields.update(outcome="error" if failure else "ok")
    fields.update(seconds=round(time.perf_counter() - began, 6))
    emit(step=fields, stderr_end=os.fstat(2).st_size)
    if failure:
        raise StepFailed from failure


@contextmanager
def between_steps() -> Iterator[None]:
    """A query that fails outside any step is still the driver's failure, and not clprobe's."""
    try:
        yield
    except Exception as error:
        failure = _as_driver_error(error)
        with step("query"):
            raise failure from error


def skip(name: str, reason: str, **fields: Any) -> None:
    skipped = {"name": name, "outcome": "skipped", "error": reason, **fields}
    emit(step=skipped, stderr_end=os.fstat(2).st_size)


def _as_driver_error(error: Exception) -> DriverError:
    if isinstance(error, DriverError):
        return error
    opencl = sys.modules.get("pyopencl")
    if opencl and isinstance(error, opencl.Error):
        return DriverError(call=_CALLS.get(error.routine, error.routine), code=error.code)
    raise error


@dataclass(frozen=True)
class Series:
    """A measurement, reported sample by sample."""

    name: str
    unit: str
    label: str | None = None

    def add(self, value: float | None, **fields: Any) -> None:
        rounded = None if value is None else float(f"{value:.7g}")
        emit(series=[self.name, self.unit, self.label], sample={"value": rounded, **fields})

    def finish(self, **result: Any) -> None:
        """Set the measurement's `value`, or the `reason` it has none, and its `details`."""
        emit(series=[self.name, self.unit, self.label], result=result)
