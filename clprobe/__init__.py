"""Says what is wrong with OpenCL on a machine, with evidence."""

from importlib import import_module
from typing import Any

from clprobe.version import VERSION as __version__

# Loaded on first use, so that workers and terminal commands start fast.
_PUBLIC = {
    "Investigation": "investigation",
    "ProbeError": "errors",
    "Record": "record",
    "UsageError": "errors",
    "compare": "comparison",
    "example": "examples",
    "judge": "rules",
    "read": "reading",
    "read_text": "reading",
    "run_notebook": "report.runner",
    "save": "record.store",
}
__all__ = ["__version__", *_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'clprobe' has no attribute {name!r}")
    return getattr(import_module(f"clprobe.{_PUBLIC[name]}"), name)
