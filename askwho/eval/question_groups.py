"""The kinds of test question that results are broken down by."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import polars as pl

from askwho.sources.answers import IS_QUESTION, optional_column

WAITING_HOURS = 24
RARE_TAG_QUESTIONS = 10
MOST_ACTIVE = 10


def by_activity(answers: pl.DataFrame) -> pl.Series:
    """Return the people who wrote these `counted_answers`, those with the most first."""
    return answers.group_by("person").len().sort("len", "person", descending=[True, False])["person"]


def question_groups(
    posts: pl.DataFrame,
    answers: pl.DataFrame,
    cut: datetime,
    questions: pl.DataFrame,
    answerers: Sequence[Mapping[str, object]],
) -> pl.DataFrame:
    """Say which groups each test question is in.

    Args:
        posts: The posts table.
        answers: All its `counted_answers`.
        cut: The time that divides training from testing.
        questions: The test questions.
        answerers: Each one's true answerers.

    Returns:
        A row for each question, with three flags. `waiting`: its first answer came after more than a day.
        `rare_topic`: one of its tags had fewer than ten questions before the cut; null if it has no tags.
        `outside_top_ten`: none of its true answerers was among the ten most active before the cut.
    """
    tags = optional_column(posts, "tags", pl.List(pl.String))
    is_early = pl.col("created_at") < cut
    early_tags = posts.filter(IS_QUESTION, is_early).select(tags)["tags"].to_list()
    counts = pl.Series("tag", [tag for its in early_tags for tag in its or ()], pl.String).value_counts()
    common = set(counts.filter(pl.col("count") >= RARE_TAG_QUESTIONS)["tag"])
    top = set(by_activity(answers.filter(is_early)).head(MOST_ACTIVE))
    is_prompt = pl.col("created_at") - pl.col("asked_at") <= timedelta(hours=WAITING_HOURS)
    is_rare = [
        not common.issuperset(its) if its else None for its in questions.with_columns(tags)["tags"].to_list()
    ]
    return pl.DataFrame(
        {
            "waiting": ~questions["id"].is_in(answers.filter(is_prompt)["question"].implode()),
            "rare_topic": pl.Series(is_rare, dtype=pl.Boolean),
            "outside_top_ten": [top.isdisjoint(true) for true in answerers],
        }
    )
