"""A table of people's own workload limits."""

import os
from difflib import get_close_matches

import polars as pl

from askwho.errors import InputError
from askwho.sources.own_table import read_own_table
from askwho.sources.rows import column_key, our_name
from askwho.sources.schema import LIMITS_SCHEMA
from askwho.sources.tabular.coerce import typed


def read_limits(path: str | os.PathLike[str]) -> pl.DataFrame:
    rows = read_own_table(path, "limits")
    # A misspelt column would quietly let somebody be asked who had said no.
    names = [name for name in rows.header if our_name(name) not in LIMITS_SCHEMA]
    known = [*map(column_key, LIMITS_SCHEMA), "cap", "away", "tags"]
    strangers = [name for name in names if get_close_matches(column_key(name), known)]
    if "person" not in rows.frame.columns or strangers:
        problem = f"column {strangers[0]!r} is not a limit" if strangers else "no column person"
        raise InputError(f"{path}: {problem}; name the columns {', '.join(LIMITS_SCHEMA)}")
    rows = typed(rows, LIMITS_SCHEMA)
    table = rows.frame
    rows.refuse(table["person"].is_null(), table["person"], "is missing; give the person's id")
    rows.refuse(table["daily_cap"] < 0, table["daily_cap"], "is below zero; use 0 for no questions")
    rows.refuse(
        table["away_until"] < table["away_from"], table["away_until"], "is before away_from; swap them"
    )
    return table.select(*LIMITS_SCHEMA)
