"""watch."""

from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from clprobe import defaults
from clprobe.cli.common import Device, Drivers, Json, Overwrite, Timeout, measure
from clprobe.errors import UsageError
from clprobe.investigation import Investigation
from clprobe.progress import progress
from clprobe.record import Record
from clprobe.views.watch import tables
from clprobe.views.watch_live import LiveView


class WatchCommand(TyperCommand):
    """Options after the command's first word are the command's own."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.context_settings["allow_interspersed_args"] = False


def _claim_fresh_file() -> Path:
    """Created at once, so that watches started in the same second do not share it."""
    stem = f"clprobe-watch-{datetime.now():%Y%m%d-%H%M%S}"
    numbers = count()
    while True:
        path = Path(f"{stem}-{number}.json" if (number := next(numbers)) else f"{stem}.json")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError as error:
            problem = f"cannot write {path}: {error.strerror}; name another file with --save"
            raise UsageError(problem) from error
        return path


def watch(
    command: Annotated[
        list[str] | None,
        typer.Argument(help="The program and its arguments, or example:leak, :steady or :stall."),
    ] = None,
    pid: Annotated[int | None, typer.Option(help="Follow this running process instead.")] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Stop watching after this long. The program runs on.")
    ] = None,
    stall_seconds: Annotated[
        float, typer.Option(help="Time without work that counts as a stall.")
    ] = defaults.STALL_SECONDS,
    interval: Annotated[
        float, typer.Option(help="Seconds between samples.")
    ] = defaults.WATCH_INTERVAL,
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Annotated[
        str | None, typer.Option(help="Where samples go; by default clprobe-watch-TIME.json.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Is this program leaking device memory, or stalled?"""
    path = Path(save) if save else _claim_fresh_file()
    view, announced = LiveView(), False

    def show(record: Record) -> None:
        nonlocal announced
        if not announced and record.program:
            announced = True
            progress(f"Watching process {record.program.pid}; Ctrl-C ends only the watch.")
            progress(f"Samples go to {path}")
        view.update(record)

    def follow() -> Record:
        try:
            return probe.watch(
                command,
                pid=pid,
                seconds=seconds,
                stall_seconds=stall_seconds,
                interval=interval,
                output_to_stderr=as_json,
                on_sample=show,
            )
        finally:
            view.close()
            if probe.record.program:
                progress(f"The record is in {path}")

    try:
        probe = Investigation(
            driver=driver,
            device=device,
            timeout=timeout,
            save=path,
            overwrite=overwrite or not save,
        )
        measure(probe, follow, as_json, tables)
    finally:
        if not save and path.exists() and not path.stat().st_size:
            path.unlink()
