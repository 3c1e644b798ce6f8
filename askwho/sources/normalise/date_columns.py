"""A table's time columns, with day-first against month-first settled from all of them."""

import polars as pl

from askwho.errors import InputError
from askwho.sources.normalise.dates import HOW_TO_WRITE, AmbiguousDate, parse_spelling, shows_day_first
from askwho.sources.rows import Rows
from askwho.sources.schema import TIME

_ISO_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d")


def as_times(columns: list[pl.Series], rows: Rows) -> list[pl.Series]:
    """Columns of dates, datetimes or text, as UTC times."""
    quick = [_read_iso(column) for column in columns]
    spellings = [_unread(column, times) for column, times in zip(columns, quick, strict=True)]
    day_first = _settle_day_first(columns, spellings, rows)
    return [
        times.fill_null(_read_spellings(column, texts, day_first, rows)) if texts else times
        for column, times, texts in zip(columns, quick, spellings, strict=True)
    ]


def _read_iso(column: pl.Series) -> pl.Series:
    """All that Polars can read without guessing; null for the rest."""
    if column.dtype != pl.String:
        return column.cast(TIME)
    # %Y would also take the 01 of 01-02-03.
    has_year = column.str.contains("^[^-]{4}-")
    iso = column if has_year.all() else column.set(~has_year.fill_null(True), None)
    readings = (
        iso.str.to_datetime(spelling, time_unit="ms", time_zone="UTC", strict=False, cache=False)
        for spelling in _ISO_FORMATS
    )
    times = next(readings)
    while times.null_count() > iso.null_count() and (more := next(readings, None)) is not None:
        times = times.fill_null(more)
    return times


def _unread(column: pl.Series, times: pl.Series) -> list[str]:
    if times.null_count() == column.null_count():
        return []
    return column.filter(times.is_null()).drop_nulls().unique(maintain_order=True).to_list()


def _settle_day_first(columns: list[pl.Series], spellings: list[list[str]], rows: Rows) -> bool | None:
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
    moments = []
    for text in texts:
        try:
            moments.append(parse_spelling(text, day_first))
        except AmbiguousDate:
            problem = "could be day-first or month-first, and no other date tells"
            rows.refuse(column.eq(text), column, f"{problem}; {HOW_TO_WRITE}")
        except ValueError:
            rows.refuse(column.eq(text), column, f"is not a date; {HOW_TO_WRITE}")
    return column.replace_strict(texts, pl.Series(moments, dtype=TIME), default=None)
