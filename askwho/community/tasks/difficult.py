"""Which questions do many people have, and find hard? From Hoda and Rai, who tell them by their views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.community.data.dataset import Dataset, as_floats
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.data.post_batch import PostBatch
from askwho.community.features import readability
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.user import PostGroups, author_features, pick
from askwho.community.tasks.base import (
    ADDED_FEATURES,
    Instances,
    Task,
    main_tags,
    recent_posts,
    require_within,
    within_tag,
)
from askwho.sources import Posts

JUDGED_AFTER = 2 * DAY
# Views have a long tail, which a small sample misses. Its standard deviation is then far too low a threshold.
MIN_COMPARED = 100


def exceeds_std(values: Array, groups: Array) -> Array:
    """Return whether each value exceeds the standard deviation of its group, the paper's threshold."""
    grouped = PostGroups(groups.max(initial=0) + 1, groups, groups)
    return np.asarray(values > grouped.std(values)[groups])


def z_scores(dataset: Dataset, persons: Array, times: Array) -> Array:
    """Return the paper's Z-score, which is the share of a person's posts that are answers."""
    posts = dataset.posts.before(persons, times)
    return posts["answers"] / np.maximum(posts["count"], 1)


def _periods(months: Array) -> Array:
    """Number runs of whole months so that each run has `MIN_COMPARED` questions, given each one's month."""
    _, positions, counts = np.unique(months, return_inverse=True, return_counts=True)
    numbers, complete, pending = [], 0, 0
    for count in counts:
        numbers.append(complete)
        pending += count
        if pending >= MIN_COMPARED:
            complete, pending = complete + 1, 0
    # The months that are left over join the last complete run.
    return np.minimum(np.array(numbers, np.int64), max(complete - 1, 0))[positions]


def difficulty(dataset: Dataset, rows: Array, basis: int = 1) -> tuple[Array, Array]:
    """Return whether each question is difficult, and when that label became final.

    Views grow with age, so a question is compared with those of its month. Quiet months are pooled, and a
    community with too few questions in all has no labels. A leaky dataset compares all questions, as the
    paper does.
    """
    months = dataset.time[rows].astype("datetime64[s]").astype("datetime64[M]")
    groups = np.zeros(len(rows), np.int64) if dataset.leaky else _periods(months)
    hard = exceeds_std(dataset.views[rows], groups)
    if basis == 2:
        hard &= exceeds_std(np.nan_to_num(as_floats(dataset.table["favorites"])[rows]), groups)
    month_ends = (months + 1).astype("datetime64[s]").astype(float)
    if dataset.leaky:
        return np.where(np.isnan(dataset.views[rows]), np.nan, hard), month_ends
    period_ends = PostGroups(groups.max(initial=0) + 1, groups, rows).maximum(month_ends)[groups]
    return np.where(np.isnan(dataset.views[rows]) | (len(rows) < MIN_COMPARED), np.nan, hard), period_ends


@dataclass(frozen=True)
class Difficult(Task):
    """Predicts two days after asking whether a question will be much viewed.

    Attributes:
        basis: 1 labels by views, and 2 by views and favourites.
        tag: Limits the task to one tag's threads.
    """

    basis: int = 1
    tag: str | None = None

    name = "difficult"
    fallback_feature = "answers", 1

    def __post_init__(self) -> None:
        require_within("basis", self.basis, 1, 2)

    def scope(self, posts: Posts) -> Posts:
        return within_tag(posts, self.tag)

    def label(self, dataset: Dataset) -> str:
        among = "" if dataset.leaky else " for its age"
        counted = "views and favourites" if self.basis == 2 else "views"
        return f"a question with unusually many {counted}{among}"

    def instances(self, dataset: Dataset) -> Instances:
        for column in ("views", "favorites")[: self.basis]:
            dataset.require(column, "questions", "a question's difficulty is told from that")
        rows = np.flatnonzero(dataset.is_question)
        return Instances(rows, dataset.time[rows] + JUDGED_AFTER, *difficulty(dataset, rows, self.basis))

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        rows, times = recent_posts(dataset, dataset.is_question, is_new)
        return rows, times + JUDGED_AFTER

    def features(self, dataset: Dataset, keys: Array, times: Array) -> FeatureGroups:
        times = np.full(len(keys), np.inf) if dataset.leaky else times
        batch, grouped = (
            PostBatch.of(dataset, keys),
            PostGroups(len(keys), *dataset.replies.first_events(keys, times)),
        )
        rows, positions = grouped.rows, grouped.positions
        delays = (dataset.time[rows] - batch.times[positions]) / HOUR
        lengths = np.diff(HashedTexts.of([None] * len(rows), dataset.texts("body", rows)).ends, prepend=0)
        z = z_scores(dataset, dataset.person[rows], times[positions])
        is_first = (
            dataset.own_replies.count(
                dataset.pairs(dataset.person[rows], keys[positions]), dataset.time[rows]
            )
            == 0
        )
        past = dataset.question_postings.compare_with_earlier(
            HashedTexts.of(batch.titles, batch.bodies), batch.times
        )
        votes, answers = dataset.reception(dataset.votes, keys, times), grouped.total(np.ones(len(rows)))
        high_z = exceeds_std(z, positions)
        groups = {
            "question": {
                "score": votes["score"],
                "comments": dataset.comments(keys, times),
                "asker's Z-score": z_scores(dataset, batch.persons, times),
                "rarity of its words": past["idf"],
            },
            "responses": {
                "hours to the first answer": grouped.minimum(delays),
                "answers": answers,
                "share of long answers": grouped.mean(
                    np.where(lengths, exceeds_std(lengths * 1.0, positions), np.nan)
                ),
                "share of answers with a high Z-score": grouped.mean(high_z * 1.0),
                "answerers with a high Z-score, for each answer": grouped.mean((high_z & is_first) * 1.0),
            },
        }
        if not dataset.leaky:
            on_answers = dataset.reception(dataset.answer_votes, keys, times)
            experience = dataset.posts.before(dataset.person[rows], dataset.time[rows])["answers"]
            groups[ADDED_FEATURES] = {
                **author_features(dataset, batch),
                **pick(readability.measure(batch.titles), "characters", "starts with a question word"),
                "hours to the last answer": grouped.maximum(delays),
                "answers by newcomers": grouped.total((experience < 2) * 1.0),
                "answers in the first hours": grouped.total((delays < 4) * 1.0),
                "most answers by one of its answerers": grouped.maximum(experience),
                "is closed": dataset.closed[keys] < times,
                "down-votes": votes["down"],
                "favourites": votes["favorite"],
                "answers' score": on_answers["score"],
                "has an accepted answer": on_answers["accept"],
                "likeness to an earlier question": past["similarity"],
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for tag in main_tags(posts):
            for basis in (1, 2):
                yield from ({"tag": tag, "basis": basis, "train_share": share} for share in (None, 0.1))
