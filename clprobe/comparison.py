"""Builds a comparison's record, from saved inputs or from drivers run in alternation."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clprobe.errors import UsageError
from clprobe.progress import progress
from clprobe.reading import read
from clprobe.record import Record, Source
from clprobe.record.privacy import scrub_text
from clprobe.rules import judge

if TYPE_CHECKING:
    from clprobe.investigation import Investigation

Input = str | os.PathLike[str] | Record


def _opened(given: Input) -> list[Record]:
    if isinstance(given, Record):
        return given.inputs or [given]
    path = Path(given)
    record = read(path / "record.json" if path.is_dir() else path)
    # A live record's file is often named after its host, so it goes by its machine id instead.
    if record.source.kind == "pasted" and not record.source.label:
        record.source.label = scrub_text(path.stem)
    return record.inputs or [record]


def compare(inputs: Iterable[Input]) -> Record:
    """What changed between records, report folders or files of clinfo text, oldest first."""
    records = [record for given in inputs for record in _opened(given)]
    if len(records) < 2:
        raise UsageError("a comparison needs at least two inputs: files, or --driver repeated")
    return judge(Record(source=Source.now("comparison"), inputs=records))


def _schedule(
    probes: list["Investigation"], rounds: int, host: bool
) -> Iterator[Callable[[], Record]]:
    for probe in probes:
        yield from [probe.check, probe.claims, *[probe.host] * host]
    for number in range(rounds):
        progress(f"Benchmark round {number + 1} of {rounds}")
        # A B, then B A: a steady drift then favours neither.
        yield from (probe.bench for probe in probes[:: -1 if number % 2 else 1])


def measure(
    record: Record, probes: list["Investigation"], save: Callable[[], None], rounds: int, host: bool
) -> None:
    """Fill the comparison's live inputs, saving it after every experiment and however it ends."""
    record.source.complete, record.source.missing = False, ["not every round was run"]
    try:
        for experiment in _schedule(probes, rounds, host):
            experiment()
            save()
        record.source.complete, record.source.missing = True, []
    finally:
        judge(record)
        save()
