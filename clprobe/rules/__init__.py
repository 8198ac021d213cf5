"""Pure functions from a record to findings.

Every module here is a rule set. It may define `findings(record)`, and `answers(record)` for the
sentences that state an experiment's result whether or not anything is wrong.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from clprobe.record import Finding, Record

_WORST_FIRST = {"fault": 0, "warning": 1, "note": 2}
# Answers read in the order of a triage; rule sets not named here come last.
_ORDER = ["provenance", "steps", "host_bandwidth", "compute_units", "memory_size", "benchmark"]


@cache
def _functions(name: str, comparison: bool) -> list[Callable[[Record], Iterable[Any]]]:
    modules = [module.name for module in pkgutil.iter_modules(__path__)]
    modules.sort(key=lambda module: _ORDER.index(module) if module in _ORDER else len(_ORDER))
    # A comparison's findings are only the differences between its inputs.
    chosen = [module for module in modules if (module == "comparison") == comparison]
    loaded = [importlib.import_module(f"{__name__}.{module}") for module in chosen]
    return [getattr(module, name) for module in loaded if hasattr(module, name)]


def _collect(name: str, record: Record) -> list[Any]:
    functions = _functions(name, record.source.kind == "comparison")
    return [item for function in functions for item in function(record)]


def judge(record: Record) -> Record:
    """Replace the record's findings with what today's rules say, worst first."""
    for item in record.inputs:
        judge(item)
    found: list[Finding] = _collect("findings", record)
    record.findings = sorted(found, key=lambda finding: _WORST_FIRST[finding.severity])
    return record


def answers(record: Record) -> list[str]:
    return _collect("answers", record)
