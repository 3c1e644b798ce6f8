"""Makes users' text fit to show: of bounded length, and unable to control a terminal."""

import re
from collections.abc import Iterable

from askwho._util.time import DAY, HOUR, MINUTE

# In characters. The longest titles that the large platforms allow have 256.
MAX_TITLE = 300
MAX_LINE = 2000

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


class Printable:
    """An object whose `str` has been made harmless line by line, so that a log may keep its lines."""


def shortened(text: str, limit: int = MAX_TITLE) -> str:
    """The text, with its middle left out if it is longer than `limit`. A message thus keeps its advice."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 3]}...{text[-end:]}"


def harmless(text: str, limit: int = MAX_LINE) -> str:
    """The text as one line of bounded length, with a space in place of any control characters."""
    return _CONTROLS.sub(" ", shortened(text, limit))


People = str | int | Iterable[str | int]


def listed(items: People | None) -> list[str]:
    """One text with commas in it, or several values, as a list of texts."""
    if items is None:
        return []
    parts = str(items).split(",") if isinstance(items, str | int) else map(str, items)
    return [text for part in parts if (text := part.strip())]


_UNITS = tuple(
    (unit, size, (2 if size > DAY else 1) * size)
    for unit, size in {
        "year": 365 * DAY,
        "month": 30 * DAY,
        "day": DAY,
        "hour": HOUR,
        "minute": MINUTE,
    }.items()
)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def ago(seconds: float) -> str:
    for unit, size, least in _UNITS:
        if seconds >= least:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
