"""The public way to measure: each method runs one experiment and adds to one record."""

import os
import tempfile
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from clprobe import defaults, expectations
from clprobe.errors import UsageError
from clprobe.experiments.inventory import Inventory
from clprobe.harness import Harness
from clprobe.parameters import checked
from clprobe.reading import read
from clprobe.record import Record, Source, store
from clprobe.record.recorder import Recorder
from clprobe.rules import judge, provenance

Pathlike = str | os.PathLike[str]


class Investigation:
    """Experiments on this machine, or a replay of a saved record.

    Every method returns the record so far, judged. With `record` (a path or a `Record`) nothing
    is measured. `save` names a file that holds each observation from the moment it is made.
    After Ctrl-C or `stop()`, which raise KeyboardInterrupt, `self.record` holds what was measured.
    """

    def __init__(
        self,
        *,
        record: Pathlike | Record | None = None,
        driver: Pathlike | Sequence[Pathlike] | None = None,
        device: str | None = None,
        timeout: float = defaults.TIMEOUT,
        save: Pathlike | None = None,
        overwrite: bool = False,
    ) -> None:
        self._save = Path(save).expanduser().absolute() if save else None
        if self._save:
            store.check_writable(self._save, overwrite)
        self._device = device
        self.is_replay = record is not None
        if record is not None:
            self.record = judge(record) if isinstance(record, Record) else read(Path(record))
            self._write()
            return
        selectors = [driver] if isinstance(driver, str | os.PathLike) else driver or []
        selectors = [checked("driver", os.fspath(selector)) for selector in selectors]
        self._selectors = selectors
        self.record = Record(source=Source.now("live"))
        self._harness = Harness(Recorder(self.record), checked("timeout", timeout))
        self._inventory = Inventory(self._harness, selectors, checked("device", device))
        self._harness.recorder.note_settings(
            "selection", {"drivers": list(selectors), "device": device, "timeout": timeout}
        )

    def stop(self) -> None:
        """End the running experiment from another thread, keeping what it measured."""
        if not self.is_replay:
            self._harness.stop.set()

    def devices(self) -> Record:
        """List every driver's devices and properties, without creating a context."""
        return self._perform("list", lambda _, inventory: inventory.survey())

    def check(self) -> Record:
        """Take every driver through start-up, alone and then together."""
        return self._experiment("check")

    def host(
        self,
        seconds: float = defaults.HOST_SECONDS,
        *,
        operations: str | Sequence[str] = ("copy",),
        delay: float = 0,
        poll: bool = True,
    ) -> Record:
        """Watch host bandwidth before a context exists, for `seconds` with it, and after."""
        settings = {"seconds": seconds, "operations": operations, "delay": delay, "poll": poll}
        return self._experiment("host", **settings)

    def claims(
        self,
        *,
        expect: str | Sequence[str] = (),
        fill_memory: bool = False,
        fill_limit_gib: float | None = None,
    ) -> Record:
        """Measure compute units and, on request, usable memory.

        `expect` holds what you know to be true, such as "compute-units=36" or "memory=6GiB".
        """
        if fill_limit_gib is not None and not fill_memory:
            raise UsageError("a fill limit needs --fill-memory (the parameter fill_memory)")
        if self.is_replay and expect:
            expectations.state(self.record, expect, self._device)
            judge(self.record)
            self._write()
        settings = {"expect": expect, "fill_memory": fill_memory, "fill_limit_gib": fill_limit_gib}
        return self._experiment("claims", **settings)

    def bench(self, *, extended: bool = False) -> Record:
        """Run the verified benchmark; `extended` adds the size sweep, soak and waiting cost."""
        return self._experiment("bench", extended=extended)

    def kernel(
        self,
        files: Pathlike | Sequence[Pathlike] = (),
        *,
        include: str | Sequence[str] = (),
        define: str | Sequence[str] = (),
        std: str | float = "1.2",
        build: bool = True,
    ) -> Record:
        """Check kernel parameters against `std`, and build the files on every driver."""
        paths = files if isinstance(files, str | os.PathLike) else [os.fspath(f) for f in files]
        return self._experiment(
            "kernel",
            files=[os.fspath(paths)] if isinstance(paths, os.PathLike) else paths,
            include=include,
            define=define,
            std=str(std).upper().removeprefix("CL"),
            build=build,
        )

    def watch(
        self,
        command: str | Sequence[str] | None = None,
        *,
        pid: int | None = None,
        seconds: float | None = None,
        stall_seconds: float = defaults.STALL_SECONDS,
        interval: float = defaults.WATCH_INTERVAL,
        output_to_stderr: bool = False,
        on_sample: Callable[[Record], None] | None = None,
    ) -> Record:
        """Follow a command, or a running process, and its children. It is never killed."""
        from clprobe.experiments import watch

        limits = {"watch_seconds": seconds, "stall_seconds": stall_seconds}
        settings = _checked({"pid": pid, "interval": interval, **limits})

        def follow(harness: Harness, inventory: Inventory) -> None:
            watch.run(harness, inventory, command, output_to_stderr, on_sample, **settings)

        return self._perform("watch", follow, settings)

    def compare(
        self,
        files: str | Sequence[Pathlike | Record] = (),
        *,
        rounds: int = defaults.COMPARE_ROUNDS,
        host: bool = True,
    ) -> Record:
        """Compare `files`, oldest first, and after them live runs of each `driver` given.

        The drivers are benchmarked `rounds` times in alternation. The record becomes a comparison.
        """
        from clprobe import comparison

        if self.is_replay:
            return self._replay("compare")
        settings = _checked({"rounds": rounds, "host": host})
        timeout = self._harness.timeout
        probes = [
            Investigation(driver=s, device=self._device, timeout=timeout) for s in self._selectors
        ]
        for probe in probes:
            probe._harness.stop = self._harness.stop
        given = checked("files", files) if isinstance(files, str) else files
        source = self.record.source  # this record is what Ctrl-C leaves, until all are read
        source.complete, source.missing = False, ["the inputs were not all read"]
        self.record = comparison.compare([*given, *(probe.record for probe in probes)])
        if probes:
            self.record.source.complete = False
            for probe in probes:  # a selector that is wrong must not cost a round of measuring
                probe._perform("list", lambda _, inventory: inventory.candidates())
            self.record.source.settings["compare"] = settings
            comparison.measure(self.record, probes, self._write, **settings)
        self._write()
        return self.record

    def _experiment(self, name: str, **settings: Any) -> Record:
        settings = _checked(settings)

        def action(harness: Harness, inventory: Inventory) -> None:
            import_module(f"clprobe.experiments.{name}").run(harness, inventory, **settings)

        return self._perform(name, action, settings)

    def _perform(
        self,
        name: str,
        action: Callable[[Harness, Inventory], object],
        settings: dict[str, Any] | None = None,
    ) -> Record:
        if self.is_replay:
            return self._replay(name)
        recorder, source = self._harness.recorder, self.record.source
        recorder.note_settings(name, settings or {})
        unfinished = f"the {name} experiment did not finish"
        source.complete, source.missing = False, [*source.missing, unfinished]
        had_results = bool(self.record.steps or self.record.measurements)
        refused = False
        replaced = self._save.read_bytes() if self._save and self._save.exists() else None
        with tempfile.TemporaryDirectory(prefix="clprobe-") as scratch:
            recorder.open_log(self._save or Path(scratch, "record.json"))
            try:
                action(self._harness, self._inventory)
                source.missing.remove(unfinished)
                source.complete = not source.missing
            except UsageError:
                refused = not had_results
                raise
            finally:
                recorder.close_log()
                self._harness.stop.clear()
                judge(self.record)
                self._write()
                if refused and self._save:  # leave the file as it was found
                    self._save.unlink()
                    if replaced is not None:
                        self._save.write_bytes(replaced)
        return self.record

    def _replay(self, name: str) -> Record:
        """Silence about an experiment that the record lacks must not read as an all-clear."""
        if provenance.lacks(self.record, name):
            asked = self.record.source.settings.setdefault(provenance.ASKED_IN_VAIN, [])
            if isinstance(asked, list) and name not in asked:
                asked.append(name)
            self._write()
        return self.record

    def _write(self) -> None:
        if self._save:
            store.save(self.record, self._save, overwrite=True)


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: checked(name, value) for name, value in settings.items()}
