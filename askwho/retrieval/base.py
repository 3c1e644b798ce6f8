"""The interface of all methods, and the step from a method's scores to a ranked list."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.index.structures.serialisable import Serialisable
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.retrieval.evidence import POSTS_COMPARED, Explanation, explain
from askwho.retrieval.query import Query
from askwho.retrieval.topk import top, top_of_rows

# A batch is scored in matrices of about this many elements, which fit the processor's cache.
_SCORES_AT_ONCE = 200_000


class Method(Serialisable):
    """A way to rank people. A subclass needs a `name` and `scores`; the other methods are optional."""

    name = "method"
    # The precision at which scores are compared.
    score_type: type[np.floating] = np.float32

    def fit(self, index: Index) -> None:
        """Learn from the index. This is called before the first question, and again after each refresh."""

    def scores(self, query: Query) -> Array:
        """Score everybody for one question.

        Returns:
            An array of `query.index.slots` numbers, one for each slot. Higher is better.
        """
        raise NotImplementedError

    def score_matrix(self, queries: Sequence[Query]) -> Array:
        """Return a new float32 matrix with a row of `scores` for each query. It is called on any thread."""
        raise NotImplementedError

    @property
    def scores_in_batches(self) -> bool:
        """Whether its own class has a `score_matrix`. An inherited one could differ from its `scores`."""
        return "score_matrix" in vars(type(self))

    def chances(self, scores: Array) -> Array | None:
        """Return the chance of an answer that each score stands for, or None if the method cannot tell."""
        return None

    def reasons(self, query: Query, slots: Array) -> Sequence[Sequence[Explanation | str]]:
        """Return, for each of the listed `slots`, the reasons to ask that person.

        A reason is a short phrase, or an `Explanation`, which also has a kind and can cite posts.
        """
        found = query.expertise
        return explain(query, slots, found.best_rows(slots, POSTS_COMPARED), found.key_terms)


class Ranking(NamedTuple):
    """The slots of the best people, best first, and their scores."""

    slots: Array
    scores: Array


def slots_of(index: Index, people: Collection[str]) -> Array:
    """Return the slots of the people with these ids, leaving out those who have never answered."""
    if not people:
        return np.zeros(0, np.int32)
    persons = index.history.people.find(pack(map(index.history.main_id, people)))
    slots = index.history.slot_of.array[persons[persons != ABSENT]]
    return slots[(slots != ABSENT) & (slots < index.slots)]


def _sort_keys(scores: Array) -> Array:
    """Return a new float32 array that has the scores' order and ties, and keeps their -inf."""
    if scores.dtype == np.float32:
        return scores.copy()
    ranks = np.unique(scores, return_inverse=True)[1]
    return np.where(scores == -np.inf, -np.inf, ranks).astype(np.float32)


def rank(method: Method, query: Query, k: int, without: Array | None = None) -> Ranking:
    """Rank the people who have an answer that counts, apart from the asker.

    Args:
        method: A fitted method.
        query: The question. If `query.only` is set, only those slots are listed.
        k: The most people to list.
        without: Slots to leave out.

    Raises:
        ValueError: The method did not return one score for each slot.
    """
    index = query.index
    given = np.asarray(method.scores(query), method.score_type)
    if given.shape != (index.slots,):
        raise ValueError(f"{method.name}: scores() must give {index.slots} numbers, one for each slot")
    scores = _sort_keys(given)
    _leave_out(scores, query, without, index.tombstones)
    slots = top(scores, min(k, index.slots), -np.inf, index.activity.answers.array)
    return Ranking(slots, given.take(slots))


def rank_many(
    method: Method, queries: Sequence[Query], k: int, without: Sequence[Array | None]
) -> Iterator[tuple[Array, Array]]:
    """Yield the slots and scores that `rank` gives for each query. `without` has an element for each.

    There is at least one query, and all are asked of one index. None of their signals is kept.
    """
    if not method.scores_in_batches:
        yield from (rank(method, query.copy(), k, own) for query, own in zip(queries, without, strict=True))
        return
    index = queries[0].index
    step, tombstones = _SCORES_AT_ONCE // (index.slots + 1) + 1, index.tombstones
    for first in range(0, len(queries), step):
        matrix = method.score_matrix(queries[first : first + step])
        for number, row in enumerate(matrix, first):
            _leave_out(row, queries[number], without[number], tombstones)
        ends, slots, scores = top_of_rows(matrix, min(k, index.slots), -np.inf, index.activity.answers.array)
        yield from ((slots[start:end], scores[start:end]) for start, end in pairwise([0, *ends.tolist()]))


def _leave_out(scores: Array, query: Query, without: Array | None, tombstones: Array) -> None:
    """Set the scores of the people who must not be listed to -inf."""
    if query.only is not None:
        allowed = scores[query.only]
        scores.fill(-np.inf)
        scores[query.only] = allowed
    if without is not None:
        scores[without] = -np.inf
    if len(tombstones):
        scores[tombstones] = -np.inf
    if (asker := query.index.slot(query.asker)) != ABSENT:
        scores[asker] = -np.inf
