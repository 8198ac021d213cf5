"""Writes the report's files."""

import re
import zipfile
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter

from clprobe.record import Record, store
from clprobe.record.privacy import scrub, scrub_text
from clprobe.report.runner import REPORT_FILES
from clprobe.report.summary import summary
from clprobe.views.display import OPENING, STYLE
from clprobe.views.reproducer import reproducer
from clprobe.views.verdict import verdict

_PORTABLE_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_folder(folder: Path, executed: Path, record: Record) -> None:
    store.save(record, folder / "record.json", overwrite=True)
    notebook = _shareable(nbformat.read(executed, as_version=4))
    title = _take_title(notebook, remove=False)
    texts = {"report.ipynb": nbformat.writes(notebook), "summary.md": summary(record, title)}
    if program := reproducer(record):
        texts["reproduce.c"] = program
    else:
        (folder / "reproduce.c").unlink(missing_ok=True)
    texts["report.html"] = _html(notebook, record)
    for name, text in texts.items():
        store.write_atomically(folder / name, text)
    with zipfile.ZipFile(folder / "report.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in REPORT_FILES:
            if name == "record.json" or name in texts:
                archive.write(folder / name, f"clprobe-report/{name}")


def _shareable(notebook: Any) -> Any:
    """papermill writes paths into metadata and parameters; tracebacks hold more."""
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": _PORTABLE_KERNEL, "language_info": {"name": "python"}}
    )
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = nbformat.from_dict({"tags": tags})
        if "injected-parameters" in tags:
            cell.source = re.sub(r"(?m)^save = .*\n?", "", cell.source)
        if {"parameters", "injected-parameters"} & set(tags):
            cell.source = scrub_text(cell.source)
        for output in cell.get("outputs", []):
            for key in {"text", "evalue", "traceback"} & output.keys():
                output[key] = scrub(_without_colour(output[key]))
            data = output.get("data", {})
            # clprobe's own views show a record, which is clean already.
            if not data.get("text/html", "").startswith(OPENING):
                data.update({kind: scrub(data[kind]) for kind in data if kind.startswith("text/")})
    return notebook


def _without_colour(text: Any) -> Any:
    """An escape code right before a path or a name would hide it from the scrubber."""
    if isinstance(text, list):
        return [_without_colour(item) for item in text]
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def _take_title(notebook: Any, remove: bool) -> str:
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (heading := re.match(r"# (.+)\n*", cell.source)):
            if remove:
                cell.source = cell.source[heading.end() :]
            return heading[1]
    return "clprobe report"


def _html(notebook: Any, record: Record) -> str:
    """The verdict comes from the record, so it is on top even when its cell never ran."""
    title = _take_title(notebook, remove=True)
    # Past a failure there is only prose about plots that were never drawn.
    errors = [
        position
        for position, cell in enumerate(notebook.cells)
        if any(output.output_type == "error" for output in cell.get("outputs", []))
    ]
    notebook.cells = [
        cell
        for cell in notebook.cells[: errors[0] + 1 if errors else None]
        if not {"papermill-error-cell-tag", "interactive"} & set(cell.metadata.tags)
    ]
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "text/html" in (data := output.get("data", {})):
                data["text/html"] = data["text/html"].replace(f"<style>{STYLE}</style>", "", 1)
    template = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    resources = {"title": title, "verdict": verdict(record).html, "style": STYLE}
    exporter = HTMLExporter(raw_template=template, exclude_anchor_links=True)
    page: str = exporter.from_notebook_node(notebook, resources)[0]
    return page
