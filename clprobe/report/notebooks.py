"""Finds a notebook and checks the parameters given to it, before anything runs."""

import ast
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clprobe import expectations
from clprobe.errors import UsageError
from clprobe.parameters import TYPES, checked
from clprobe.reading import read_file
from clprobe.resources import NOTEBOOKS


def notebook_names() -> list[str]:
    return sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))


def find_notebook(name: str) -> Path:
    """A shipped notebook by name, or the user's own copy by path."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name)
    if name.removesuffix(".ipynb") not in notebook_names():
        raise UsageError(f"no notebook {name!r}; choices: {', '.join(notebook_names())}")
    return NOTEBOOKS / f"{name.removesuffix('.ipynb')}.ipynb"


def parameter_names(notebook: Path) -> list[str]:
    text = read_file(notebook)
    try:
        cells = json.loads(text)["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
        tree = ast.parse("\n".join("".join(cell["source"]) for cell in tagged))
    except (ValueError, LookupError, TypeError, SyntaxError) as error:
        raise UsageError(f"{notebook} is not a readable notebook: {error}") from error
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


def checked_parameters(notebook: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    known = parameter_names(notebook)
    if "save" not in known:
        raise UsageError(f"{notebook} has no `save` parameter, so it cannot hand over a record")
    known.remove("save")
    if "drivers" in known and "driver" not in known:  # a comparison takes several
        given = {"drivers" if name == "driver" else name: given[name] for name in given}
    for name in given:
        if name not in known:
            raise UsageError(
                f"{notebook.stem} has no parameter {name!r}; it takes {', '.join(known)}"
            )
    # papermill can write only plain values into a cell.
    plain = json.loads(json.dumps(dict(given), default=str))
    # A watch may last days, or until its program ends; host-bandwidth's seconds may not.
    rows = {"seconds": "watch_seconds"} if "stall_seconds" in known else {}
    settings = {
        name: checked(rows.get(name, name), value) if name in TYPES else value
        for name, value in plain.items()
    }
    expectations.parse(settings.get("expect", []))  # now, and not after other experiments
    return settings
