"""Settles ambiguous dates of editing, closing and deletion by the time at which their post was created.

A spreadsheet often respells a few such dates in a table whose other dates stay in ISO 8601.
"""

from datetime import datetime, timedelta

import polars as pl

from askwho.sources.dates import parse_spelling, shows_day_first
from askwho.sources.rows import Rows
from askwho.sources.schema import TEXT, TIME
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import typed

_LATER_COLUMNS = ("updated_at", "closed_at", "deleted_at")
_YEAR_LAST = r"^\s*\d\d?[/.-]\d\d?[/.-]\d"
# A respelled date may have lost its time of day and its zone.
_TOLERANCE = timedelta(days=1)
_NOTE = "{} dates that could be day-first or month-first, read as the earlier one that follows the post"


def with_later_dates_settled(rows: Rows, summary: Summary) -> Rows:
    """Rewrite in ISO 8601 the later dates whose order of day and month no date in the table shows.

    Each becomes the earlier of its two readings that is not before the post's creation, and is noted in the
    summary. Creation times decide the order of events, so an ambiguous one is still refused.
    """
    frame = rows.frame
    spelled = {
        name: frame[name].str.contains(_YEAR_LAST).arg_true()
        for name in ("created_at", *_LATER_COLUMNS)
        if frame.schema.get(name) == TEXT
    }
    spelled = {name: indices for name, indices in spelled.items() if len(indices)}
    if not spelled or "created_at" in spelled or "created_at" not in frame.columns:
        return rows
    if any(shows_day_first(text) is not None for name, at in spelled.items() for text in frame[name][at]):
        return rows
    created = typed(rows, {"created_at": TIME}).frame["created_at"]
    for name, indices in spelled.items():
        texts = frame[name].to_list()
        for index in indices:
            if time := _reading_after(texts[index].strip(), created[index]):
                texts[index] = time.isoformat()
                summary.note(_NOTE.format(name), 1, rows.place(index))
        frame = frame.with_columns(pl.Series(name, texts, TEXT))
    return rows.with_frame(frame)


def _reading_after(text: str, created: datetime | None) -> datetime | None:
    """Choose between the two readings of a date. Returns None if it does not have two."""
    try:
        earlier, later = sorted(parse_spelling(text, day_first) for day_first in (True, False))
    except ValueError:
        return None
    if earlier == later:
        return None
    return later if created and earlier < created - _TOLERANCE else earlier
