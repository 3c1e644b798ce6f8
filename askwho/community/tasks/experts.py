"""Who is an expert on a topic, and who will be next? From Hoda and Rai."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY, EventCounter
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.user import PostGroups, ages_of_people, pick, user_features
from askwho.community.tasks.base import ADDED_FEATURES, Instances, Task, main_tags, require_within, within_tag
from askwho.community.tasks.difficult import difficulty, z_scores
from askwho.errors import InputError
from askwho.sources import Posts

BASES = {1: ("best",), 2: ("difficult",), 3: ("best", "scarce"), 4: ("best", "difficult")}
_COUNTED = {
    "best": "best answers",
    "difficult": "answers to difficult questions",
    "scarce": "answers to questions with fewer answers than most",
}
_HALF_LIFE_DAYS = 120
# The training periods start this many periods before the test period.
_PERIODS_BACK = (3, 2.5, 2, 1.5, 1)


def _answer_counts(dataset: Dataset) -> EventCounter:
    """Count each author's best, difficult and scarce answers, from the export's final values.

    In a source without accepted marks, the best answer is the one with the top score in its thread.
    """
    threads, answers = dataset.thread, np.flatnonzero(dataset.is_answer)
    grouped = PostGroups(len(threads), threads[answers], answers)
    best = dataset.accepted == 1
    if not best.any():
        best = (dataset.score > 0) & (dataset.score == grouped.maximum(dataset.score[answers])[threads])
    hard, sizes = np.zeros(len(threads)), grouped.total(np.ones(len(answers)))
    hard[dataset.is_question] = difficulty(dataset, np.flatnonzero(dataset.is_question))[0]
    scarce = sizes[threads] < sizes.sum() / max(np.count_nonzero(sizes), 1)
    owners = np.where(dataset.is_answer, dataset.person, NOBODY)
    return EventCounter(owners, dataset.time, best=best, difficult=hard[threads], scarce=scarce)


@dataclass(frozen=True)
class Experts(Task):
    """Predicts who will stand out among the answerers in the next period.

    Attributes:
        basis: The key in `BASES` of the kinds of answer that are counted.
        tag: Limits the task to one tag's threads.
    """

    basis: int = 1
    tag: str | None = None

    name = "experts"
    about_people = True
    fallback_feature = "answers in the last quarter", 1

    def __post_init__(self) -> None:
        require_within("basis", self.basis, 1, len(BASES))

    def scope(self, posts: Posts) -> Posts:
        return within_tag(posts, self.tag)

    def _period(self, dataset: Dataset) -> float:
        """Return the length of a period in seconds: the time that the last fifth of the answers took."""
        times = dataset.time[dataset.is_answer]
        return max(dataset.end - times[len(times) * 4 // 5], DAY) if len(times) else DAY

    def label(self, dataset: Dataset) -> str:
        counted = " and ".join(_COUNTED[criterion] for criterion in BASES[self.basis])
        when = "" if dataset.leaky else f" in the next {self._period(dataset) / DAY:.0f} days"
        is_stand_in = "best" in BASES[self.basis] and not (dataset.accepted == 1).any()
        note = " (top scores stand in for accepted marks, which the source lacks)" if is_stand_in else ""
        return f"somebody with unusually many {counted}{when}{note}"

    def instances(self, dataset: Dataset) -> Instances:
        if "difficult" in BASES[self.basis]:
            dataset.require("views", "questions", "a question's difficulty is told from that")
        if "best" in BASES[self.basis] and not ((dataset.accepted == 1).any() or dataset.has("score")):
            raise InputError(
                "this source has neither `accepted` nor `score` to tell best answers by: export one"
            )
        answer_counts, everybody, period = (
            _answer_counts(dataset),
            np.arange(len(dataset.people)),
            self._period(dataset),
        )

        def judged(timestamp: float, start: float, end: float) -> Instances:
            persons = everybody[answer_counts.count(everybody, timestamp) > 0]
            sums = answer_counts.before(persons, end, start)
            above = [
                sums[criterion] > (sums[criterion].std() if len(persons) else 0)
                for criterion in BASES[self.basis]
            ]
            return Instances(
                persons, np.full(len(persons), timestamp), np.all(above, 0) * 1.0, np.full(len(persons), end)
            )

        if dataset.leaky:
            return judged(dataset.end + 1, -np.inf, np.inf)
        cut = dataset.end - period
        earlier = []
        for back in _PERIODS_BACK:
            start = cut - back * period
            earlier.append(judged(start, start, cut - (back - 1) * period))
        return Instances(*map(np.concatenate, zip(*earlier, judged(cut, cut, np.inf), strict=True)))

    def cut(self, instances: Instances) -> float:
        return float(instances.times.max())

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        persons = np.unique(dataset.person[dataset.is_answer & (dataset.person != NOBODY)])
        return persons, np.full(len(persons), dataset.end + 1)

    def features(self, dataset: Dataset, keys: Array, times: Array) -> FeatureGroups:
        posts, votes = dataset.posts.before(keys, times), dataset.reception(dataset.received, keys, times)
        grouped = PostGroups(len(keys), *dataset.posts.first_events(keys, times))
        rows, until = grouped.rows, times[grouped.positions]
        is_answer, ages = dataset.is_answer[rows], (until - dataset.time[rows]) / DAY
        comments = dataset.comments(rows, until)
        commented = np.where(np.isnan(comments), np.nan, comments > 0)
        joined = np.fmin(dataset.profiles["joined"][keys], posts["first"])
        hard = np.full(len(keys), np.nan)
        if dataset.leaky and dataset.has("views"):
            hard = _answer_counts(dataset).before(keys, times)["difficult"]
        groups = {
            "activity": {
                "questions": posts["questions"],
                "answers": posts["answers"],
                "Z-score": z_scores(dataset, keys, times),
                "questions for each answer": posts["questions"] / posts["answers"],
                "answers a day": posts["answers"] / ((posts["last"] - joined) / DAY + 1),
            },
            "reception": {
                "questions' score": votes["score"] - votes["on_answers"],
                "answers' score": votes["on_answers"],
                "score a post": votes["score"] / posts["count"],
                "commented questions for each commented answer": grouped.total(commented * ~is_answer)
                / (grouped.total(commented * is_answer) + 1),
            },
            "topic": {
                "rarity of their words": grouped.mean(dataset.mean_idf[rows]),
                "difficult questions answered": hard,
            },
        }
        if dataset.leaky:
            return groups
        threads, posted = dataset.thread[rows], dataset.time[rows]
        is_first = is_answer & (dataset.replies.count(threads, posted) == 0)
        is_alone = is_answer & (dataset.replies.count(threads, until) == 1)
        accepted = dataset.reception(dataset.votes, rows, until)["accept"]
        own = user_features(dataset, keys, times)
        decay = 0.5 ** (ages / _HALF_LIFE_DAYS)
        groups[ADDED_FEATURES] = {
            **pick(
                own,
                "days since first post",
                "days since last post",
                "accepted answers",
                "share of down-votes",
            ),
            **{
                f"answers in the last {name}": grouped.total((is_answer & (ages < days)) * 1.0)
                for name, days in (("week", 7), ("month", 30), ("quarter", 91), ("year", 365))
            },
            "recent answers, weighted": grouped.total(is_answer * decay),
            "recent accepted answers, weighted": grouped.total(accepted * decay),
            "recent first answers, weighted": grouped.total(is_first * decay),
            "share of sole answers": grouped.total(is_alone * 1.0) / (posts["answers"] + 1),
            "recent weeks with a post, weighted": grouped.total(
                (grouped.gaps(posted // (7 * DAY)) != 0) * decay
            ),
            "account age in days": ages_of_people(dataset, keys, times),
        }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for tag in main_tags(posts):
            for basis in BASES:
                yield from ({"tag": tag, "basis": basis, "train_share": share} for share in (None, 0.1))
