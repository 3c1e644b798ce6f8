"""Columns of any type, as the types of our tables. A value that does not fit is refused, never dropped."""

import json
import re
from functools import cache

import polars as pl

from askwho.errors import InputError
from askwho.sources.normalise.date_columns import as_times
from askwho.sources.rows import PLACE, Rows
from askwho.sources.schema import COUNT, ID_COLUMNS, TEXT, TIME, Schema

NULL_WORDS = ("", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "-")
_LONGEST_NULL_WORD = max(map(len, NULL_WORDS))
LOST_DIGITS = "is a floating-point number and may have lost digits; store ids as text"
_TRUTHS = dict.fromkeys(
    ("true", "t", "yes", "y", "1", "1.0", "x", "solution", "accepted"), True
) | dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_GROUPED_THOUSANDS = r"^-?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.0+)?$"


def typed(rows: Rows, schema: Schema) -> Rows:
    """Every column of the schema, in its order and type. Empty text and empty lists become null."""
    columns = {}
    times = []
    for name, dtype in schema.items():
        column = rows.frame.get_column(name, default=None)
        if column is None or column.null_count() == len(column):
            columns[name] = _null(name, dtype).new_from_index(0, rows.frame.height)
        elif dtype == TIME:
            times.append(column if column.dtype in (pl.Date, pl.Datetime) else _as_words(column, rows))
        elif dtype == TEXT:
            columns[name] = _as_ids(column, rows) if name in ID_COLUMNS else _as_text(column, rows)
        elif dtype == COUNT:
            columns[name] = _as_counts(column, rows)
        elif dtype == pl.Boolean:
            columns[name] = _as_truths(column, rows)
        else:
            columns[name] = _as_tags(column, rows)
    columns |= {column.name: column for column in as_times(times, rows)}
    return rows.holding(pl.DataFrame([*(columns[name] for name in schema), rows.frame[PLACE]]))


@cache
def _null(name: str, dtype: pl.DataType) -> pl.Series:
    """Polars repeats a null ten times as fast as it makes one."""
    return pl.Series(name, [None], dtype)


def _null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    if not mask.any():
        return column
    return pl.select(pl.when(mask).then(None).otherwise(column).alias(column.name)).to_series()


def _as_text(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        raise InputError(
            f"{rows.source}: column {column.name} holds {column.dtype.base_type()} values; make it text"
        )
    try:
        text = column.cast(TEXT)
    except pl.exceptions.PolarsError:
        raise InputError(f"{rows.source}: column {column.name} is not UTF-8 text; decode it") from None
    return _null_where(text, text == "")


def _as_words(column: pl.Series, rows: Rows) -> pl.Series:
    """Text that stands for a number, a time or a truth, so that `NULL` cannot be meant as itself."""
    text = _as_text(column, rows).str.strip_chars()
    if not (text.str.len_bytes() <= _LONGEST_NULL_WORD).any():
        return text
    return _null_where(text, text.str.head(_LONGEST_NULL_WORD + 1).str.to_lowercase().is_in(NULL_WORDS))


def _as_ids(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
        exact_up_to = 2.0**53 if column.dtype == pl.Float64 else 2.0**24
        inexact = (column != column.floor()) | (column.abs() >= exact_up_to)
        rows.refuse(inexact, column, LOST_DIGITS)
        column = column.cast(COUNT)
    text = _as_text(column, rows).str.strip_chars()
    return _null_where(text, text == "")


def _as_counts(column: pl.Series, rows: Rows) -> pl.Series:
    counts = column.cast(COUNT, strict=False) if column.dtype.is_integer() or column.dtype == TEXT else None
    if counts is not None and counts.null_count() == column.null_count():
        return counts
    words = _as_words(column, rows)
    plain = words.str.replace("−", "-").str.replace(r"^\((.+)\)$", "-$1")
    ungrouped = plain.str.replace_all(r"[,'’\s]", "").zip_with(plain.str.contains(_GROUPED_THOUSANDS), plain)
    # Three zeros are left alone: 1.000 is one or a thousand.
    counts = ungrouped.str.replace(r"[.,](?:00?|0{4,})$", "").cast(COUNT, strict=False)
    exponential = plain.str.extract(r"^(-?\d(?:\.\d+)?[Ee]\+?\d+)$").cast(pl.Float64)
    counts = counts.fill_null(_null_where(exponential, exponential % 1 != 0).cast(COUNT, strict=False))
    rows.refuse(
        counts.is_null() & words.is_not_null(), words, "is not a plain whole number; write it as 1234"
    )
    return counts


def _as_truths(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    words = _as_words(column, rows)
    truths = words.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    rows.refuse(truths.is_null() & words.is_not_null(), words, "is not a yes or a no; write true or false")
    return truths


def _as_tags(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype not in (pl.List, pl.Array):
        text = _as_text(column, rows)
        spellings = text.drop_nulls().unique()
        # Lists are slow to build from Python, so they travel as JSON.
        as_json = [json.dumps(_split_tags(spelling)) for spelling in spellings]
        column = text.replace_strict(spellings, as_json, default=None, return_dtype=TEXT).str.json_decode(
            pl.List(TEXT)
        )
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_nested():
        raise InputError(f"{rows.source}: column tags holds nested values; make it a list of names")
    tags = column.cast(pl.List(TEXT))
    tags = tags.list.eval(pl.element().str.strip_chars()).list.filter(pl.element() != "")
    return _null_where(tags, tags.list.len() == 0)


def _split_tags(text: str) -> list[str]:
    text = text.strip().strip('"')
    if text in ("N/A", "n/a", "#N/A", "NA", "NULL", "null", "NaN", "\\N"):
        return []
    if text[:1] + text[-1:] in ("[]", "{}"):
        try:
            return [str(tag) for tag in json.loads(text) if tag is not None]
        except (ValueError, RecursionError):
            # As Python, NumPy and PostgreSQL print a list.
            quoted_or_bare = re.findall(r"""'([^']*)'|"([^"]*)"|([^,'"]+)""", text[1:-1])
            return ["".join(groups) for groups in quoted_or_bare]
    return re.split(r"[<>]" if text.startswith("<") else r"[|,;]|\.\s", text)
