"""Drivers' and users' text, made inert for each place that shows it."""

import html as _html
import re

# Terminal escapes and text-direction overrides; tabs and newlines stay.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|!(?=\[)")


def plain(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def line(text: object, limit: int = 300) -> str:
    flat = plain(" ".join(str(text).split()))
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def html(text: object) -> str:
    return _html.escape(plain(text))


def markdown(text: object, limit: int = 400) -> str:
    """One line that no tracker reads as markup, or as a mention of a user."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", line(text, limit))
    return re.sub(r"@(?=\w)", "@\u200b", _html.escape(escaped, quote=False))
