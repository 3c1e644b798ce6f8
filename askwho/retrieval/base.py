"""What every way of ranking people has in common."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.index.cache.serialisable import Serialisable
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.query import Query
from askwho.retrieval.topk import top


class Method(Serialisable):
    """Subclass this, give it a `name` and write `scores`. The rest is optional."""

    name = "method"

    def fit(self, index: Index) -> None:
        """Learn from the index. Called before the first question, and again after each refresh."""

    def scores(self, query: Query) -> Array:
        """A number for each of `query.index.slots` people; higher is better."""
        raise NotImplementedError

    def rank_many(self, queries: Sequence[Query], k: int) -> Iterable[tuple[Array, Array]]:
        """Each query's best slots and their scores. Override it only to save microseconds."""
        return (rank(self, query.copy(), k) for query in queries)

    def chances(self, scores: Array) -> Array | None:
        """The chance of an answer that each score stands for, where the method knows it."""
        return None

    def reasons(self, query: Query, slots: Array) -> list[list[str]]:
        """Why these people, in plain words."""
        return list(map(Evidence(query, slots).all_about, range(len(slots))))


class Ranking(NamedTuple):
    slots: Array
    scores: Array


def slots_of(index: Index, people: Collection[str]) -> Array:
    """The slots of those among these people who have answered."""
    persons = index.history.people.find(pack(people))
    slots = index.history.slot_of.array[persons[persons != ABSENT]]
    return slots[(slots != ABSENT) & (slots < index.slots)]


@kernel
def best_of(scores: Array, k: int, asker: int, vacant: Array, answers: Array) -> tuple[Array, Array]:
    """The best slots but the asker's and the vacant ones, with their scores. It overwrites `scores`."""
    for slot in vacant:
        scores[slot] = -np.inf
    if asker != ABSENT:
        scores[asker] = -np.inf
    slots = top(scores, k, -np.inf, answers)
    best = np.empty(len(slots), np.float32)
    for place, slot in enumerate(slots):
        best[place] = scores[slot]
    return slots, best


def rank(method: Method, query: Query, k: int, without: Array | None = None) -> Ranking:
    """The best k candidates: people with an answer that counts, but never the asker."""
    index, only = query.index, query.only
    scores = np.array(method.scores(query), np.float32)
    if scores.shape != (index.slots,):
        raise ValueError(f"{method.name}: scores() must give {index.slots} numbers, one for each slot")
    if only is not None:
        allowed = scores[only]
        scores.fill(-np.inf)
        scores[only] = allowed
    if without is not None:
        scores[without] = -np.inf
    k = min(k, index.slots)
    return Ranking(
        *best_of(scores, k, index.slot(query.asker), index.tombstones, index.activity.answers.array)
    )
