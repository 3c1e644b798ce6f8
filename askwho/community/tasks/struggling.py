"""Who keeps answering, and keeps answering badly? From chapter 5 of Le's dissertation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY, EventCounter
from askwho.community.features import readability
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.user import PostGroups, ages_of_people, pick, prefixed, user_features
from askwho.community.tasks.answers import TEXTUAL
from askwho.community.tasks.base import ADDED_FEATURES, Instances, Task, require_within
from askwho.community.tasks.reception import badly_received, has_deleted_answers, require_reception
from askwho.sources import Posts

ACTIVE_WITHIN = 365 * DAY


def _answers(dataset: Dataset) -> EventCounter:
    """Count each author's answers, and how many of them were badly received (`bad`)."""
    require_reception(dataset)
    bad = badly_received(dataset, ~np.isnan(dataset.deleted), dataset.score, dataset.accepted)
    return EventCounter(np.where(dataset.is_answer, dataset.person, NOBODY), dataset.time, bad=bad)


@dataclass(frozen=True)
class Struggling(Task):
    """Predicts whether most of a person's answers will be badly received.

    Attributes:
        answers: How many answers a person needs to have a label.
        share: The share of those that must be badly received.
        feedback: If true, the features cover the first half of `answers`, with their votes. If false, they
            cover all of them, without votes.
    """

    answers: int = 10
    share: float = 0.7
    feedback: bool = True

    name = "struggling"
    about_people = True
    fallback_feature = "share of answers badly received", 1
    fallback_threshold = 0.5
    classifiers = "forest", "logistic", "svm", "tree"

    def __post_init__(self) -> None:
        require_within("answers", self.answers, 2)
        require_within("share", self.share, 0.01, 1)

    @property
    def _seen(self) -> int:
        return self.answers // 2 if self.feedback else self.answers

    def label(self, dataset: Dataset) -> str:
        bad = "neither voted up nor accepted (a stand-in: the source has no deleted answers)"
        bad = "deleted or scored below zero" if has_deleted_answers(dataset) else bad
        return f"somebody with {self.answers} answers or more, {self.share:.0%} of them {bad}"

    def _totals(self, dataset: Dataset, least: int) -> tuple[Array, dict[str, Array], Array]:
        """Return the people with at least `least` answers, their sums, and their last observed answer's
        time.
        """
        counter, everybody = _answers(dataset), np.arange(len(dataset.people))
        persons = everybody[counter.count(everybody, np.inf) >= least]
        first, _ = counter.span(persons, np.inf)
        return persons, counter.before(persons, np.inf), dataset.time[counter.events[first + self._seen - 1]]

    def _struggles(self, sums: dict[str, Array]) -> Array:
        return (sums["count"] >= self.answers) & (sums["bad"] >= self.share * sums["count"] - 1e-9)

    def instances(self, dataset: Dataset) -> Instances:
        persons, sums, seen_at = self._totals(dataset, self.answers)
        # Two days let the last answer's votes come in.
        return Instances(persons, seen_at + 2 * DAY, self._struggles(sums) * 1.0, sums["last"])

    def labels_at(self, dataset: Dataset, instances: Instances, timestamp: float) -> Array:
        sums = _answers(dataset).before(instances.keys, timestamp)
        return np.where(sums["count"] >= self.answers, self._struggles(sums), np.nan)

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        persons, sums, seen_at = self._totals(dataset, self._seen)
        open_ended = (sums["count"] < self.answers) & (sums["last"] > dataset.end - ACTIVE_WITHIN)
        return persons[open_ended], seen_at[open_ended] + 2 * DAY

    def known_positives(self, dataset: Dataset) -> dict[int, str]:
        persons, sums, _ = self._totals(dataset, self.answers)
        chosen = np.flatnonzero(self._struggles(sums) & (sums["last"] > dataset.end - ACTIVE_WITHIN))
        latest_first = chosen[np.argsort(-sums["last"][chosen])]
        counts = zip(
            persons[latest_first], sums["bad"][latest_first], sums["count"][latest_first], strict=True
        )
        return {
            int(person): f"{bad:.0f} of their {total:.0f} answers were badly received."
            for person, bad, total in counts
        }

    def features(self, dataset: Dataset, keys: Array, times: Array) -> FeatureGroups:
        counter, whole = _answers(dataset), dataset.leaky and not self.feedback
        grouped = PostGroups(len(keys), *counter.first_events(keys, np.inf, None if whole else self._seen))
        rows, times = grouped.rows, np.full(len(keys), np.inf) if whole else times
        posted, text = dataset.time[rows], readability.measure(dataset.texts("body", rows))
        delay, gaps = posted - dataset.time[dataset.thread[rows]], grouped.gaps(posted)
        groups = {
            "personal": {
                "answers seen": grouped.total(np.ones(len(rows))),
                "grade": dataset.profiles["grade"][keys],
                "days from first to last answer": grouped.total(np.nan_to_num(gaps)),
                "days with an answer": grouped.total(grouped.gaps(posted // DAY * DAY) != 0),
            },
            "community": dataset.contacts.measures(keys, times),
            "textual": prefixed("mean:", {name: grouped.mean(text[name]) for name in TEXTUAL}),
            "contextual": {
                "hours to answer": np.expm1(grouped.mean(np.log1p(np.maximum(delay, 0) / HOUR))),
                "words a minute since the question": grouped.mean(
                    text["words"] * MINUTE / np.maximum(delay, MINUTE)
                ),
            },
        }
        if self.feedback:
            seen_at = np.full(len(rows), np.inf) if dataset.leaky else times[grouped.positions]
            votes, deleted = dataset.reception(dataset.votes, rows, seen_at), dataset.deleted[rows] < seen_at
            bad = badly_received(dataset, deleted, votes["score"], votes["accept"])
            groups["community"] |= {
                "share of answers badly received": grouped.mean(bad),
                "accepted answers": grouped.total(votes["accept"]),
            }
        if not dataset.leaky:
            groups[ADDED_FEATURES] = {
                **pick(user_features(dataset, keys, times), "questions", "days since first post"),
                "account age in days": ages_of_people(dataset, keys, times),
                "earlier answers to their questions": grouped.mean(
                    dataset.replies.count(dataset.thread[rows], posted)
                ),
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for feedback in (False, True):
            for answers in (5, 10, 15, 20):
                for share in (0.5, 0.6, 0.7, 0.8, 0.9):
                    yield {"feedback": feedback, "answers": answers, "share": share}
            yield from ({"feedback": feedback, "classifier": name} for name in self.classifiers[1:])
