"""A simulated site of any size, streamed in time order, for measuring speed and memory.

Its words are made-up syllables. What is realistic is the shapes: Zipf words and tags, subjects,
power-law activity, people who join and leave, and answers that come minutes to days late.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import polars as pl

START = datetime(2014, 1, 1, tzinfo=UTC)
DAYS = 273
SUBJECTS = 400
VOCABULARY = 500_000
TAGS = 30_000
TITLE_WORDS = 8
QUESTIONS_PER_PART = 20_000
_STOP_WORDS = ("the", "a", "to", "i", "is", "of", "and", "in", "it", "this", "for", "with", "how", "that")
_SHARE_STOP_WORDS, _SHARE_ON_SUBJECT = 0.45, 0.2
_SYLLABLES = np.array([first + second for first in "bdfgklmnprtvz" for second in "aiou"])


def _spellings(count: int) -> pl.Series:
    """Make distinct words from syllables, the shortest first."""
    rest, words = np.arange(count) + len(_SYLLABLES), np.full(count, "")
    while rest.any():
        words, rest = (
            words + np.where(rest > 0, _SYLLABLES[rest % len(_SYLLABLES)], ""),
            rest // len(_SYLLABLES),
        )
    return pl.Series(words)


def _zipf(random: np.random.Generator, kinds: int, size: int, flat_head: int = 1) -> np.ndarray:
    """Draw ranks from 0, each with a probability proportional to 1 / (rank + flat_head)."""
    return (flat_head * ((kinds + flat_head) / flat_head) ** random.random(size)).astype(int) - flat_head


def _joined(spellings: pl.Series, chosen: np.ndarray, lengths: np.ndarray) -> pl.Series:
    """Split the chosen words into lists of the given lengths."""
    table = pl.DataFrame(
        {"text": np.repeat(np.arange(len(lengths)), lengths), "word": spellings.gather(chosen)}
    )
    return table.set_sorted("text").group_by("text", maintain_order=True).agg("word")["word"]


class _Site:
    def __init__(self, questions: int, answers: int, people: int, words: int, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        self.questions, self.answers, self.people, self.words = questions, answers, people, words
        self.spellings = pl.concat([pl.Series(_STOP_WORDS), _spellings(VOCABULARY)])
        self.tags = "tag-" + _spellings(TAGS)
        self.subject_of = _zipf(random, SUBJECTS, people, 5)
        self.activity = np.minimum(random.pareto(0.9, people) + 0.05, 3000)
        self.joins = random.uniform(-0.3, 1, people)
        self.leaves = self.joins + random.exponential(0.5, people)

    def texts(self, subjects: np.ndarray, mean_words: int) -> pl.Series:
        random = self.random
        lengths = 1 + random.gamma(3, (mean_words - 0.5) / 3, len(subjects)).astype(int)
        chosen, kind = _zipf(random, VOCABULARY, lengths.sum(), 5), random.random(lengths.sum())
        own = 1000 + _zipf(random, 500, len(chosen)) * SUBJECTS + np.repeat(subjects, lengths)
        chosen = len(_STOP_WORDS) + np.where(kind > 1 - _SHARE_ON_SUBJECT, own, chosen)
        chosen = np.where(kind < _SHARE_STOP_WORDS, chosen % len(_STOP_WORDS), chosen)
        return _joined(self.spellings, chosen, lengths).list.join(" ")

    def answerers(self, subjects: np.ndarray, progress: float) -> np.ndarray:
        """Draw an answerer for each subject, by activity, from the people present at `progress` (0 to 1)."""
        here = np.flatnonzero((self.joins <= progress) & (progress < self.leaves))
        here = here[np.argsort(self.subject_of[here], kind="stable")] if len(here) else np.arange(1)
        totals = np.r_[0, np.cumsum(self.activity[here])]
        bounds = totals[np.searchsorted(self.subject_of[here], np.arange(SUBJECTS + 1))]
        anybody = self.random.random(len(subjects)) < 0.25
        low, high = (
            np.where(anybody, 0, bounds[subjects]),
            np.where(anybody, totals[-1], bounds[subjects + 1]),
        )
        drawn = np.searchsorted(totals, self.random.uniform(low, high), "right") - 1
        return here[np.minimum(drawn, len(here) - 1)]

    def part(self, first: int, count: int) -> pl.DataFrame:
        random, numbers = self.random, np.arange(first, first + count)
        askers = random.integers(self.people, size=count)
        subjects, seconds = self.subject_of[askers], numbers / self.questions * DAYS * 86400
        tag_counts = random.integers(1, 5, count)
        tags = _zipf(random, TAGS // SUBJECTS, tag_counts.sum()) * SUBJECTS + np.repeat(subjects, tag_counts)
        asked = pl.DataFrame({"id": numbers, "author": askers, "second": seconds}).with_columns(
            title=self.texts(subjects, TITLE_WORDS),
            body=self.texts(subjects, max(self.words - TITLE_WORDS, 2)),
            tags=_joined(self.tags, tags, tag_counts).list.unique(maintain_order=True),
        )
        start, end = (number * self.answers // self.questions for number in (first, first + count))
        parents = random.integers(count, size=end - start)
        answered = pl.DataFrame(
            {
                "id": self.questions + np.arange(start, end),
                "parent_id": numbers[parents],
                "author": self.answerers(subjects[parents], (first + count / 2) / self.questions),
                "second": seconds[parents] + np.minimum(random.lognormal(7.5, 2, len(parents)), 10 * 86400),
                "body": self.texts(subjects[parents], max(self.words // 5, 10)),
            }
        )
        return pl.concat([asked, answered], how="diagonal")


def simulate_site(
    questions: int, answers: int, people: int, words: int = 160, seed: int = 0
) -> Iterator[pl.DataFrame]:
    """Yield a posts table in parts, over nine months. Answers are a fifth as long as questions."""
    site = _Site(questions, answers, people, words, seed)
    size = min(QUESTIONS_PER_PART, max(questions // 30, 1))
    waiting: list[pl.DataFrame] = []
    for first in range(0, questions, size):
        posts = pl.concat([*waiting, site.part(first, min(size, questions - first))]).sort("second")
        end = (first + size) / questions * DAYS * 86400 if first + size < questions else np.inf
        waiting = [posts.filter(pl.col("second") >= end)]
        yield posts.filter(pl.col("second") < end).select(
            pl.col("id", "parent_id", "author").cast(pl.String),
            (pl.col("second") * 1000 + START.timestamp() * 1000)
            .cast(pl.Int64)
            .cast(pl.Datetime("ms", "UTC"))
            .alias("created_at"),
            "title",
            "body",
            "tags",
        )
