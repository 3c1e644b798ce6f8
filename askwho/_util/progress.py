"""Notes and progress bars. The library is silent until the `askwho` logger is set to INFO."""

import logging
from collections.abc import Iterable
from numbers import Number
from typing import TypeVar

from askwho._util.text import MAX_TITLE, Printable, harmless

Item = TypeVar("Item")


def make_harmless(record: logging.LogRecord) -> bool:
    """A logging filter that shortens a record's arguments and traceback, and removes control characters."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            value if isinstance(value, Number | Printable) else harmless(str(value)) for value in record.args
        )
    if record.exc_info:
        lines = logging.Formatter().formatException(record.exc_info).split("\n")
        # The indent keeps a line of an exception's message from passing for a record of its own.
        record.exc_text = "\n".join(f"  {harmless(line)}" for line in lines)
    return True


logger = logging.getLogger("askwho")
logger.addFilter(make_harmless)


def track(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on a terminal's stderr once the loop has run for a second."""
    if not logger.isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=harmless(doing, MAX_TITLE), total=total, delay=1, leave=False, disable=None)
