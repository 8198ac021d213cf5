"""What the two ends say to each other.

The client writes one JSON request a line, and any request may be repeated after a drop. Replies
share standard output with the remote shell's start-up files, so they travel in marked lines.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

VERSION = 1
RUN_ID = r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{6}$"
# Echoed by the remote shell after clprobe, since a background job can keep the session open.
END = "clprobe-has-ended"

_MARK = b"clprobe-reply"
_PIECE = re.compile(_MARK + rb"([+.])(.*)\n")
# A pipe keeps a write of up to 4096 bytes whole, even while a background job prints.
_PIECE_BYTES = 4000


class Task(BaseModel):
    notebook: str
    parameters: dict[str, JsonValue]


class Request(BaseModel):
    action: Literal["start", "follow", "fetch", "discard"]
    run: Annotated[str, Field(pattern=RUN_ID)]
    number: int = 0
    task: Task | None = None
    offset: int = 0  # of the first byte of progress that the client has not seen
    interrupt: bool = False


class Outcome(BaseModel):
    kind: Literal["finished", "interrupted", "refused", "failed", "killed"]
    message: str = ""


class Reply(BaseModel):
    """Number 0 is the greeting; the rest carry the number of their request."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    protocol: int = VERSION
    number: int = 0
    error: str | None = None
    folder: str = ""
    lines: list[str] = []
    offset: int = 0
    outcome: Outcome | None = None
    files: dict[str, bytes] = {}


def encode(message: BaseModel) -> bytes:
    """ASCII, which no locale on the way can alter."""
    return json.dumps(message.model_dump(mode="json")).encode()


def write_reply(descriptor: int, reply: Reply) -> None:
    text = encode(reply)
    for start in range(0, len(text), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        sign = b"+" if end < len(text) else b"."
        os.write(descriptor, b"\n" + _MARK + sign + text[start:end] + b"\n")


def read_replies(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Each reply's JSON. A piece that does not end one gives b"", as a sign of life."""
    pieces = []
    for line in lines:
        if not (match := _PIECE.fullmatch(line)):
            if line.endswith(f"{END}\n".encode()):
                return
            continue
        pieces.append(match[2])
        if match[1] == b"+":
            yield b""
        else:
            yield b"".join(pieces)
            pieces.clear()
