"""lab."""

from typing import Annotated

import typer


def lab(
    folder: Annotated[
        str, typer.Argument(help="Where your copies of the notebooks go.")
    ] = "clprobe-notebooks",
    browser: Annotated[bool, typer.Option(help="Open a browser, or only print the link.")] = True,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free from 8888.")
    ] = None,
    allow_root: Annotated[
        bool, typer.Option("--allow-root", help="Let JupyterLab run as root, as in a container.")
    ] = False,
) -> None:
    """Copy the notebooks to a folder and open them in JupyterLab."""
    from clprobe.lab.server import open_lab

    open_lab(folder, browser=browser, port=port, allow_root=allow_root)
