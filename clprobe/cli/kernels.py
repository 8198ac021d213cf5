"""kernel."""

from typing import Annotated

import typer

from clprobe import defaults
from clprobe.cli.common import Device, Drivers, Json, Overwrite, Save, Timeout, measure
from clprobe.investigation import Investigation
from clprobe.views.kernels import tables


def kernel(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="OpenCL C sources; - for standard input."),
    ],
    include: Annotated[
        list[str] | None,
        typer.Option("-I", "--include", metavar="DIR", help="A folder to search for includes."),
    ] = None,
    define: Annotated[
        list[str] | None,
        typer.Option("-D", "--define", metavar="NAME[=VALUE]", help="A macro to define."),
    ] = None,
    std: Annotated[str, typer.Option(help="The target: 1.0, 1.1, 1.2, 2.0 or 3.0.")] = "1.2",
    build: Annotated[bool, typer.Option(help="Also build the files on every driver.")] = True,
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """Will this kernel build on other vendors' drivers?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    measure(
        probe,
        lambda: probe.kernel(
            files, include=include or [], define=define or [], std=std, build=build
        ),
        as_json,
        tables,
    )
