"""Small tables that are not a community's export: workload limits, a roster, and labels to test against.

Their columns must have askwho's own names, in any letter case and punctuation.
"""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.sources.files import TABLE_FILES
from askwho.sources.files.file import File
from askwho.sources.rows import PLACE, Naming, Rows, column_key, exact_names, our_name
from askwho.sources.schema import GOLD_SCHEMA, LIMITS_SCHEMA, ROSTER_SCHEMA
from askwho.sources.tabular.coerce import typed

_CONTACT_COLUMNS = {column_key(name): name for name in ("person", "email", "slack_id")}
_TOTAL_LABELS = ("total", "totals", "grandtotal", "sum")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_LABELS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "poor", "bad"], 1),
    **dict.fromkeys(["0", "0.0", "false", "no", "good"], 0),
}


def read_limits(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Read a table of people's own workload limits.

    Args:
        path: A CSV, TSV, JSON Lines or Parquet file with a `person` column.

    Returns:
        A frame with the columns of `LIMITS_SCHEMA`. A limit that is not given is null.

    Raises:
        InputError: A column's name is misspelt, or a value is not a valid limit.
    """
    rows = _read_rows(path, "limits")
    # If a misspelt column were ignored, somebody who had opted out could still be asked.
    names = [name for name in rows.header if our_name(name) not in LIMITS_SCHEMA]
    known = [*map(column_key, LIMITS_SCHEMA), "cap", "away", "tags"]
    misspelt = [name for name in names if get_close_matches(column_key(name), known)]
    if "person" not in rows.frame.columns or misspelt:
        problem = f"column {misspelt[0]!r} is not a limit" if misspelt else "no column person"
        raise InputError(f"{path}: {problem}; name the columns {', '.join(LIMITS_SCHEMA)}")
    rows = typed(rows, LIMITS_SCHEMA)
    table = rows.frame
    rows.refuse(table["person"].is_null(), table["person"], "is missing; give the person's id")
    rows.refuse(table["daily_cap"] < 0, table["daily_cap"], "is below zero; use 0 for no questions")
    rows.refuse(
        table["away_until"] < table["away_from"], table["away_until"], "is before away_from; swap them"
    )
    return table.select(*LIMITS_SCHEMA)


def read_contact_table(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Read a table of contacts into a frame of `person`, `email` and `slack_id`, all of them text.

    Raises:
        InputError: There is no `person` column, or neither of the others, or a row names nobody.
    """
    schema = pl.Schema(dict.fromkeys(_CONTACT_COLUMNS.values(), pl.String))
    rows = _read_rows(path, "contacts", _contact_names)
    if "person" not in rows.frame.columns or not {"email", "slack_id"} & set(rows.frame.columns):
        raise InputError(f"{path}: name its columns person, and email or slack_id")
    rows = typed(rows, schema)
    rows.refuse(rows.frame["person"].is_null(), rows.frame["person"], "is missing; give the person's id")
    return rows.frame.select(pl.col(*schema).str.strip_chars())


def read_roster(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Read a roster.

    Args:
        path: A CSV, TSV, JSON Lines or Parquet file with a `person` column.

    Returns:
        A frame with the columns of `ROSTER_SCHEMA`. What is not given is null.

    Raises:
        InputError: A column's name is misspelt, or a row has no person.
    """

    def naming(header: Sequence[str]) -> dict[str, str]:
        return {name: column_key(name) for name in header if column_key(name) in ROSTER_SCHEMA}

    rows = _read_rows(path, "people, topics and teams", naming)
    # If a misspelt column were ignored, a team's questions could go to anybody.
    others = [name for name in rows.header if column_key(name) not in ROSTER_SCHEMA]
    misspelt = [name for name in others if get_close_matches(column_key(name), ROSTER_SCHEMA, cutoff=0.7)]
    if "person" not in rows.frame.columns or misspelt:
        problem = f"column {misspelt[0]!r} is not a roster's" if misspelt else "no column person"
        raise InputError(f"{path}: {problem}; name the columns {', '.join(ROSTER_SCHEMA)}")
    rows = typed(rows, ROSTER_SCHEMA)
    rows.refuse(rows.frame["person"].is_null(), rows.frame["person"], "is missing; give the person's id")
    return rows.frame.select(*ROSTER_SCHEMA)


def _contact_names(header: Sequence[str]) -> dict[str, str]:
    return {theirs: ours for theirs in header if (ours := _CONTACT_COLUMNS.get(column_key(theirs)))}


def read_gold(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Read gold labels for posts.

    Args:
        path: A CSV, TSV, JSON Lines or Parquet file with the columns `id` and `label`.

    Returns:
        A frame of `id` and `label`, which is 1 for poor and 0 for good. Rows without a label are left out.

    Raises:
        InputError: A column is missing, a label is unknown, or an id has two different labels.
    """
    rows = _read_rows(path, "ids and labels")
    if not set(GOLD_SCHEMA) <= set(rows.frame.columns):
        raise InputError(f"{path}: name its columns id and label")
    rows = typed(rows, GOLD_SCHEMA)
    ids, spelled = rows.frame["id"], rows.frame["label"]
    labels = (
        spelled.str.strip_chars()
        .str.to_lowercase()
        .replace_strict(_LABELS, default=None, return_dtype=pl.Int8)
    )
    rows.refuse(
        spelled.is_not_null() & labels.is_null(), spelled, "is not a label; use 1 or poor, and 0 or good"
    )
    gold = pl.DataFrame({"id": ids, "label": labels})
    differs = gold.select(pl.col("label").drop_nulls().n_unique().over("id") > 1).to_series()
    rows.refuse(differs & ids.is_not_null(), ids, "has two different labels; keep one")
    return gold.drop_nulls()


def _read_rows(path: str | os.PathLike[str], contents: str, naming: Naming = exact_names) -> Rows:
    path = Path(path).expanduser()
    if path.suffix.lower() not in TABLE_FILES or not path.is_file():
        raise InputError(f"{path}: give an existing table of {contents} ({', '.join(TABLE_FILES)})")
    return _without_totals(TABLE_FILES[path.suffix.lower()].read_rows(File(path, str(path)), naming))


def _without_totals(rows: Rows) -> Rows:
    """Skip a spreadsheet's totals: the last of several rows, with only a label like "Total" and numbers."""
    if rows.frame.height < 2:
        return rows
    last = rows.frame.drop(PLACE).row(-1, named=True)
    label = last.pop("person" if "person" in last else "id", None)
    cells = (str(cell).strip() for cell in last.values() if cell is not None)
    if column_key(label) not in _TOTAL_LABELS or not all(map(_NUMBER.fullmatch, filter(None, cells))):
        return rows
    logger.info("%s: skipped as a row of totals; if it is not one, move it up.", rows.place(-1))
    return rows.with_frame(rows.frame.head(-1))
