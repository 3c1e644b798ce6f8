"""What a task must say: whom it judges and when, their labels, and their features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY
from askwho.community.data.post_batch import Sheet
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Groups, Table
from askwho.community.features.user import Features
from askwho.errors import InputError
from askwho.sources import Posts

# The group of the features that are not the paper's.
OURS = "ours"
RECENT = 30 * DAY
AT_LEAST_RECENT = 100
MIN_OF_A_CLASS = 10
# Training takes the latest so many.
MOST_CASES = 100_000


class Cases(NamedTuple):
    """Rows or persons, each to be judged at a time. A label is 1, 0 or NaN, and was settled at `known`."""

    keys: Array
    times: Array
    labels: Array
    known: Array

    def only(self, chosen: Array) -> "Cases":
        return Cases(*(part[chosen] for part in self))


@dataclass(frozen=True)
class Task:
    """A task's fields are its settings."""

    name: ClassVar[str]
    about_people: ClassVar[bool] = False
    # The feature that ranks, highest first after this sign, where too few cases are known to learn from.
    rule_of_thumb: ClassVar[tuple[str, int]]
    rule_floor: ClassVar[float] = -np.inf
    classifiers: ClassVar[tuple[str, ...]] = ("forest",)

    def scope(self, posts: Posts) -> Posts:
        return posts

    def label(self, record: Record) -> str:
        """What a positive case is, in this source."""
        raise NotImplementedError

    def cases(self, record: Record) -> Cases:
        raise NotImplementedError

    def cut(self, cases: Cases) -> float:
        """Forward, the cases from this time on are the test."""
        return float(np.sort(cases.times)[len(cases.times) * 4 // 5])

    def labels_at(self, record: Record, cases: Cases, moment: float) -> Array:
        """The labels as they stood at a moment: NaN for those that were still open."""
        return np.where(cases.known <= moment, cases.labels, np.nan)

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        """The keys to list today, and their times. `is_new` marks the rows new to a saved model."""
        raise NotImplementedError

    def features(self, record: Record, keys: Array, times: Array) -> Groups:
        return self.post_features(record, Sheet.of(record, keys))

    def post_features(self, record: Record, sheet: Sheet) -> Groups:
        raise InputError(f"{self.name} does not judge drafts: use moderation for a question, or answers")

    def words(self, record: Record, keys: Array) -> Words | None:
        return None if self.about_people else Sheet.of(record, keys).words()

    def settled(self, record: Record) -> dict[int, str]:
        """Those who need no prediction, as they already meet the label, each with the reason."""
        return {}

    def baselines(self, record: Record, cases: Cases) -> Features:
        """The paper's rival scores, besides chance."""
        return {}

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        """The settings of the paper's tables."""
        return ({"classifier": name} for name in self.classifiers)


def recent_posts(record: Record, chosen: Array, is_new: Array | None) -> tuple[Array, Array]:
    """Posts still standing: the new ones, or else the last month's, and in a quiet community some more."""
    rows = np.flatnonzero(chosen & np.isnan(record.removed) & ~record.is_tombstone)
    count = max(int((record.time[rows] >= record.end - RECENT).sum()), AT_LEAST_RECENT)
    rows = rows[-min(count, len(rows) // 5 + 1) :] if is_new is None else rows[is_new[rows]]
    return rows, record.time[rows]


def teachable(task: Task, record: Record, cases: Cases) -> Array:
    """The places of the labelled cases. That an author's account would go is not known when they post."""
    usable = ~np.isnan(cases.labels)
    if not task.about_people:
        signed = record.person[cases.keys] != NOBODY
        # A tombstone has lost its label with its text.
        whole = ~record.is_tombstone[cases.keys]
        usable &= whole & (signed | (signed.sum() < whole.sum() / 2))
    return np.flatnonzero(usable)


def ids_of(task: Task, record: Record, keys: Array) -> list[str]:
    return record.people.gather(keys).to_list() if task.about_people else record.texts("id", keys)


def can_learn(labels: Array, least: int = MIN_OF_A_CLASS) -> bool:
    return bool(least <= labels.sum() <= len(labels) - least)


def rule_of_thumb(task: Task, table: Table) -> Array:
    name, sign = task.rule_of_thumb
    return (
        sign * table.columns([name]).values[:, 0].astype(float)
        if name in table.names
        else table.values[:, 0] * np.nan
    )


def within_tag(posts: Posts, tag: str | None) -> Posts:
    if tag is None:
        return posts
    tagged = pl.col("tags").list.eval(pl.element().str.to_lowercase()).list.contains(tag.lower())
    threads = posts.filter(tagged)["id"]
    if threads.is_empty():
        raise InputError(f"no question has the tag {tag!r}: name one that the source uses, or leave it out")
    return cast(Posts, posts.filter(pl.coalesce("parent_id", "id").is_in(threads.implode())))


def main_tags(posts: Posts) -> list[str | None]:
    """The three commonest, or None for a source without tags."""
    counts = posts["tags"].explode().drop_nulls().value_counts()
    return counts.sort("count", "tags", descending=[True, False])["tags"].head(3).to_list() or [None]


def require_within(name: str, value: float, least: float, most: float = np.inf) -> None:
    if not least <= value <= most:
        allowed = f"{least:g} or more" if most == np.inf else f"{least:g} to {most:g}"
        raise InputError(f"{name} is {value}: use {allowed}")
