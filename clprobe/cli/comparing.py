"""compare."""

from typing import Annotated

import typer

from clprobe import defaults
from clprobe.cli.common import Device, Drivers, Json, Overwrite, Save, Timeout, measure
from clprobe.investigation import Investigation
from clprobe.views import comparison


def compare(
    files: Annotated[
        list[str] | None,
        typer.Argument(help="Records, reports, clinfo text or folders of them, oldest first."),
    ] = None,
    driver: Drivers = None,
    rounds: Annotated[
        int, typer.Option(help="Benchmark processes for each --driver.")
    ] = defaults.COMPARE_ROUNDS,
    host: Annotated[
        bool,
        typer.Option(
            "--host-bandwidth/--no-host-bandwidth", help="Watch host bandwidth under each --driver."
        ),
    ] = True,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """What changed between drivers, versions or machines?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    measure(
        probe,
        lambda: probe.compare(files or [], rounds=rounds, host=host),
        as_json,
        comparison.tables,
    )
