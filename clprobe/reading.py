"""Opens what users hand in: saved records, unfinished logs and clinfo text."""

import os
import sys
from pathlib import Path

import webencodings

from clprobe.errors import UsageError
from clprobe.record import Record, store
from clprobe.rules import judge

MAX_INPUT_BYTES = 20_000_000
# The second is all that a report folder holds after its machine froze.
RECORDS_OF_A_REPORT = ("record.json", "record.partial.json")

Pathlike = str | os.PathLike[str]


def _title(path: Pathlike) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_file(path: Pathlike, limit: int = MAX_INPUT_BYTES) -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        with sys.stdin.buffer if str(path) == "-" else Path(path).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {_title(path)}: {error.strerror}") from error
    if len(data) > limit:
        raise UsageError(f"cannot read {_title(path)}: it is over the limit of {limit // 10**6} MB")
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def _parse(text: str) -> Record:
    if store.looks_like_record(text):
        return store.parse(text)
    from clprobe import clinfo

    return clinfo.parse(text)


def read_text(text: str) -> Record:
    """Judge clinfo output, or a record's JSON, that is already in a string."""
    if len(text) > MAX_INPUT_BYTES:
        raise UsageError(f"the text is over the limit of {MAX_INPUT_BYTES // 10**6} MB")
    return judge(_parse(text.removeprefix("\ufeff")))


def _file_of(path: Pathlike) -> Pathlike:
    if str(path).startswith("example:"):
        from clprobe.examples import example_path

        return example_path(str(path).removeprefix("example:"))
    inside = (Path(path, name).expanduser() for name in RECORDS_OF_A_REPORT)
    return next((file for file in inside if file.is_file()), path)


def read_unjudged(path: Pathlike, limit: int = MAX_INPUT_BYTES) -> Record:
    text = read_file(_file_of(path), limit)
    try:
        return _parse(text)
    except UsageError as error:
        raise UsageError(f"{_title(path)}: {error}") from error


def read(path: Pathlike, *, limit: int = MAX_INPUT_BYTES) -> Record:
    """Open a record, a report folder or a file of clinfo output, and judge it with today's rules.

    `example:NAME` opens one of the records that ship with clprobe.
    """
    return judge(read_unjudged(path, limit))
