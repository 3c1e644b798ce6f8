"""A table of labels to test against."""

import os

import polars as pl

from askwho.errors import InputError
from askwho.sources.own_table import read_own_table
from askwho.sources.schema import GOLD_SCHEMA
from askwho.sources.tabular.coerce import typed

_MEANINGS = dict.fromkeys(["1", "1.0", "true", "yes", "poor", "bad"], 1) | dict.fromkeys(
    ["0", "0.0", "false", "no", "good"], 0
)


def read_gold(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Each id with a label of 1 or 0. Rows without a label are left out."""
    rows = read_own_table(path, "ids and labels")
    if not set(GOLD_SCHEMA) <= set(rows.frame.columns):
        raise InputError(f"{path}: name its columns id and label")
    rows = typed(rows, GOLD_SCHEMA)
    ids, said = rows.frame["id"], rows.frame["label"]
    labels = (
        said.str.strip_chars()
        .str.to_lowercase()
        .replace_strict(_MEANINGS, default=None, return_dtype=pl.Int8)
    )
    rows.refuse(said.is_not_null() & labels.is_null(), said, "is not a label; use 1 or poor, and 0 or good")
    gold = pl.DataFrame({"id": ids, "label": labels})
    differs = gold.select(pl.col("label").drop_nulls().n_unique().over("id") > 1).to_series()
    rows.refuse(differs & ids.is_not_null(), ids, "has two different labels; keep one")
    return gold.drop_nulls()
