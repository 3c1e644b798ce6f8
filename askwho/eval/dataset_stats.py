"""What a community looks like, whatever the method: activity, question length, tags, answer lift."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from askwho.eval.metrics import gini
from askwho.sources.answers import IS_QUESTION, counted_answers, optional_column

_ANSWERS_AT_ONCE = 1_000_000
_SINCE = pl.col("created_at").min().alias("since")


@dataclass(frozen=True, eq=False)
class CommunityStatistics:
    summary: dict[str, Any]  # ready for JSON
    answers_per_person: np.ndarray
    words_per_question: np.ndarray
    questions_per_tag: np.ndarray
    first_answers: pl.DataFrame  # person, created_at

    @classmethod
    def of(cls, posts: pl.DataFrame) -> "CommunityStatistics":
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
        )


def answer_lift(posts: pl.DataFrame, answers: pl.DataFrame | None = None) -> float | None:
    """How many times likelier a person is to answer in a tag where they have answered before.

    Pools every question, each of its tags, and everybody but its asker who had answered anything by then.
    None without tags, or where either chance has nothing to stand on.
    """
    # As numbers, and a few tags at a time, so that a large site's joins fit in memory.
    tagged = _tagged(_questions(posts)).with_columns(pl.col("question", "tag").hash(), _hashed("author"))
    answers = counted_answers(posts) if answers is None else answers
    answers = answers.select(pl.col("question", "person").hash(), "created_at", "asked_at")
    entries = answers.group_by("person").agg(_SINCE)
    parts = answers.height // _ANSWERS_AT_ONCE + 1
    familiar, anybody = np.sum(
        [
            _hits_and_chances(tagged.filter(pl.col("tag") % parts == part), answers, entries)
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


def _hits_and_chances(tagged: pl.DataFrame, answers: pl.DataFrame, entries: pl.DataFrame) -> list[np.ndarray]:
    """For people who had answered in the tag, and for those who had answered anything."""
    tagged_answers = answers.join(tagged.select("question", "tag"), on="question")

    def hits_and_chances(first_answers: pl.DataFrame, keys: list[str]) -> np.ndarray:
        """Answers given, and chances to give one, by people after their entry in `first_answers`."""

        def count_after_entry(rows: pl.DataFrame) -> int:
            entered = rows.join(first_answers, on=["person", *keys])
            return entered.filter(pl.col("since") < pl.col("asked_at")).height

        # With entries and questions in one time line, a running count says how many had entered by each.
        moments = pl.concat(
            [
                tagged.select(*keys, at="asked_at", enters=pl.lit(False)),
                first_answers.select(*keys, at="since", enters=pl.lit(True)),
            ]
        ).sort("at", "enters")
        entered = pl.col("enters").cast(pl.Int64).cum_sum()
        chances = moments.select((entered.over(keys) if keys else entered).filter(~pl.col("enters")).sum())
        own_questions = count_after_entry(tagged.rename({"author": "person"}))
        return np.array([count_after_entry(tagged_answers), chances.item() - own_questions])

    in_tag = tagged_answers.group_by("person", "tag").agg(_SINCE)
    return [hits_and_chances(in_tag, ["tag"]), hits_and_chances(entries, [])]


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
