"""Formats text for display. Users' text gets a bounded length, and loses its control characters."""

import re
from collections.abc import Iterable
from datetime import date

from askwho._util.time import DAY, HOUR, MINUTE

# In characters. The longest titles that the large platforms allow have 256.
MAX_TITLE = 300
MAX_LINE = 2000

_EPOCH_DAY = date(1970, 1, 1).toordinal()
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


class Printable:
    """An object whose `str` has been made harmless line by line, so that a log may keep its lines."""


def shortened(text: str, limit: int = MAX_TITLE) -> str:
    """Return the text, without its middle if it is longer than `limit`. An error's advice is at its end."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 3]}...{text[-end:]}"


def harmless(text: str, limit: int = MAX_LINE) -> str:
    """The text as one line of bounded length, with a space in place of any control characters."""
    return _CONTROLS.sub(" ", shortened(text, limit))


People = str | int | Iterable[str | int]


def listed(items: People | None) -> list[str]:
    """Return a list of strings, given several values or one string with commas between them."""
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
    """Return a phrase such as "1 answer" or "1,200 answers"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def iso_date(time: float) -> str:
    """Return the UTC day of a time in seconds since 1970, such as "2024-01-31"."""
    return date.fromordinal(_EPOCH_DAY + int(time // DAY)).isoformat()


def ago(seconds: float) -> str:
    """Return a phrase such as "3 days ago"."""
    for unit, size, least in _UNITS:
        if seconds >= least:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
