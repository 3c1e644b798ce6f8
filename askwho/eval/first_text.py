"""Gives test questions the text that they were asked with.

An export has each question as last edited, at times by the person who answered it. A router never sees that
text, so it would leak the future into an evaluation.
"""

from datetime import datetime

import polars as pl

from askwho._util.progress import logger
from askwho.sources import Posts
from askwho.sources.answers import IS_QUESTION
from askwho.sources.chunks import aligned, with_values_at
from askwho.sources.post_history import FIELDS, KEY, first_versions


def as_first_asked(table: Posts, cut: datetime) -> Posts:
    """Undo the edits of the questions asked at or after the cut, and log how many differ.

    The first text comes from the PostHistory.xml of the Stack Exchange dumps that the table was read from.
    A title, body or list of tags that the caller has changed since then stays as it is.

    Args:
        table: A posts table, as `read` returns it.
        cut: The time that divides training from testing, with a time zone.

    Returns:
        The table with its side tables. If no source has an edit history, it is `table` itself.

    Raises:
        InputError: The edit history cannot be read.
    """
    if not table.summary.dumps:
        return table
    frame = pl.DataFrame(table)
    is_asked = frame.select(IS_QUESTION & (pl.col("created_at") >= cut)).to_series()
    asked = frame["id", "created_at", *FIELDS].filter(is_asked)
    asked = asked.with_columns(row=is_asked.arg_true(), number=pl.col("id").str.extract(r"([^:]*)$"))
    found: list[pl.DataFrame] = []
    for path in dict.fromkeys(table.summary.dumps):
        if path.exists():
            found += first_versions(path, asked.select(KEY))
        else:
            logger.warning("%s is no longer there, so its questions keep their last edited text", path)
    if not found:
        return table

    versions = asked.join(pl.concat(found).unique(KEY, keep="last"), on=KEY)
    restored = {
        name: versions.filter(
            pl.col(name).eq_missing(pl.col(f"last_{name}")),
            pl.col(f"first_{name}").is_not_null(),
            pl.col(name).ne_missing(pl.col(f"first_{name}")),
        ).select("row", pl.col(f"first_{name}").alias(name))
        for name in FIELDS
    }
    frame = frame.with_columns(with_values_at(frame[name], *values) for name, values in restored.items())
    differing = pl.concat(values["row"] for values in restored.values()).n_unique()
    logger.info(
        "Using the text as first asked: %s of %s questions from the cut on were edited later (%s)",
        f"{differing:,}",
        f"{asked.height:,}",
        ", ".join(f"{name} {values.height:,}" for name, values in restored.items()),
    )
    return Posts.wrap(aligned(frame), table.side, table.summary, checked=table.is_checked())
