"""Training examples, made by replaying the community's history through an index of its own."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import track
from askwho._util.time import DAY, HOUR
from askwho.index.cache.serialisable import Serialisable
from askwho.index.index import Index
from askwho.retrieval.ltr.features.schema import WIDTH
from askwho.retrieval.ltr.first_stage import MAX_POOL, candidates_for
from askwho.retrieval.query import Query
from askwho.retrieval.training_data import TrainingQueries

MAX_FRESH = 24_000
MAX_STALE = 5_000
# On a site where only a pool is looked at, each lesson costs several times as much.
SHARE_ON_A_LARGE_SITE = 0.25
MAX_HELD_OUT = 1_500
HOLD_OUT_ONE_IN = 10
LONGEST_STALENESS = 730 * DAY
# All the first stage's best are kept for training, and a sample of the rest.
ALWAYS_KEPT = 15
SHARE_KEPT = 0.15
# One question's features, labels and offsets.
Question = tuple[Array, Array, Array]


class Pace(Serialisable):
    """How long the community is usually quiet before a question, and so when an index counts as stale."""

    def __init__(self, quiet: Array) -> None:
        quiet = quiet if len(quiet) else np.zeros(1)
        self.shortest, self.longest = (float(value) for value in np.quantile(quiet, [0.01, 0.99]))
        self.stale_after = max(2 * self.longest, 6 * HOUR)

    def is_stale(self, query: Query) -> bool:
        return query.time - query.index.clock > self.stale_after

    def now(self, query: Query) -> float:
        """The moment for features. It stays within what training saw: a stale index's own last post."""
        quiet = query.time - query.index.clock
        return query.index.clock + (
            0 if self.is_stale(query) else min(max(quiet, self.shortest), self.longest)
        )


class Examples(NamedTuple):
    """Candidates of many questions, `sizes` to each. `offsets` make up for the sampling in a softmax."""

    features: Array
    labels: Array
    offsets: Array
    sizes: Array

    @classmethod
    def join(cls, questions: list[Question]) -> "Examples":
        nothing = np.zeros((0, WIDTH), np.float32), np.zeros(0, bool), np.zeros(0, np.float32)
        features, labels, offsets = map(np.concatenate, zip(nothing, *questions, strict=True))
        return cls(
            features, labels, offsets, np.array([len(question[1]) for question in questions], np.int64)
        )


class Course(NamedTuple):
    """Held-out questions have all their candidates, and include those that nobody answered."""

    training: Examples
    held_out: Examples


def _plan(lessons: TrainingQueries, index: Index) -> tuple[Pace, Array]:
    """Rows of: the moment of the index, the lesson, whether it is stale, whether it is held out."""
    times, history = lessons.questions["time"], index.history
    answered = lessons.ends > lessons.starts
    share = SHARE_ON_A_LARGE_SITE if index.slots_at_refresh > MAX_POOL else 1
    window = np.arange(
        np.flatnonzero(answered)[-int(share * MAX_FRESH) :].min(initial=len(times)), len(times)
    )
    window = window[times[window] > lessons.answers["ingested_at"].min(initial=np.inf)]
    known = history.ingested_at.array
    pace = Pace(times[window] - known[known.searchsorted(times[window]) - 1])
    if not len(window):
        return pace, np.zeros((0, 4))
    random = np.random.default_rng(0)
    later = random.permutation(window)[: int(share * MAX_STALE / max(answered[window].mean(), 0.1))]
    reach = np.minimum(times[later] - times[window[0]], LONGEST_STALENESS)
    later, reach = later[reach > pace.stale_after], reach[reach > pace.stale_after]
    moments = times[later] - pace.stale_after - (reach - pace.stale_after) * random.random(len(later)) ** 2

    rows = []
    for stale, chosen, at in ((0, window, times[window]), (1, later, moments)):
        held = np.zeros(len(chosen), bool)
        held[np.arange(0, len(chosen), HOLD_OUT_ONE_IN)[-MAX_HELD_OUT:]] = True
        rows.append(np.column_stack([at, chosen, np.full(len(chosen), stale), held])[held | answered[chosen]])
    plan = np.concatenate(rows)
    return pace, plan[np.argsort(plan[:, 0], kind="stable")]


def rehearse(index: Index, accepted_only: bool) -> tuple[Pace, Course, Course]:
    """The pace, then examples for a fresh index and for a stale one."""
    lessons = TrainingQueries.of(index, accepted_only)
    pace, plan = _plan(lessons, index)
    # The rehearsal's index is gone before the examples are copied together.
    fresh, stale = (Course(*map(Examples.join, parts)) for parts in _replay(index, lessons, pace, plan))
    return pace, fresh, stale


def _replay(index: Index, lessons: TrainingQueries, pace: Pace, plan: Array) -> list[list[list[Question]]]:
    """By whether they are stale, then by whether they are held out."""
    history = index.history
    found: list[list[list[Question]]] = [[[], []], [[], []]]
    random = np.random.default_rng(0)
    past = Index(history, history.position_before(plan[0, 0]), index.topics) if len(plan) else index
    for moment, *choices in track(plan.tolist(), "learning from past questions"):
        lesson, stale, held = map(int, choices)
        past.advance(history.position_before(moment))
        query = Query.from_row(past, lessons.questions["row"][lesson])
        slots, features, *_ = candidates_for(query, pace.now(query))
        labels = (slots[:, None] == lessons.answers_to(lesson)["slot"]).any(axis=1)
        offsets = np.zeros(len(slots), np.float32)
        if held and len(slots):
            found[stale][held].append((features, labels, offsets))
        elif labels.any() and not labels.all():
            offsets[ALWAYS_KEPT:] = -np.log(SHARE_KEPT)
            kept = labels | (offsets == 0) | (random.random(len(slots)) < SHARE_KEPT)
            found[stale][held].append((features[kept], labels[kept], offsets[kept]))
    return found
