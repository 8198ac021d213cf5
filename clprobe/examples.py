"""The recorded runs and reference cases that ship in data/records."""

from pathlib import Path

from clprobe.errors import UsageError
from clprobe.reading import read
from clprobe.record import Record
from clprobe.resources import DATA

RECORDS = DATA / "records"
CASE_C = [f"example:case-c-{version}" for version in ("16.30", "16.40", "16.50", "16.60")]
POCL_VERSIONS = [f"example:pocl-{version}" for version in ("5.0", "6.0", "7.1")]


def example_names() -> list[str]:
    return sorted(path.stem for path in RECORDS.glob("*.json"))


def example_path(name: str) -> Path:
    if name not in example_names():
        raise UsageError(f"no example {name!r}; choices: {', '.join(example_names())}")
    return RECORDS / f"{name}.json"


def example(name: str) -> Record:
    return read(example_path(name))
