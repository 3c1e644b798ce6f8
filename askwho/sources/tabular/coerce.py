"""Converts columns of any type to the types of our tables. A value that does not fit is an error."""

import json
import re
from functools import cache

import polars as pl

from askwho.errors import InputError
from askwho.sources.rows import PLACE, Rows
from askwho.sources.schema import COUNT, ID_COLUMNS, TEXT, TIME, Schema
from askwho.sources.tabular.date_columns import as_times

NULL_WORDS = ("", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "-")
_LONGEST_NULL_WORD = max(map(len, NULL_WORDS))
LOST_DIGITS = "is a floating-point number and may have lost digits; store ids as text"
_BOOLEANS = dict.fromkeys(
    ("true", "t", "yes", "y", "1", "1.0", "x", "solution", "accepted"), True
) | dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
# Trimming copies a column, so it is done only where some value needs it.
_UNTRIMMED = r"^\s|\s$"
_STRIPPED_TAG = pl.element().str.strip_chars()
_IS_TAG = pl.element() != ""
_GROUPED_THOUSANDS = r"^-?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.0+)?$"


def typed(rows: Rows, schema: Schema) -> Rows:
    """Convert rows to a schema.

    Args:
        rows: Rows under our column names.
        schema: The columns to return, in order, with their types.

    Returns:
        Rows with those columns and `PLACE`. Missing columns, empty text and empty lists are null.

    Raises:
        InputError: A value cannot be converted. The message names its place.
    """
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
            columns[name] = _as_booleans(column, rows)
        else:
            columns[name] = _as_tags(column, rows)
    columns |= {column.name: column for column in as_times(times, rows)}
    return rows.with_frame(pl.DataFrame([*(columns[name] for name in schema), rows.frame[PLACE]]))


@cache
def _null(name: str, dtype: pl.DataType) -> pl.Series:
    """Return a column of one null, to repeat. Polars repeats a null ten times as fast as it makes one."""
    return pl.Series(name, [None], dtype)


def null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    """Return the column with null wherever the mask is true."""
    if not mask.any():
        return column
    return column.set(mask, None)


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
    return null_where(text, text == "")


def _as_words(column: pl.Series, rows: Rows) -> pl.Series:
    """Trim text that stands for a number, time or boolean, and turn words such as `NULL` into null."""
    text = _as_text(column, rows).str.strip_chars()
    if not (text.str.len_bytes() <= _LONGEST_NULL_WORD).any():
        return text
    return null_where(text, text.str.head(_LONGEST_NULL_WORD + 1).str.to_lowercase().is_in(NULL_WORDS))


def _as_ids(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
        exact_up_to = 2.0**53 if column.dtype == pl.Float64 else 2.0**24
        inexact = (column != column.floor()) | (column.abs() >= exact_up_to)
        rows.refuse(inexact, column, LOST_DIGITS)
        column = column.cast(COUNT)
    text = _as_text(column, rows)
    if not text.str.contains(_UNTRIMMED).any():
        return text
    text = text.str.strip_chars()
    return null_where(text, text == "")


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
    counts = counts.fill_null(null_where(exponential, exponential % 1 != 0).cast(COUNT, strict=False))
    rows.refuse(
        counts.is_null() & words.is_not_null(), words, "is not a plain whole number; write it as 1234"
    )
    return counts


def _as_booleans(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    words = _as_words(column, rows)
    booleans = words.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    rows.refuse(booleans.is_null() & words.is_not_null(), words, "is not a yes or a no; write true or false")
    return booleans


def _as_tags(column: pl.Series, rows: Rows) -> pl.Series:
    if column.dtype not in (pl.List, pl.Array):
        text = _as_text(column, rows)
        spellings = text.to_list()
        # Lists are slow to build from Python, so they travel as JSON.
        as_json = {spelling: json.dumps(_split_tags(spelling)) for spelling in set(spellings) - {None}}
        column = pl.Series(text.name, list(map(as_json.get, spellings)), TEXT).str.json_decode(pl.List(TEXT))
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_nested():
        raise InputError(f"{rows.source}: column tags holds nested values; make it a list of names")
    tags = column.cast(pl.List(TEXT))
    if not any(map(_has_untidy_tags, tags.get_chunks())):
        return tags
    tags = tags.list.eval(_STRIPPED_TAG).list.filter(_IS_TAG)
    return null_where(tags, tags.list.len() == 0)


def _has_untidy_tags(tags: pl.Series) -> bool:
    """Return whether any list is empty, or holds a tag that is null, empty or untrimmed."""
    names = tags.explode(empty_as_null=True, keep_nulls=False)
    return names.has_nulls() or names.str.contains(f"{_UNTRIMMED}|^$").any()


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
