"""The interface of a task, which defines its instances, their labels and their features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.data.post_batch import PostBatch
from askwho.community.features.matrix import FeatureGroups, FeatureMatrix
from askwho.community.features.user import Features
from askwho.errors import InputError
from askwho.sources import Posts

# The name of the group of features that askwho adds to those of the paper.
ADDED_FEATURES = "ours"
RECENT = 30 * DAY
MIN_RECENT_POSTS = 100
MIN_PER_CLASS = 10
# Training uses at most this many instances, the latest ones.
MAX_TRAINING_INSTANCES = 100_000


class Instances(NamedTuple):
    """The posts or people that a task classifies, as parallel arrays.

    Attributes:
        keys: The row of each post, or the number of each person.
        times: When each prediction is made. Features use only what happened earlier.
        labels: 1, 0, or NaN for no label.
        known: When each label became final.
    """

    keys: Array
    times: Array
    labels: Array
    known: Array

    def select(self, chosen: Array) -> "Instances":
        return Instances(*(part[chosen] for part in self))


@dataclass(frozen=True)
class Task:
    """A binary prediction problem about posts or people. A subclass's fields are its settings."""

    name: ClassVar[str]
    about_people: ClassVar[bool] = False
    # With too few labels to train on, instances are ranked by this feature, multiplied by this sign.
    fallback_feature: ClassVar[tuple[str, int]]
    # Under that fallback, only the instances that score above this are listed.
    fallback_threshold: ClassVar[float] = -np.inf
    # The classifiers that the task's paper compares. The first is the paper protocol's default.
    classifiers: ClassVar[tuple[str, ...]] = ("forest",)

    def scope(self, posts: Posts) -> Posts:
        """Return the posts that the task covers."""
        return posts

    def label(self, dataset: Dataset) -> str:
        """Describe what a positive instance is in this source."""
        raise NotImplementedError

    def instances(self, dataset: Dataset) -> Instances:
        """Return the instances for training and testing, or raise `InputError` if labels are lacking."""
        raise NotImplementedError

    def cut(self, instances: Instances) -> float:
        """Return the time at which the forward protocol's test period starts."""
        return float(np.sort(instances.times)[len(instances.times) * 4 // 5])

    def labels_at(self, dataset: Dataset, instances: Instances, timestamp: float) -> Array:
        """Return the labels as they were known at a time, with NaN for those that were not yet final."""
        return np.where(instances.known <= timestamp, instances.labels, np.nan)

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        """Return the keys and times of the instances to list now. `is_new` masks rows new to the model."""
        raise NotImplementedError

    def features(self, dataset: Dataset, keys: Array, times: Array) -> FeatureGroups:
        """Return the features of each key as of its time."""
        return self.post_features(dataset, PostBatch.of(dataset, keys))

    def post_features(self, dataset: Dataset, batch: PostBatch) -> FeatureGroups:
        """Return the features of posts at the time of posting. A task that has them can score drafts."""
        raise InputError(f"{self.name} does not judge drafts: use moderation for a question, or answers")

    def words(self, dataset: Dataset, keys: Array) -> HashedTexts | None:
        return None if self.about_people else PostBatch.of(dataset, keys).words()

    def known_positives(self, dataset: Dataset) -> dict[int, str]:
        """Return the keys that already meet the label and so need no prediction, each with a reason."""
        return {}

    def baselines(self, dataset: Dataset, instances: Instances) -> Features:
        """Return the scores of the paper's baselines by name, apart from the random one."""
        return {}

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        """Yield the options of each experiment in the paper's tables."""
        return ({"classifier": name} for name in self.classifiers)


def recent_posts(dataset: Dataset, chosen: Array, is_new: Array | None) -> tuple[Array, Array]:
    """Return the rows and times of the posts to list, among the `chosen` that are not closed or deleted.

    They are the new posts if `is_new` is given. Otherwise they are those of the last 30 days, extended to
    `MIN_RECENT_POSTS` in a quiet community, and at most a fifth of all.
    """
    is_open = np.isnan(dataset.closed) & np.isnan(dataset.deleted)
    rows = np.flatnonzero(chosen & is_open & ~dataset.is_tombstone)
    count = max(int((dataset.time[rows] >= dataset.end - RECENT).sum()), MIN_RECENT_POSTS)
    count = min(count, len(rows) // 5 + 1)
    rows = rows[-count:] if is_new is None else rows[is_new[rows]]
    return rows, dataset.time[rows]


def trainable_positions(task: Task, dataset: Dataset, instances: Instances) -> Array:
    """Return the positions of the labelled instances that may be trained on.

    Posts without an author are left out, unless they are the majority. Their accounts were removed later,
    which goes with poor posts and would leak the label.
    """
    usable = ~np.isnan(instances.labels)
    if not task.about_people:
        signed = dataset.person[instances.keys] != NOBODY
        # A tombstone has lost its label with its text.
        whole = ~dataset.is_tombstone[instances.keys]
        usable &= whole & (signed | (signed.sum() < whole.sum() / 2))
    return np.flatnonzero(usable)


def ids_of(task: Task, dataset: Dataset, keys: Array) -> list[str]:
    return dataset.people.gather(keys).to_list() if task.about_people else dataset.texts("id", keys)


def can_learn(labels: Array, least: int = MIN_PER_CLASS) -> bool:
    """Return whether each class has at least `least` instances."""
    return bool(least <= labels.sum() <= len(labels) - least)


def fallback_scores(task: Task, matrix: FeatureMatrix) -> Array:
    """Score the instances by the task's fallback feature, for when there is no trained model."""
    name, sign = task.fallback_feature
    if name not in matrix.names:
        return np.full(len(matrix.values), np.nan)
    return sign * matrix.columns([name]).values[:, 0].astype(float)


def within_tag(posts: Posts, tag: str | None) -> Posts:
    """Return the threads that have this tag, or all posts if it is None."""
    if tag is None:
        return posts
    tagged = pl.col("tags").list.eval(pl.element().str.to_lowercase()).list.contains(tag.lower())
    threads = posts.filter(tagged)["id"]
    if threads.is_empty():
        raise InputError(f"no question has the tag {tag!r}: name one that the source uses, or leave it out")
    return cast(Posts, posts.filter(pl.coalesce("parent_id", "id").is_in(threads.implode())))


def main_tags(posts: Posts) -> list[str | None]:
    """Return the three commonest tags, or `[None]` for a source without tags."""
    counts = posts["tags"].explode().drop_nulls().value_counts()
    return counts.sort("count", "tags", descending=[True, False])["tags"].head(3).to_list() or [None]


def require_within(name: str, value: float, least: float, most: float = np.inf) -> None:
    if not least <= value <= most:
        allowed = f"{least:g} or more" if most == np.inf else f"{least:g} to {most:g}"
        raise InputError(f"{name} is {value}: use {allowed}")
