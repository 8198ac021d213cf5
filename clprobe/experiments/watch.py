"""Follows a program's memory and load. The program is never signalled."""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from clprobe.experiments.inventory import Inventory
from clprobe.experiments.watch_launch import Launch
from clprobe.experiments.watch_samples import Samples
from clprobe.experiments.watch_subject import choose
from clprobe.experiments.watch_timeline import Timeline
from clprobe.harness import Harness, Job
from clprobe.record import Record
from clprobe.record.program import GpuUse, Program
from clprobe.system.pace import Pace
from clprobe.system.processes import ProcessTree
from clprobe.views import safe
from clprobe.worker import Event, Worker

# However short a stall is asked for, a busy machine must not pass for a dead GPU.
_LEAST_PATIENCE = 5.0
_LONGEST_SLEEP = 0.6
_FACTS_SECONDS = 3


def run(
    harness: Harness,
    inventory: Inventory,
    command: str | Sequence[str] | None,
    output_to_stderr: bool,
    on_sample: Callable[[Record], None] | None,
    *,
    pid: int | None,
    watch_seconds: float | None,
    stall_seconds: float,
    interval: float,
) -> None:
    record = harness.recorder.record
    subject = choose(record, inventory, command, pid)
    facts = inventory.machine_jobs()
    launch = None
    if pid is None:
        launch = Launch(subject.command, subject.environment, output_to_stderr)
        pid = launch.process.pid
    program = Program(
        command=[safe.plain(word) for word in subject.shown],
        pid=pid,
        attached=launch is None,
        run=record.program.run + 1 if record.program else 0,
    )
    patience = min(harness.timeout, max(stall_seconds, _LEAST_PATIENCE))
    watch = _Watch(harness, program, launch, ProcessTree(pid, os.getpid(), bool(launch)), patience)
    try:
        with harness.started(watch.gpu_job(subject.gpus, interval), *facts) as workers:
            watch.follow(workers, watch_seconds or math.inf, interval, on_sample)
            watch.wind_up(workers)
    except KeyboardInterrupt:
        program.ending = program.ending or "interrupted"
        raise
    finally:
        if launch:
            launch.release(has_ended=program.ending == "exited")
        watch.store_program()


class _Watch:
    def __init__(
        self,
        harness: Harness,
        program: Program,
        launch: Launch | None,
        tree: ProcessTree,
        patience: float,
    ) -> None:
        self._harness, self._program, self._launch = harness, program, launch
        self._tree, self._patience = tree, patience
        self._samples = Samples(Timeline(harness.recorder, program.run))
        self._uses: list[dict[str, Any]] = []
        self._reading = ("pause", 0.0)  # the worker's step, and since when
        self.store_program()

    def store_program(self) -> None:
        if self._launch:
            self._program.exit_status = self._launch.process.poll()
            self._program.output_file = str(self._launch.output_file or "") or None
        self._harness.recorder.set(program=self._program)

    def gpu_job(self, only: list[str] | None, interval: float) -> Job:
        arguments = {
            "pid": self._program.pid,
            "owns_session": not self._program.attached,
            "only": only,
            "interval": interval,
            "patience": self._patience,
            "timeout": self._harness.timeout,
        }
        return Job("gpu_usage", "watch", arguments, run=self._program.run, on_event=self._collect)

    def follow(
        self,
        workers: list[Worker],
        seconds: float,
        interval: float,
        on_sample: Callable[[Record], None] | None,
    ) -> None:
        pace, due = Pace(interval), 0.0
        while True:
            # Events wait in their pipe until now: waking for each would cost more than the rest.
            self._harness.pump(workers, 0)
            now = self._samples.now()
            if self._has_just_exited():
                self.store_program()
                due = now
            if now >= due:
                members = self._tree.refresh()
                if not any(member.lives for member in members):
                    self._program.ending = "exited"
                    return
                self._samples.take_host(members)
                self._harness.recorder.sync()
                if on_sample:
                    on_sample(self._harness.recorder.record)
                if now >= seconds:
                    self._program.ending = "time-limit"
                    return
                due = min(now + pace.pause(), seconds)
            self._harness.stop.wait(min(due - self._samples.now() + 0.001, _LONGEST_SLEEP))

    def wind_up(self, workers: list[Worker]) -> None:
        """Note a reading that is overdue, and let a very short watch get its system facts."""
        sampler, *facts = workers
        name, since = self._reading
        if name != "pause" and self._samples.now() - since > self._patience / 2:
            sampler.interrupt()
        sampler.stop()
        deadline = time.monotonic() + _FACTS_SECONDS
        while any(worker.running for worker in facts) and time.monotonic() < deadline:
            self._harness.pump(facts)

    def _has_just_exited(self) -> bool:
        launch = self._launch
        return bool(launch and launch.process.poll() != self._program.exit_status)

    def _collect(self, event: Event) -> bool:
        if "usage" in event:
            self._samples.take_gpus(event["usage"], event["time"])
            if (uses := event["usage"]["uses"]) != self._uses:
                self._uses, self._program.gpus = uses, [GpuUse(**use) for use in uses]
                self.store_program()
        elif "begin" in event:
            self._reading = event["begin"]["name"], self._samples.now()
        elif (step := event.get("step")) and step["outcome"] != "ok":
            waited = self._patience if step["outcome"] == "error" else step["seconds"]
            step["start"] = max(round(self._samples.now() - waited, 3), 0)
            if step["outcome"] == "hang":
                step["error"] = f"no answer within {step['seconds']:.0f} s"
            return True
        return False
