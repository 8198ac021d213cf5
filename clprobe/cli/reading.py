"""read."""

from collections.abc import Iterator
from importlib import import_module
from typing import Annotated

import typer

from clprobe import expectations, reading
from clprobe.cli.common import Device, Expect, Json, Overwrite, Save, finish
from clprobe.errors import UsageError
from clprobe.record import Record, store
from clprobe.rules import judge
from clprobe.views import benchmark, claims, facts, startup
from clprobe.views.display import Table


def tables(record: Record) -> Iterator[Table]:
    # Imported by need, since reading a paste has a second to do it in.
    views = {"comparison": record.inputs, "kernels": record.kernel_sources, "watch": record.program}
    for name in (name for name, content in views.items() if content):
        yield from import_module(f"clprobe.views.{name}").tables(record)
    yield facts.devices_table(record)
    yield from startup.narrow_matrices(record)
    yield claims.witness_table(record)
    yield benchmark.results_table(record)


def read(
    file: Annotated[
        str,
        typer.Argument(help="clinfo output, a record or a report folder; - for standard input."),
    ],
    expect: Expect = None,
    device: Device = None,
    limit_mb: Annotated[
        int, typer.Option(min=1, help="Refuse larger input. Raise it for a large comparison.")
    ] = reading.MAX_INPUT_BYTES // 10**6,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """What does this pasted clinfo output, or saved record, show?"""
    record = reading.read(file, limit=limit_mb * 10**6)
    if device and not expect:
        raise UsageError("--device names the device that --expect is about; give both or neither")
    if expect:
        expectations.state(record, ",".join(expect), device)
        judge(record)
    if save:
        store.save(record, save, overwrite=overwrite)
    finish(record, as_json, tables)
