"""Which replies in a posts table count as answers.

This is the definition for all code that works on tables. The index applies the same rule one event at a
time (`askwho.index.corpus.event_log`), and a property test keeps the two in agreement. The index also sets
remarks such as "+1" aside (`askwho.index.analysis.remarks`). Tables do not, so that no classifier
decides an evaluation's truth.
"""

import polars as pl

from askwho.sources.schema import REQUIRED_COLUMNS

# A row without a time, such as a bare notice of deletion, is not a question.
IS_QUESTION = pl.col("parent_id").is_null() & pl.col("created_at").is_not_null()


def eligible_replies(posts: pl.DataFrame) -> pl.DataFrame:
    """Select the replies by a known person to somebody else's question, dated no earlier than it.

    Args:
        posts: A posts table. Only its four required columns must be present.

    Returns:
        The replies in time order, with the columns `id`, `question`, `person`, `created_at`, `asked_at`,
        `score` and `accepted`, and the row numbers in `posts` of the reply and its question as `row` and
        `question_row`. One person may have several replies to a question.
    """
    keys = posts[list(REQUIRED_COLUMNS)].with_row_index("row")
    questions = keys.filter(IS_QUESTION).select(
        question="id", asker="author", asked_at="created_at", question_row="row"
    )
    replies = posts.select(
        "id",
        "created_at",
        question="parent_id",
        person="author",
        score=optional_column(posts, "score", pl.Float64),
        accepted=optional_column(posts, "accepted", pl.Boolean).fill_null(False),
    ).with_row_index("row")
    return (
        replies.join(questions, on="question", maintain_order="left")
        .filter(
            pl.col("person").is_not_null(),
            pl.col("person").ne_missing(pl.col("asker")),
            pl.col("created_at") >= pl.col("asked_at"),
        )
        .drop("asker")
        .sort("created_at", maintain_order=True)
    )


def counted_answers(posts: pl.DataFrame) -> pl.DataFrame:
    """Select the answers that count: each person's first eligible reply to each question.

    Args:
        posts: A posts table. Only its four required columns must be present.

    Returns:
        The answers in time order, with the columns of `eligible_replies`. `accepted` is true if any of the
        person's replies to the question was accepted. The other columns describe their first reply.
    """
    return (
        eligible_replies(posts)
        .group_by("question", "person", maintain_order=True)
        .agg(
            pl.col("id", "created_at", "asked_at", "score").first(),
            pl.col("accepted").any(),
            pl.col("row", "question_row").first(),
        )
    )


def optional_column(posts: pl.DataFrame, name: str, dtype: pl.DataType | type[pl.DataType]) -> pl.Expr:
    """Return an expression for the column, or for nulls if the table lacks it."""
    return (pl.col(name) if name in posts.columns else pl.lit(None)).cast(dtype).alias(name)
