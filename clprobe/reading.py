"""Opens what users hand in: saved records, unfinished logs and clinfo text."""

import sys
from pathlib import Path

import webencodings

from clprobe.errors import UsageError
from clprobe.record import Record, store
from clprobe.rules import judge

MAX_INPUT_BYTES = 20_000_000


def read_file(path: str | Path, limit: int = MAX_INPUT_BYTES) -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        with sys.stdin.buffer if str(path) == "-" else Path(path).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit:
        raise UsageError(f"cannot read {path}: it is over the limit of {limit // 10**6} MB")
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def read_text(text: str) -> Record:
    """Judge clinfo output, or a record's JSON, that is already in a string."""
    if store.looks_like_record(text):
        return judge(store.parse(text))
    if len(text) > MAX_INPUT_BYTES:
        raise UsageError(f"the text is over the limit of {MAX_INPUT_BYTES // 10**6} MB")
    from clprobe import clinfo

    return judge(clinfo.parse(text))


def read(path: str | Path, *, limit: int = MAX_INPUT_BYTES) -> Record:
    """Open a record or a file of clinfo output, and judge it with today's rules.

    `example:NAME` opens one of the records that ship with clprobe.
    """
    if str(path).startswith("example:"):
        from clprobe.examples import example

        return example(str(path).removeprefix("example:"))
    text = read_file(path, limit)
    try:
        return read_text(text)
    except UsageError as error:
        raise UsageError(f"{'standard input' if str(path) == '-' else path}: {error}") from error
