"""Descriptive statistics of a community: activity, question length, tags and answer lift."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from askwho.eval.metrics import gini
from askwho.sources.answers import IS_QUESTION, counted_answers, optional_column
from askwho.sources.community_name import community_name

_ANSWERS_AT_ONCE = 1_000_000
_SINCE = pl.col("created_at").min().alias("since")


@dataclass(frozen=True, eq=False)
class CommunityStatistics:
    summary: dict[str, Any]  # ready for JSON
    answers_per_person: np.ndarray
    words_per_question: np.ndarray
    questions_per_tag: np.ndarray
    first_answers: pl.DataFrame  # person, created_at
    name: str

    @classmethod
    def of(cls, posts: pl.DataFrame) -> "CommunityStatistics":
        """Compute the statistics of a posts table that holds at least one counted answer."""
        questions, answers = _questions(posts), counted_answers(posts)
        text = pl.concat_str("title", "body", separator=" ", ignore_nulls=True)
        word_count = text.str.replace_all(r"</?[A-Za-z][^<>]*>", " ").str.count_matches(r"\S+")
        words = np.concatenate(
            [part.select(word_count.fill_null(0)).to_series() for part in questions.iter_slices(50_000)]
        )
        per_person = np.sort(answers["person"].unique_counts().to_numpy())[::-1].astype(np.int64)
        tags = _tagged(questions).group_by("tag").len().sort("len", "tag", descending=[True, False])
        summary = {
            "questions": questions.height,
            "answered_share": answers["question"].n_unique() / questions.height,
            "answers": answers.height,
            "answerers": len(per_person),
            "median_answers_per_person": float(np.median(per_person)),
            "answers_gini": gini(per_person),
            "top_tenth_share": float(per_person[: max(len(per_person) // 10, 1)].sum() / answers.height),
            "median_question_words": float(np.median(words)),
            "tags": tags.height,
            "tags_per_question": int(tags["len"].sum()) / questions.height,
            "top_tags": dict(tags.head(10).iter_rows()),
            "answer_lift": answer_lift(posts, answers),
        }
        return cls(
            summary,
            per_person,
            words,
            tags["len"].to_numpy(),
            answers.group_by("person").agg(pl.col("created_at").min()),
            community_name(posts),
        )


def answer_lift(posts: pl.DataFrame, answers: pl.DataFrame | None = None) -> float | None:
    """Compute how many times likelier a person is to answer in a tag where they have answered before.

    Both probabilities are pooled over every question, each of its tags, and everybody but its asker who
    had answered anything by then.

    Args:
        posts: A posts table.
        answers: Its `counted_answers`, if the caller has them already.

    Returns:
        The ratio, or None if there are no tags or it would divide by zero.
    """
    # Ids are hashed and tags are taken in parts, so that a large site's joins fit in memory.
    tagged = _tagged(_questions(posts)).with_columns(pl.col("question", "tag").hash(), _hashed("author"))
    answers = counted_answers(posts) if answers is None else answers
    answers = answers.select(pl.col("question", "person").hash(), "created_at", "asked_at")
    first_answers = answers.group_by("person").agg(_SINCE)
    parts = answers.height // _ANSWERS_AT_ONCE + 1
    familiar, anybody = np.sum(
        [
            _count_answers_and_opportunities(
                tagged.filter(pl.col("tag") % parts == part), answers, first_answers
            )
            for part in range(parts)
        ],
        axis=0,
    )
    unfamiliar = anybody - familiar
    if not familiar[1] or not unfamiliar[0]:
        return None
    return float((familiar[0] / familiar[1]) / (unfamiliar[0] / unfamiliar[1]))


def _hashed(name: str) -> pl.Expr:
    return pl.when(pl.col(name).is_not_null()).then(pl.col(name).hash())


def _count_answers_and_opportunities(
    tagged: pl.DataFrame, answers: pl.DataFrame, first_answers: pl.DataFrame
) -> list[np.ndarray]:
    """Return (answers, opportunities) for past answerers of the tag, and for all past answerers."""
    tagged_answers = answers.join(tagged.select("question", "tag"), on="question")

    def count_both(firsts: pl.DataFrame, keys: list[str]) -> np.ndarray:
        """Count the answers, and the opportunities to answer, that follow a person's row in `firsts`."""

        def count_after_first_answer(rows: pl.DataFrame) -> int:
            entered = rows.join(firsts, on=["person", *keys])
            return entered.filter(pl.col("since") < pl.col("asked_at")).height

        # A running count of first answers gives the number of people who could answer each question.
        timeline = pl.concat(
            [
                tagged.select(*keys, at="asked_at", enters=pl.lit(False)),
                firsts.select(*keys, at="since", enters=pl.lit(True)),
            ]
        ).sort("at", "enters")
        entered = pl.col("enters").cast(pl.Int64).cum_sum()
        opportunities = timeline.select(
            (entered.over(keys) if keys else entered).filter(~pl.col("enters")).sum()
        )
        own_questions = count_after_first_answer(tagged.rename({"author": "person"}))
        return np.array([count_after_first_answer(tagged_answers), opportunities.item() - own_questions])

    in_tag = tagged_answers.group_by("person", "tag").agg(_SINCE)
    return [count_both(in_tag, ["tag"]), count_both(first_answers, [])]


def _questions(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.filter(IS_QUESTION).select(
        "author",
        optional_column(posts, "title", pl.String),
        optional_column(posts, "body", pl.String),
        optional_column(posts, "tags", pl.List(pl.String)),
        question="id",
        asked_at="created_at",
    )


def _tagged(questions: pl.DataFrame) -> pl.DataFrame:
    """One row for each tag of each question."""
    tags = questions.select("question", "author", "asked_at", tag=pl.col("tags").list.unique())
    return tags.explode("tag").drop_nulls("tag")
