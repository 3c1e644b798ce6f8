"""Descriptive statistics of a community: activity, question length, tags and answer lift."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from askwho.eval.answer_rows import answer_rows, answerers_of, is_answered
from askwho.eval.metrics import gini
from askwho.sources.answers import IS_QUESTION, optional_column
from askwho.sources.community_name import community_name

_ANSWERS_AT_ONCE = 500_000
_POSTS_AT_ONCE = 100_000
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
        answers = answer_rows(posts)
        answered = int(is_answered(posts, answers).sum())
        answers = answers.drop("delay", "accepted")
        people, tagged = answerers_of(posts, answers), _tagged(posts)
        text = pl.concat_str("title", "body", separator=" ", ignore_nulls=True)
        word_count = text.str.replace_all(r"</?[A-Za-z][^<>]*>", " ").str.count_matches(r"\S+")
        words = np.concatenate(
            [part.select(word_count.fill_null(0)).to_series() for part in _questions(posts)]
        )
        per_person = people["answers"].to_numpy().astype(np.int64)
        tags = tagged["tag"].value_counts(name="len").cast({"tag": pl.String})
        tags = tags.sort("len", "tag", descending=[True, False])
        summary = {
            "questions": len(words),
            "answered_share": answered / len(words),
            "answers": answers.height,
            "answerers": len(per_person),
            "median_answers_per_person": float(np.median(per_person)),
            "answers_gini": gini(per_person),
            "top_tenth_share": float(per_person[: max(len(per_person) // 10, 1)].sum() / answers.height),
            "median_question_words": float(np.median(words)),
            "tags": tags.height,
            "tags_per_question": int(tags["len"].sum()) / len(words),
            "top_tags": dict(tags.head(10).iter_rows()),
            "answer_lift": _lift(posts, tagged, answers, people),
        }
        return cls(
            summary,
            per_person,
            words,
            tags["len"].to_numpy(),
            people.select(person="id", created_at="since"),
            community_name(posts),
        )


def answer_lift(posts: pl.DataFrame) -> float | None:
    """Compute how many times likelier a person is to answer in a tag where they have answered before.

    Both probabilities are pooled over every question, each of its tags, and everybody but its asker who
    had answered anything by then.

    Args:
        posts: A posts table.

    Returns:
        The ratio, or None if there are no tags or it would divide by zero.
    """
    answers = answer_rows(posts)
    return _lift(posts, _tagged(posts), answers, answerers_of(posts, answers))


def _lift(
    posts: pl.DataFrame, tagged: pl.DataFrame, answers: pl.DataFrame, people: pl.DataFrame
) -> float | None:
    # Tags are taken in parts, so that a large site's joins fit in memory.
    parts = answers.height // _ANSWERS_AT_ONCE + 1
    part_of_tag = pl.col("tag").to_physical() % parts
    familiar, anybody = np.sum(
        [
            _count_answers_and_opportunities(posts, tagged.filter(part_of_tag == part), answers, people)
            for part in range(parts)
        ],
        axis=0,
    )
    unfamiliar = anybody - familiar
    if not familiar[1] or not unfamiliar[0]:
        return None
    return float((familiar[0] / familiar[1]) / (unfamiliar[0] / unfamiliar[1]))


def _count_answers_and_opportunities(
    posts: pl.DataFrame, tagged: pl.DataFrame, answers: pl.DataFrame, people: pl.DataFrame
) -> list[np.ndarray]:
    """Return (answers, opportunities) for past answerers of the tag, and for all past answerers."""
    times, rows = posts["created_at"], tagged["question_row"]
    askers = posts["author"][rows]
    tagged = tagged.with_columns(asked_at=times[rows], person=askers.hash().set(askers.is_null(), None))
    tagged_answers = (
        answers.lazy()
        .join(tagged.lazy().drop("person"), on="question_row")
        .select("row", "person", "tag", "asked_at")
        .collect(engine="streaming")
    )
    tagged_answers = tagged_answers.with_columns(created_at=times[tagged_answers["row"]])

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
        own_questions = count_after_first_answer(tagged)
        return np.array([count_after_first_answer(tagged_answers), opportunities.item() - own_questions])

    in_tag = tagged_answers.group_by("person", "tag").agg(_SINCE)
    return [count_both(in_tag, ["tag"]), count_both(people["person", "since"], [])]


def _questions(posts: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the questions' row numbers, titles, bodies and tags, in slices."""
    for start in range(0, posts.height, _POSTS_AT_ONCE):
        part = posts.slice(start, _POSTS_AT_ONCE).select(
            optional_column(posts, "title", pl.String),
            optional_column(posts, "body", pl.String),
            optional_column(posts, "tags", pl.List(pl.String)),
            is_question=IS_QUESTION,
        )
        yield part.with_row_index("question_row", start).filter("is_question")


def _tagged(posts: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each tag of each question, with `question_row` and a categorical `tag`."""
    tag = pl.Categorical(pl.Categories.random())
    return pl.concat(
        part.select("question_row", tag=pl.col("tags").list.unique())
        .explode("tag")
        .drop_nulls("tag")
        .cast({"tag": tag})
        for part in _questions(posts)
    )
