"""Clean clinfo output, and the ways in which pasting damages it.

The fixtures are Debian's clinfo on PoCL, Rusticl and Clover; amd.txt is an invented machine.
"""

import html
import json
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clprobe.record import Record

CLEAN = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("fixtures/*"))}
CLEAN["pretty-json"] = json.dumps(json.loads(CLEAN["json"]), indent=2) + "\n"


def content(record: Record) -> dict[str, Any]:
    return record.model_dump(exclude={"source": {"when"}})


def each_line(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def fold(width: int) -> Callable[[str], str]:
    return each_line(lambda line: "\n".join(re.findall(f".{{1,{width}}}", line.expandtabs())))


def wrap(width: int) -> Callable[[str], str]:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return each_line(wrapper.fill)


# In the order in which they can pile up; a paste suffers at most one of each group.
DAMAGE: list[dict[str, Callable[[str], str]]] = [
    {
        "folded-80": fold(80),
        "folded-132": fold(132),
        "wrapped-72": wrap(72),
        "wrapped-100": wrap(100),
        "tabs": lambda text: re.sub(" {3,}", "\t", text),
        "collapsed": each_line(lambda line: " ".join(line.split())),
        "trimmed": each_line(str.rstrip),
    },
    {
        "quoted": each_line(lambda line: f"> {line}"),
        "quoted-twice": each_line(lambda line: f">> {line}"),
        "indented": each_line(lambda line: f"    {line}"),
        "logged": each_line(lambda line: f"2024-05-01T10:00:00.1234567Z {line}"),
        "coloured": each_line(lambda line: f"\x1b[01;32m{line}\x1b[0m\x1b[K"),
    },
    {
        "prompts": lambda text: f"ann@box:~$ clinfo\n{text}ann@box:~$ ls\nName: secret\n",
        "prose": lambda text: f"Hi, my secret box says:\n\n{text}\nDevice Name is a secret.\n",
    },
    {
        "fenced": lambda text: f"```console\n{text}```",
        "backticks": lambda text: f"`{text.rstrip()}`",
        "forum": lambda text: f"[CODE]{text.rstrip()}[/CODE]",
        "html": lambda text: "<pre>" + html.escape(text).replace("\n", "<br>") + "</pre>",
    },
    {
        "nbsp": lambda text: text.replace("  ", "\xa0 "),
        "nbsp-entity": lambda text: text.replace("  ", "&nbsp; "),
        "nbsp-undecoded": lambda text: text.replace("  ", "\ufffd "),
    },
    {
        "crlf": lambda text: text.replace("\n", "\r\n"),
        "double-spaced": lambda text: text.replace("\n", "\n\n"),
        "bom": lambda text: "\ufeff" + text,
    },
]
