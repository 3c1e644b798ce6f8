"""Converts tables that are already in memory to `Rows`: Polars and pandas frames, and lists of dicts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from askwho.errors import InputError
from askwho.sources.rows import PLACE, Export, Naming, Rows, our_names
from askwho.sources.schema import ID_COLUMNS, POSTS_SCHEMA, Posts
from askwho.sources.tabular.coerce import LOST_DIGITS

# Spreadsheets keep fifteen digits.
_EXACT_BELOW = 1e15


def from_posts(posts: Posts) -> Export:
    """Turn a posts table and its side tables back into an export, to be checked or merged again."""
    side = {name: Rows.numbered(table, f"the {name} table") for name, table in posts.side.filled().items()}
    whole = tuple(posts.summary.whole_sites) if posts.is_checked() else ()
    rows = Rows.numbered(posts, "the data frame")
    return Export(rows, side, label=posts.summary.label, is_whole="" in whole, whole_sites=whole)


def from_pandas(frame: Any, naming: Naming) -> Rows:
    """Convert through Python values, because `pl.from_pandas` needs pyarrow and refuses mixed types."""
    source = "the data frame"
    if frame.index.name and frame.index.name not in frame.columns:
        header = list(map(str, frame.columns))
        if len(set(naming([*header, str(frame.index.name)]).values())) > len(set(naming(header).values())):
            frame = frame.reset_index()
    columns = [
        _series(ours, frame[theirs].astype(object).where(frame[theirs].notna(), None).tolist(), source)
        for theirs, ours in our_names(frame.columns, source, naming).items()
    ]
    return Rows(pl.DataFrame(columns).with_row_index(PLACE, 1), source, "row", tuple(frame.columns))


def from_dicts(
    records: Sequence[Mapping[str, Any]], source: str = "the list of posts", naming: Naming | None = None
) -> Rows:
    """Convert a list of dicts. A key that a row lacks is null in that row."""
    header = tuple(dict.fromkeys(key for record in records for key in record)) if records else POSTS_SCHEMA
    columns = [
        _series(ours, [record.get(theirs) for record in records], source)
        for theirs, ours in our_names(header, source, naming).items()
    ]
    return Rows(pl.DataFrame(columns).with_row_index(PLACE, 1), source, "row", tuple(header))


def from_placed(
    records: Sequence[Mapping[str, Any]], places: Sequence[str], source: str, naming: Naming | None = None
) -> Rows:
    """Convert a list of dicts, given for each a description of its place, such as "a.json, item 3"."""
    return replace(from_dicts(records, source, naming), places=lambda number: places[number - 1])


def _series(name: str, values: list[Any], source: str) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if dict in kinds:
        row = next(number for number, value in enumerate(values, 1) if type(value) is dict)
        raise InputError(f"{source}, row {row}: {name} holds an object; give a plain value")
    if float in kinds and name in ID_COLUMNS:
        for value in values:
            if type(value) is float and (value % 1 > 0 or abs(value) >= _EXACT_BELOW):
                raise InputError(f"{source}: {name} {value} {LOST_DIGITS}")
    if not kinds:
        return pl.Series(name, values, pl.String)
    if kinds in ({str}, {float}, {bool}):
        try:
            return pl.Series(name, values)
        except (UnicodeError, TypeError):
            pass  # Half of a surrogate pair, which `_text` replaces.
    return pl.Series(name, [_text(value) for value in values], pl.String)


def _text(value: Any) -> str | None:
    if hasattr(value, "dtype"):
        value = value.astype(str).item() if value.dtype.kind == "M" else value.tolist()
    if value is None or value != value:
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple | set):
        value = json.dumps(
            sorted(value) if isinstance(value, set) else value, default=str, ensure_ascii=False
        )
    return str(value).encode(errors="replace").decode()
