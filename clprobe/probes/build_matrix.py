"""Builds sources at each standard, after a control kernel that any working compiler accepts."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyopencl as cl

from clprobe.probes import opencl
from clprobe.probes.events import StepFailed, step


def _plain_name(folder: str) -> str:
    """Drivers split their options at spaces, and do not agree on quotes."""
    path = str(Path(folder).absolute())
    if re.fullmatch(r"[A-Za-z0-9_./+-]+", path):
        return path
    return f"/proc/{os.getpid()}/fd/{os.open(path, os.O_PATH)}"


def run(
    device: int, builds: list[dict[str, Any]], texts: list[str], folders: list[list[str]]
) -> None:
    """`builds` are steps to take; one that names no source is the control for its standard."""
    found = opencl.find_device(device)
    with step("context"):
        context = cl.Context([found])
    aliases = {folder: _plain_name(folder) for listed in folders for folder in listed}
    unusable = set()
    for build in builds:
        std, source = build["details"]["std"], build["details"].get("source")
        if std in unusable:
            continue
        text = opencl.kernel_source("startup.cl") if source is None else texts[source]
        options = [f"-I {aliases[folder]}" for folder in folders[source or 0]]
        options += [f"-cl-std=CL{std}"] * (std != "default")
        built = False
        with suppress(StepFailed), step(**build) as fields:
            try:
                opencl.build(context, text, fields, " ".join(options))
            finally:
                for folder, alias in aliases.items():
                    if fields.get("log"):
                        fields["log"] = fields["log"].replace(f"{alias}/", f"{folder}/")
            built = True
        if source is None and not built:
            unusable.add(std)
