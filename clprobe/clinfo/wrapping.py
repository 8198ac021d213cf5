"""Restores the line breaks that a terminal added, or that a web page took away."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

from clprobe.clinfo import failures, labels, surroundings
from clprobe.clinfo.paste import MAX_LINES, Line

_NARROWEST_TERMINAL = 60
_ALWAYS_PRINTED = (
    *("Number of platforms", "Platform Name", "Platform Vendor", "Platform Version"),
    *("Device Type", "Vendor ID", "Max compute units", "Max clock frequency"),
    *("#PLATFORMS", "CL_PLATFORM_NAME ", "CL_PLATFORM_VENDOR "),
)
_GLUED_CRASH = re.compile(r"(?:Segmentation fault|Aborted)(?: \(core dumped\))?$|LLVM ERROR: ")


def restore(lines: list[Line]) -> list[Line]:
    joined = _join_folded(lines)
    return [piece for line in joined for piece in _split_run_on(line)][: 2 * MAX_LINES]


def starts_afresh(line: Line) -> bool:
    """Whether the line cannot be the rest of the one before."""
    text = line.text
    if (labelled := labels.split(text)) and (labelled.value or " " in labelled.label):
        return True
    return (
        not text
        or text.startswith(("Platform #", "`--", "+--"))
        or failures.is_message(text)
        or surroundings.is_command(text)
        or surroundings.is_omission(text)
    )


def _fold_width(lines: list[Line]) -> int | None:
    """A terminal breaks every long line at one column, even inside a word or a number."""
    widths = Counter(line.width for line in lines if line.width >= _NARROWEST_TERMINAL)
    widest = max(
        (line.width for line in lines if '"CL_' in line.text or labels.split(line.text)), default=0
    )
    if widths[widest] < 2:
        return None
    # Wrapping between words also reaches that column, but more often stops short of it.
    broken = Counter(
        line.width == widest
        for line, following in pairwise(lines)
        if widest - 12 < line.width <= widest
        and not following.spaced.startswith("  ")
        and not starts_afresh(following)
    )
    return widest if broken[True] >= max(2, 2 * broken[False]) else None


def _join_folded(lines: list[Line]) -> list[Line]:
    if (width := _fold_width(lines)) is None:
        return lines
    groups: list[list[Line]] = []
    for line in lines:
        if groups and groups[-1][-1].width == width and not starts_afresh(line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [
        Line("".join(line.spaced for line in group), group[-1].width, group[-1].ended)
        for group in groups
    ]


@cache
def _label_starts() -> re.Pattern[str]:
    names = sorted(labels.meanings(), key=len, reverse=True)
    # A lone word such as "Local" is a label only when an answer follows.
    choices = [re.escape(name) + (r"(?= \d| Yes| No)" if name.isalpha() else "") for name in names]
    return re.compile(rf"(?<!\S)(?:\[\w+/[*\d]+\] \S+|{'|'.join(choices)})(?!\S)")


def _split_run_on(line: Line) -> list[Line]:
    text = line.text
    if sum(label in text for label in _ALWAYS_PRINTED) >= 3 and "grep" not in text[:200]:
        starts = [found.start() for found in _label_starts().finditer(text[:200_000])]
        pieces = [Line(text[start:end], 0) for start, end in pairwise([0, *starts, len(text)])]
        pieces[-1].ended = line.ended
        return [piece for piece in pieces if piece.text]
    # A crash leaves the line that was being written unfinished.
    if (crash := _GLUED_CRASH.search(text)) and labels.split(text):
        return [Line(text[: crash.start()], 0, ended=False), Line(text[crash.start() :], 0)]
    return [line]
