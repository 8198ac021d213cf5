"""Starts a probe in a fresh process and follows it, so that a crash or a hang is a result."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from clprobe.errors import ProbeError, UsageError
from clprobe.resources import PACKAGE

Event = dict[str, Any]

# Python's own start is not the driver's time, however short the user's timeout.
_STARTUP_SECONDS = 120.0
_STDERR_BYTES = 8192
_BOOTSTRAP = "import sys; sys.path.append(sys.argv[1]); from clprobe.probes import main; main()"


class Worker:
    """One probe process. Events go to `on_event`; an abnormal end arrives as a `step` event."""

    def __init__(
        self,
        probe: str,
        arguments: Mapping[str, Any],
        *,
        environment: Mapping[str, str],
        timeout: float,
        on_event: Callable[[Event], None],
    ) -> None:
        if sys.platform != "linux":
            raise UsageError("live probes need Linux; reading and comparing work anywhere")
        self._probe, self._timeout, self._on_event = probe, timeout, on_event
        self._pending = b""
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - closed by stop()
        self._stderr_seen = 0
        self._step: Event | None = None
        self._last_step: Event | None = None
        self._ready = self._finished = False
        self._began = time.monotonic()
        self.deadline = self._began + _STARTUP_SECONDS
        self.running = True
        self._pipe, writer = os.pipe()
        os.set_blocking(self._pipe, False)
        with tempfile.TemporaryFile() as request:
            request.write(json.dumps(arguments).encode())
            request.seek(0)
            place = [str(PACKAGE.parent), probe, str(writer), str(os.getpid())]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, *place],
                stdin=request,
                stdout=self._stderr,
                stderr=self._stderr,
                env=environment,
                pass_fds=[writer],
                start_new_session=True,  # its compilers and linkers can then be ended with it
            )
        os.close(writer)

    def fileno(self) -> int:
        return self._pipe

    def pump(self) -> None:
        """Hand on what has arrived, and notice an exit or a missed deadline."""
        exited = self._process.poll() is not None
        at_end = self._read()
        if at_end and not exited and not self._finished:
            with suppress(subprocess.TimeoutExpired):
                exited = self._process.wait(0.1) is not None
        if self._finished:
            self.stop()
        elif exited:
            self._end_abnormally("crash")
        elif time.monotonic() > self.deadline:
            self._end_abnormally("hang")

    def interrupt(self) -> None:
        if self.running:
            self._kill()
            if self._step:
                self._report({**self._step, "outcome": "interrupted"})
            self.stop()

    def stop(self) -> None:
        if self.running:
            self.running = False
            self._kill()
            os.close(self._pipe)
            self._stderr.close()

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        # A process stuck inside a kernel driver cannot be reaped; waiting would hang us too.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)

    def _read(self) -> bool:
        chunk = None
        with suppress(BlockingIOError):
            while chunk := os.read(self._pipe, 1 << 20):
                self._pending += chunk
        *lines, self._pending = self._pending.split(b"\n")
        for line in lines:
            self._handle(json.loads(line))
        return chunk == b""

    def _handle(self, event: Event) -> None:
        if "failure" in event:
            raise ProbeError(f"the {self._probe} probe failed:\n{event['failure']}")
        if "ready" in event or "begin" in event or "step" in event:
            self._ready = True
            self._began = time.monotonic()
            self.deadline = self._began + self._timeout + event.get("planned", 0)
            self._last_step = self._step or self._last_step
            self._step = event.get("begin")
        if "step" in event:
            event["step"]["stderr"] = self._take_stderr(event["stderr_end"])
        self._finished = "finished" in event
        self._on_event(event)

    def _take_stderr(self, end: int) -> str | None:
        start = max(self._stderr_seen, end - _STDERR_BYTES)
        self._stderr_seen = end
        text = os.pread(self._stderr.fileno(), max(end - start, 0), start)
        return text.decode(errors="replace").strip() or None

    def _report(self, step: Event) -> None:
        stderr = self._take_stderr(os.fstat(self._stderr.fileno()).st_size)
        seconds = round(time.monotonic() - self._began, 3)
        self._on_event({"step": {**step, "seconds": seconds, "stderr": stderr}})

    def _end_abnormally(self, outcome: str) -> None:
        status = self._process.returncode
        if not self._ready:
            stderr = self._take_stderr(os.fstat(self._stderr.fileno()).st_size)
            raise ProbeError(f"the {self._probe} probe did not start (status {status}): {stderr}")
        # A driver's own thread can die between two steps; the one just done is the suspect.
        step = {**(self._step or self._last_step or {"name": "load"}), "outcome": outcome}
        if status is None:
            step["error"] = f"no answer within {self._timeout:g} s"
        elif status < 0:
            known = -status in set(signal.Signals)
            step["signal"] = signal.Signals(-status).name if known else f"signal {-status}"
        else:
            step["error"] = f"the process was ended with exit status {status}"
        self._kill()
        self._report(step)
        self.stop()
