"""The options and the ending that terminal commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from clprobe.investigation import Investigation
    from clprobe.record import Record
    from clprobe.views.display import Table

Tables = Callable[["Record"], Iterable["Table"]]
FAULT, BAD_USAGE, OWN_FAILURE, INTERRUPTED = 1, 2, 3, 130

Drivers = Annotated[
    list[str] | None,
    typer.Option(
        "--driver",
        help="An .icd file, a driver library, an install prefix or part of a platform's name.",
    ),
]
Device = Annotated[
    str | None, typer.Option("--device", help="Part of a device's name, or its PCI address.")
]
Expect = Annotated[
    list[str] | None,
    typer.Option("--expect", help="What you know to be true: compute-units=36 or memory=6GiB."),
]
Timeout = Annotated[float, typer.Option("--timeout", help="Seconds allowed for one step.")]
Json = Annotated[bool, typer.Option("--json", help="Print one record and nothing else.")]
Save = Annotated[str | None, typer.Option("--save", help="Also write the record to this file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier run wrote.")]


def finish(record: "Record", as_json: bool, tables: Tables, interrupted: bool = False) -> NoReturn:
    try:
        if as_json:
            from clprobe.record.store import json_pieces

            sys.stdout.writelines(json_pieces(record))
            print(flush=True)
        else:
            from clprobe.views.terminal import show

            show(record, tables(record))
    except (BrokenPipeError, SystemExit):  # rich exits with 1, which here would mean a fault
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise typer.Exit(INTERRUPTED if interrupted else FAULT if record.has_fault else 0)


def measure(
    investigation: "Investigation",
    experiment: Callable[[], "Record"],
    as_json: bool,
    tables: Tables,
) -> NoReturn:
    """Run an experiment and print its record, also when Ctrl-C cuts it short."""
    try:
        experiment()
    except KeyboardInterrupt:
        finish(investigation.record, as_json, tables, interrupted=True)
    finish(investigation.record, as_json, tables)
