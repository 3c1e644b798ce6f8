"""Parses a table's time columns. All of them together decide whether the day or the month comes first."""

import polars as pl

from askwho.errors import InputError
from askwho.sources.dates import HOW_TO_WRITE, AmbiguousDate, parse_spelling, shows_day_first
from askwho.sources.rows import Rows
from askwho.sources.schema import TIME

_ZONED_FORMAT = "%Y-%m-%dT%H:%M:%S%.f%#z"
_PLAIN_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d")


def as_times(columns: list[pl.Series], rows: Rows) -> list[pl.Series]:
    """Convert columns of dates, datetimes or text to UTC times. `rows` gives the places for errors."""
    iso_times = [_read_iso(column) for column in columns]
    spellings = [_unread(column, times) for column, times in zip(columns, iso_times, strict=True)]
    day_first = _settle_day_first(columns, spellings, rows)
    return [
        times.fill_null(_read_spellings(column, texts, day_first, rows)) if texts else times
        for column, times, texts in zip(columns, iso_times, spellings, strict=True)
    ]


def _read_iso(column: pl.Series) -> pl.Series:
    """Convert the values that are times already or ISO 8601 text. The others become null."""
    if column.dtype != pl.String:
        return column.cast(TIME)
    # %Y would also take the 01 of 01-02-03.
    has_year = column.str.contains("^[^-]{4}-")
    iso = column if has_year.all() else column.set(~has_year.fill_null(True), None)
    # A column is mostly written in one way, so its first value says which format to try first.
    is_zoned = len(column) > 0 and (column[0] or "").endswith("Z")
    formats = [_ZONED_FORMAT, *_PLAIN_FORMATS] if is_zoned else [*_PLAIN_FORMATS, _ZONED_FORMAT]
    readings = (
        iso.str.to_datetime(spelling, time_unit="ms", time_zone="UTC", strict=False, cache=False)
        for spelling in formats
    )
    times = next(readings)
    while times.null_count() > iso.null_count() and (more := next(readings, None)) is not None:
        times = times.fill_null(more)
    return times


def _unread(column: pl.Series, times: pl.Series) -> list[str]:
    """Return the distinct texts that `_read_iso` could not convert."""
    if times.null_count() == column.null_count():
        return []
    return column.filter(times.is_null()).drop_nulls().unique(maintain_order=True).to_list()


def _settle_day_first(columns: list[pl.Series], spellings: list[list[str]], rows: Rows) -> bool | None:
    """Return whether the day comes first, or None if no date shows it. Refuse dates that disagree."""
    evidence: dict[bool, str] = {}
    for column, texts in zip(columns, spellings, strict=True):
        for text in texts:
            order = shows_day_first(text)
            if order is not None and order not in evidence:
                evidence[order] = f"{text!r} at {rows.unit} {rows.number(column.eq(text).arg_true()[0])}"
    if len(evidence) == 2:
        raise InputError(
            f"{rows.source}: {evidence[True]} is day-first but {evidence[False]} is month-first; "
            "write all dates as 2024-01-31"
        )
    return next(iter(evidence), None)


def _read_spellings(column: pl.Series, texts: list[str], day_first: bool | None, rows: Rows) -> pl.Series:
    times = []
    for text in texts:
        try:
            times.append(parse_spelling(text, day_first))
        except AmbiguousDate:
            problem = "could be day-first or month-first, and no other date tells"
            rows.refuse(column.eq(text), column, f"{problem}; {HOW_TO_WRITE}")
        except ValueError:
            rows.refuse(column.eq(text), column, f"is not a date; {HOW_TO_WRITE}")
    return column.replace_strict(texts, pl.Series(times, dtype=TIME), default=None)
