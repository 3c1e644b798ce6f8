"""Which newcomer will be among the best after a year? From chapter 6 of Le's dissertation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY, EventCounter
from askwho.community.data.post_batch import PostBatch
from askwho.community.features import readability
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.user import Features, PostGroups, ages_of_people, tag_means
from askwho.community.tasks.base import ADDED_FEATURES, Instances, Task, require_within
from askwho.sources import Posts

YEAR = 365 * DAY
WEEK = 7 * DAY
NEW_FOR = 91 * DAY
_STEPS = 14


def arima_forecast(steps: Array, ahead: Array) -> Array:
    """Fit ARIMA(1,1,0) with drift to each row of increments, and forecast its total `ahead` steps on."""
    before, after = steps[:, :-1], steps[:, 1:]
    centred = before - before.mean(axis=1, keepdims=True)
    slope = np.clip((centred * after).sum(axis=1) / ((centred**2).sum(axis=1) + 1e-9), -0.95, 0.95)
    level = (after.mean(axis=1) - slope * before.mean(axis=1)) / (1 - slope)
    return (
        steps.sum(axis=1) + ahead * level + (steps[:, -1] - level) * slope * (1 - slope**ahead) / (1 - slope)
    )


@dataclass(frozen=True)
class Stars(Task):
    """Predicts from a newcomer's first activity whether their first year will be among the best.

    Attributes:
        top: The percentage of newcomers who count as stars.
        weeks: How many weeks are observed before the prediction.
        posts: How many posts are observed, in place of `weeks`.
        size: The share of the people who are sampled.
    """

    top: float = 10
    weeks: int = 4
    posts: int | None = None
    size: float = 1.0

    name = "stars"
    about_people = True
    fallback_feature = "answers", 1
    classifiers = "logistic", "svm", "tree", "forest", "adaboost"

    def __post_init__(self) -> None:
        require_within("top", self.top, 0.01, 50)
        require_within("weeks", self.weeks, 1, 52)
        require_within("posts", 1 if self.posts is None else self.posts, 1)
        require_within("size", self.size, 0.0001, 1)

    def _has_scores(self, dataset: Dataset) -> bool:
        """Return whether enough people have a post scored above zero to fill the top."""
        scored = np.unique(dataset.person[(dataset.score > 0) & (dataset.person != NOBODY)])
        return len(scored) >= max(len(dataset.people) * self.top / 100, 1)

    def label(self, dataset: Dataset) -> str:
        stand_in = "answers to other people (a stand-in: the source has too few scores, or none)"
        merit = "score" if self._has_scores(dataset) else stand_in
        return f"a newcomer whose first year is in the top {self.top:g}% by {merit}"

    def _observed(self, dataset: Dataset) -> tuple[Array, Array, Array]:
        """Return the times of everybody's first post, last post and prediction, which is NaN for never."""
        everybody = np.arange(len(dataset.people))
        posts = dataset.posts.before(everybody, np.inf)
        if self.posts is None:
            return posts["first"], posts["last"], posts["first"] + self.weeks * WEEK
        low, high = dataset.posts.span(everybody, posts["first"] + YEAR)
        nth = dataset.time[dataset.posts.events[np.minimum(low + self.posts, high) - 1]]
        return posts["first"], posts["last"], np.where(high - low >= self.posts, nth + 1, np.nan)

    def instances(self, dataset: Dataset) -> Instances:
        first, last, seen_at = self._observed(dataset)
        # The paper kept only those who stayed a year, which nobody knows in advance.
        persons = np.flatnonzero(first + YEAR <= (last if dataset.leaky else dataset.end))
        if self.size < 1:
            persons = persons[np.random.default_rng(0).random(len(persons)) < self.size]
        merit = dataset.score if self._has_scores(dataset) else dataset.is_eligible_reply
        counter = EventCounter(dataset.person, dataset.time, merit=merit)
        earned = counter.before(persons, first[persons] + YEAR)["merit"]
        threshold = np.quantile(earned, 1 - self.top / 100) if len(earned) else 0
        instances = Instances(persons, seen_at[persons], (earned > threshold) * 1.0, first[persons] + YEAR)
        return instances.select(~np.isnan(instances.times))

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        first, _, seen_at = self._observed(dataset)
        persons = np.flatnonzero((seen_at > dataset.end - NEW_FOR) & (first + YEAR > dataset.end))
        return persons, seen_at[persons]

    def _early_posts(
        self, dataset: Dataset, keys: Array, times: Array
    ) -> tuple[PostGroups, dict[str, Array]]:
        grouped = PostGroups(len(keys), *dataset.posts.first_events(keys, times, self.posts))
        return grouped, dataset.reception(dataset.votes, grouped.rows, times[grouped.positions])

    def features(self, dataset: Dataset, keys: Array, times: Array) -> FeatureGroups:
        grouped, votes = self._early_posts(dataset, keys, times)
        rows, positions, until = grouped.rows, grouped.positions, times[grouped.positions]
        posted, is_answer, threads = dataset.time[rows], dataset.is_answer[rows], dataset.thread[rows]
        batch = PostBatch.of(dataset, rows)
        tagged, tags = dataset.tags_of(batch.tags)
        topics = np.bincount(np.unique(positions[tagged] << 32 | tags) >> 32, minlength=len(keys))
        count, answers = grouped.total(np.ones(len(rows))), grouped.total(is_answer * 1.0)
        gaps, first = grouped.gaps(posted), grouped.minimum(posted)
        late = posted > (first[positions] + until) / 2
        is_last = np.diff(positions, append=-1) != 0
        length = readability.measure(
            f"{title or ''} {body or ''}".strip()
            for title, body in zip(batch.titles, batch.bodies, strict=True)
        )
        groups = {
            "personal": {
                "posts": count,
                "tags used": topics if dataset.tag_of else count * np.nan,
                "questions for each answer": (count - answers) / (answers + 1),
            },
            "community": {
                "mean score": grouped.mean(votes["score"]),
                "mean comments": grouped.mean(dataset.comments(rows, until)),
                "mean favourites": grouped.mean(votes["favorite"]),
            },
            "textual": {
                "mean characters": grouped.mean(length["characters"]),
                "their tags' share of the month's posts": grouped.mean(
                    tag_means(dataset, batch)["tags' share of the month's posts"]
                ),
            },
            "contextual": {
                "mean days between posts": grouped.mean(gaps),
                "days between the last two posts": grouped.maximum(np.where(is_last, gaps, np.nan)),
                "spread of days between posts": grouped.std(gaps),
                "spread of scores": grouped.std(votes["score"]),
                "spread of days between later posts": grouped.std(np.where(late, gaps, np.nan)),
                "later posts less earlier posts": grouped.total(2.0 * late - 1),
            },
        }
        if dataset.leaky:
            return groups
        of_answers = np.where(is_answer, 1, np.nan)
        replies = dataset.replies.count(threads, until)
        delay = np.log1p(np.maximum(posted - dataset.time[threads], 0) / HOUR) * of_answers
        on_thread = dataset.reception(dataset.answer_votes, threads, until)["score"]
        groups[ADDED_FEATURES] = {
            "answers": answers,
            "answers to other people": grouped.total(dataset.is_eligible_reply[rows] * 1.0),
            "score": grouped.total(votes["score"]),
            "answers' score": grouped.total(votes["score"] * is_answer),
            "best score": grouped.maximum(votes["score"]),
            "down-votes": grouped.total(votes["down"]),
            "accepted answers": grouped.total(votes["accept"]),
            "posts closed or deleted": grouped.total((dataset.removed[rows] < until) * 1.0),
            "days since the last post": (times - grouped.maximum(posted)) / DAY,
            "days with a post": grouped.total(grouped.gaps(posted // DAY * DAY) != 0),
            "hours to answer": np.expm1(grouped.mean(delay)),
            "hours to the quickest answer": np.expm1(grouped.minimum(delay)),
            "answers before theirs": grouped.mean(dataset.replies.count(threads, posted) * of_answers),
            "answers in the threads they answered": grouped.mean(replies * of_answers),
            "answers to their questions": grouped.total(replies * ~is_answer),
            "most answers in a thread of theirs": grouped.maximum(replies),
            "score of the answers in their threads": grouped.mean(on_thread),
            "askers' earlier posts": grouped.mean(
                np.log1p(dataset.posts.count(np.where(is_answer, dataset.asker[rows], NOBODY), posted))
                * of_answers
            ),
            "account age in days at first post": ages_of_people(dataset, keys, first),
            "share of posts starting in lower case": grouped.mean(length["starts in lower case"]),
            "links a post": grouped.mean(length["links"]),
        }
        return groups

    def baselines(self, dataset: Dataset, instances: Instances) -> Features:
        grouped, votes = self._early_posts(dataset, instances.keys, instances.times)
        posted, positions = dataset.time[grouped.rows], grouped.positions
        first = grouped.minimum(posted)
        step = np.maximum(instances.times - first, DAY) / _STEPS
        steps = np.zeros((grouped.size, _STEPS))
        at = np.minimum((posted - first[positions]) // step[positions], _STEPS - 1).astype(int)
        np.add.at(
            steps, (positions, at), votes["score"] if dataset.has_votes else dataset.is_answer[grouped.rows]
        )
        return {"arima": arima_forecast(steps, np.maximum(YEAR // step - _STEPS, 0))}

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        windows = [{"weeks": weeks} for weeks in (1, 2, 3, 4)] + [
            {"posts": count} for count in (5, 10, 15, 20)
        ]
        for top in (1, 10):
            for window in windows:
                yield from ({"top": top, **window, "classifier": name} for name in self.classifiers)
        yield from ({"size": size} for size in (0.5, 0.2, 0.1, 0.05, 0.01))
