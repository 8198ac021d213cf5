"""run."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from clprobe.cli.common import Device, Json, Overwrite, finish
from clprobe.progress import progress
from clprobe.report.runner import run_notebook


class RunCommand(TyperCommand):
    """Typer cannot declare a repeated option with two values, as `-p NAME VALUE` is."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        next(option for option in self.params if option.name == "parameter").nargs = 2


def run(
    notebook: Annotated[
        str, typer.Argument(help="A notebook's name, or a path to one.")
    ] = "triage",
    out: Annotated[
        str | None, typer.Option(help="The report folder; a new one by default.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option("-p", "--parameter", metavar="NAME VALUE", help="Set a notebook parameter."),
    ] = None,
    driver: Annotated[str | None, typer.Option(help="Short for -p driver.")] = None,
    device: Device = None,
    timeout: Annotated[float | None, typer.Option(help="Short for -p timeout.")] = None,
    as_json: Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Execute a notebook and write a report folder."""
    parameters: dict[str, Any] = {pair[0]: pair[1] for pair in parameter or []}
    shorthands = {"driver": driver, "device": device, "timeout": timeout}
    parameters |= {name: value for name, value in shorthands.items() if value is not None}
    report = run_notebook(notebook, out, parameters, overwrite=overwrite)
    progress(f"Report: {report.folder / 'report.html'} (attach report.zip, paste summary.md)")
    finish(report.record, as_json, lambda _: [], report.interrupted)
