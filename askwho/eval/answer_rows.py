"""The answers that count, in a form that is small enough to hold beside a large site's posts."""

from datetime import timedelta

import numpy as np
import polars as pl

from askwho.sources.answers import counted_answers
from askwho.sources.chunks import SLICE_ROWS
from askwho.sources.schema import REQUIRED_COLUMNS


def answer_rows(posts: pl.DataFrame) -> pl.DataFrame:
    """Select the `counted_answers` of a posts table, a few threads at a time.

    Returns:
        The answers in no particular order. `row` and `question_row` are the row numbers in `posts` of the
        answer and its question, `person` is the hash of its author's id, `delay` is the time from question
        to answer, and `accepted` is as in `counted_answers`.
    """
    keys = posts[[name for name in (*REQUIRED_COLUMNS, "accepted") if name in posts.columns]]
    parts = keys.height // SLICE_ROWS + 1
    part_of_thread = (pl.coalesce("parent_id", "id").hash() % parts).cast(pl.UInt16)
    part_of = keys.lazy().select(part_of_thread).collect(engine="streaming").to_series()
    return pl.concat(_answers_among(keys, (part_of == part).arg_true()) for part in range(parts))


def _answers_among(posts: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    return counted_answers(pl.DataFrame([column[rows] for column in posts])).select(
        pl.lit(rows).gather(pl.col("row")).alias("row"),
        pl.lit(rows).gather(pl.col("question_row")).alias("question_row"),
        pl.col("person").hash(),
        "accepted",
        delay=pl.col("created_at") - pl.col("asked_at"),
    )


def is_answered(posts: pl.DataFrame, answers: pl.DataFrame, within_hours: float | None = None) -> pl.Series:
    """Mark the rows of `posts` that have one of these `answer_rows`, within so many hours if given."""
    rows = answers["question_row"]
    if within_hours is not None:
        rows = rows.filter(answers["delay"] <= timedelta(hours=within_hours))
    marked = np.zeros(posts.height, bool)
    for chunk in rows.get_chunks():
        marked[chunk.to_numpy()] = True
    return pl.Series(marked)


def answerers_of(posts: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Summarise `answer_rows` by author.

    Returns:
        A row for each person, those with the most answers first, with their `id`, its hash as `person`, their
        number of `answers`, and the time of their first as `since`.
    """
    timed = answers["person", "row"].with_columns(since=posts["created_at"][answers["row"]])
    totals = timed.lazy().group_by("person").agg(pl.col("row", "since").min(), answers=pl.len())
    people = totals.collect(engine="streaming")
    people = people.with_columns(id=posts["author"][people["row"]]).drop("row")
    return people.sort("answers", "id", descending=[True, False])
