"""Training examples, made by replaying the community's history through a second index.

A *fresh* example is a past question against the index as it stood just before that question. A *stale*
example is one against the index as it stood up to two years earlier.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import track
from askwho._util.time import DAY, HOUR
from askwho.index.index import Index
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.features.schema import WIDTH
from askwho.retrieval.ltr.first_stage import MAX_POOL, select_candidates
from askwho.retrieval.query import Query
from askwho.retrieval.training_data import TrainingQueries

# The most answered questions that each reranker is trained on.
MAX_FRESH = 24_000
MAX_STALE = 5_000
# Above `MAX_POOL` answerers a question costs several times as much, so only this share of them is used.
SHARE_ON_A_LARGE_SITE = 0.25
MAX_HELD_OUT = 1_500
HOLD_OUT_ONE_IN = 10
LONGEST_STALENESS = 730 * DAY
# Negative sampling: the first stage's best so many candidates are all kept, and this share of the others.
ALWAYS_KEPT = 15
SHARE_KEPT = 0.15


class Staleness(Serialisable):
    """Decides whether an index is stale, from how long the community is usually quiet before a question.

    Args:
        gaps: For each training question, the seconds since the event before it.
    """

    def __init__(self, gaps: Array) -> None:
        gaps = gaps if len(gaps) else np.zeros(1)
        self.shortest_gap, self.longest_gap = np.quantile(gaps, [0.01, 0.99]).tolist()
        self.threshold = max(2 * self.longest_gap, 6 * HOUR)

    def is_stale(self, query: Query) -> bool:
        """Return whether the query comes more than `threshold` seconds after the index's last post."""
        return query.time - query.index.clock > self.threshold

    def feature_time(self, query: Query) -> float:
        """Return the time as of which features are computed, so that ages stay in the range seen in training.

        It is the last post's time for a stale index, and otherwise the query's time, clipped to a usual gap.
        """
        clock = query.index.clock
        if self.is_stale(query):
            return clock
        return clock + min(max(query.time - clock, self.shortest_gap), self.longest_gap)


class Examples(NamedTuple):
    """The candidates of some questions, one question after the other."""

    features: Array  # float32 (candidates, WIDTH)
    labels: Array  # bool (candidates,): whether the candidate answered
    offsets: Array  # float32 (candidates,): added to a score, this corrects a softmax for negative sampling
    sizes: Array  # int64 (questions,): each question's number of candidates

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        """Concatenate any number of parts."""
        empty = cls(
            np.zeros((0, WIDTH), np.float32),
            np.zeros(0, bool),
            np.zeros(0, np.float32),
            np.zeros(0, np.int64),
        )
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


class Split(NamedTuple):
    """One reranker's examples. Held-out questions keep all their candidates, and may have no answer."""

    training: Examples
    held_out: Examples


class _Step(NamedTuple):
    index_time: float  # the index holds what was known before this time
    question: int  # a position in `TrainingQueries.questions`
    is_stale: bool
    is_held_out: bool


def replay_history(index: Index, accepted_only: bool) -> tuple[Staleness, Split, Split]:
    """Make the training examples from what the index held at its last refresh.

    Args:
        index: The index to learn from, which is not changed.
        accepted_only: Label a candidate as positive only if their answer was accepted.

    Returns:
        The rule for staleness, the fresh examples and the stale examples.
    """
    queries = TrainingQueries.of(index, accepted_only)
    staleness, steps = _plan(queries, index)
    # The replay's index is freed on return, before the examples are copied together.
    found = _replay(index, queries, staleness, steps)
    fresh, stale = (
        Split(Examples.join(found[is_stale, False]), Examples.join(found[is_stale, True]))
        for is_stale in (False, True)
    )
    return staleness, fresh, stale


def _plan(queries: TrainingQueries, index: Index) -> tuple[Staleness, list[_Step]]:
    """Choose the questions to replay, and order them by the time of the index that each is asked of."""
    times = queries.questions["time"]
    answered = queries.ends > queries.starts
    share = SHARE_ON_A_LARGE_SITE if index.slots_at_refresh > MAX_POOL else 1
    first = np.flatnonzero(answered)[-int(share * MAX_FRESH) :].min(initial=len(times))
    fresh = np.arange(first, len(times))
    # Before the first answer there is nobody to rank.
    fresh = fresh[times[fresh] > queries.answers["ingested_at"].min(initial=np.inf)]
    ingested_at = index.history.ingested_at.array
    staleness = Staleness(times[fresh] - ingested_at[ingested_at.searchsorted(times[fresh]) - 1])
    if not len(fresh):
        return staleness, []

    random, threshold = np.random.default_rng(0), staleness.threshold
    stale = random.permutation(fresh)[: int(share * MAX_STALE / max(answered[fresh].mean(), 0.1))]
    longest_lags = np.minimum(times[stale] - times[fresh[0]], LONGEST_STALENESS)
    stale, longest_lags = stale[longest_lags > threshold], longest_lags[longest_lags > threshold]
    # Squaring a uniform number favours short lags.
    stale_times = times[stale] - threshold - (longest_lags - threshold) * random.random(len(stale)) ** 2

    steps = []
    for is_stale, questions, index_times in ((False, fresh, times[fresh]), (True, stale, stale_times)):
        held_out = set(range(0, len(questions), HOLD_OUT_ONE_IN)[-MAX_HELD_OUT:])
        for number, (time, question) in enumerate(zip(index_times.tolist(), questions.tolist(), strict=True)):
            if number in held_out or answered[question]:
                steps.append(_Step(time, question, is_stale, number in held_out))
    return staleness, sorted(steps, key=lambda step: step.index_time)


def _replay(
    index: Index, queries: TrainingQueries, staleness: Staleness, steps: list[_Step]
) -> dict[tuple[bool, bool], list[Examples]]:
    """Return each question's examples, keyed by whether they are stale and whether they are held out."""
    history = index.history
    found: dict[tuple[bool, bool], list[Examples]] = defaultdict(list)
    random = np.random.default_rng(0)
    past = Index(history, history.position_before(steps[0].index_time), index.topics) if steps else index
    for step in track(steps, "learning from past questions"):
        past.advance(history.position_before(step.index_time))
        query = Query.from_row(past, queries.questions["row"][step.question])
        candidates = select_candidates(query, staleness.feature_time(query))
        labels = (candidates.slots[:, None] == queries.answers_to(step.question)["slot"]).any(axis=1)
        offsets = np.zeros(len(labels), np.float32)
        if step.is_held_out and len(labels):
            kept = np.ones(len(labels), bool)
        elif labels.any() and not labels.all():
            offsets[ALWAYS_KEPT:] = -np.log(SHARE_KEPT)
            kept = labels | (offsets == 0) | (random.random(len(labels)) < SHARE_KEPT)
        else:
            continue
        features = extract_features(query, candidates)[kept]
        examples = Examples(features, labels[kept], offsets[kept], np.array([len(features)]))
        found[step.is_stale, step.is_held_out].append(examples)
    return found
