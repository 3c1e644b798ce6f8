"""The kinds of test question that results are broken down by."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import polars as pl

from askwho.eval.answer_rows import is_answered
from askwho.sources.answers import IS_QUESTION, optional_column
from askwho.sources.chunks import SLICE_ROWS

WAITING_HOURS = 24
RARE_TAG_QUESTIONS = 10
MOST_ACTIVE = 10


def question_groups(
    posts: pl.DataFrame,
    answers: pl.DataFrame,
    cut: datetime,
    questions: pl.DataFrame,
    rows: pl.Series,
    answerers: Sequence[Mapping[str, object]],
    by_activity: pl.Series,
) -> pl.DataFrame:
    """Say which groups each test question is in.

    Args:
        posts: The posts table.
        answers: All its `answer_rows`.
        cut: The time that divides training from testing.
        questions: The test questions.
        rows: Their row numbers in `posts`.
        answerers: Each one's true answerers.
        by_activity: The people who answered before the cut, the most active first.

    Returns:
        A row for each question, with three flags. `waiting`: its first answer came after more than a day.
        `rare_topic`: one of its tags had fewer than ten questions before the cut; null if it has no tags.
        `outside_top_ten`: none of its true answerers was among the ten most active before the cut.
    """
    tags = optional_column(posts, "tags", pl.List(pl.String))
    is_early = IS_QUESTION & (pl.col("created_at") < cut)
    counts = pl.concat(
        part.select(tags.filter(is_early).explode()).to_series().value_counts()
        for part in posts.iter_slices(SLICE_ROWS)
    )
    totals = counts.drop_nulls().group_by("tags").sum()
    common = set(totals.filter(pl.col("count") >= RARE_TAG_QUESTIONS)["tags"])
    is_rare = [
        not common.issuperset(its) if its else None for its in questions.with_columns(tags)["tags"].to_list()
    ]
    top = set(by_activity.head(MOST_ACTIVE))
    return pl.DataFrame(
        {
            "waiting": ~is_answered(posts, answers, WAITING_HOURS)[rows],
            "rare_topic": pl.Series(is_rare, dtype=pl.Boolean),
            "outside_top_ten": [top.isdisjoint(true) for true in answerers],
        }
    )
