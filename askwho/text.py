"""Makes users' text fit to show: of bounded length, and unable to control a terminal."""

import re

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
