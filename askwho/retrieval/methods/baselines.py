"""The simple methods that any other has to beat."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho._util.parallel import on_threads
from askwho._util.time import MINUTE
from askwho.index.views.activity import EVER, LAST_ANSWER, LAST_MONTH
from askwho.index.views.profiles import bm25_scores
from askwho.retrieval.base import Method, best_of
from askwho.retrieval.query import Query

_QUESTIONS_A_PART = 128


class TfIdf(Method):
    name = "tfidf"

    def scores(self, query: Query) -> Array:
        return query.content


@kernel
def _bm25_lists(profiles: tuple, texts: tuple, askers: Array, vacant: Array, answers: Array, k: int) -> tuple:
    ends, terms, counts = texts
    slots, scores = np.empty((len(ends), k), np.int64), np.empty((len(ends), k), np.float32)
    sizes, start = np.empty(len(ends), np.int64), 0
    for question, end in enumerate(ends):
        found = bm25_scores(profiles, terms[start:end], counts[start:end])
        best, best_scores = best_of(found, k, askers[question], vacant, answers)
        for place in range(len(best)):
            slots[question, place], scores[question, place] = best[place], best_scores[place]
        sizes[question], start = len(best), end
    return slots, scores, sizes


def _bm25_of_many(k: int, queries: Sequence[Query]) -> list[tuple[Array, Array]]:
    index = queries[0].index
    terms, counts = zip(*(query.words for query in queries), strict=True)
    texts = np.cumsum(list(map(len, terms))), np.concatenate(terms), np.concatenate(counts)
    askers = np.array([index.slot(query.asker) for query in queries])
    slots, scores, sizes = _bm25_lists(
        index.question_profiles.parts,
        texts,
        askers,
        index.tombstones,
        index.activity.answers.array,
        min(k, index.slots),
    )
    return [(slots[row, :size], scores[row, :size]) for row, size in enumerate(sizes.tolist())]


class Bm25(Method):
    name = "bm25"

    def scores(self, query: Query) -> Array:
        return query.index.question_profiles.bm25(query.words)

    def rank_many(self, queries: Sequence[Query], k: int) -> Iterable[tuple[Array, Array]]:
        if queries:
            # Built here, not by several threads at once.
            _ = queries[0].index.question_profiles, queries[0].index.tombstones
        parts = (queries[at : at + _QUESTIONS_A_PART] for at in range(0, len(queries), _QUESTIONS_A_PART))
        return chain.from_iterable(on_threads(_bm25_of_many, parts, k))


class Lda(Method):
    name = "lda"

    def scores(self, query: Query) -> Array:
        return query.topical


class White(Method):
    """TF-IDF, damped for whoever has just answered: nothing for `rest` minutes, then a recovery."""

    name = "white"

    def __init__(self, rest: float = 5.0, answers_a_day: float = 3.0) -> None:
        self.rest = rest
        self.recovery = 120 / answers_a_day

    def scores(self, query: Query) -> Array:
        index = query.index
        last_answers = index.activity.times.array[index.person_of, LAST_ANSWER]
        minutes = (max(query.time, index.clock) - last_answers) / MINUTE
        return query.content * np.where(minutes > self.rest, -np.expm1(-minutes / self.recovery), 0)


class Active(Method):
    name = "active"

    def scores(self, query: Query) -> Array:
        return query.index.activity.answers.array[:, EVER]


class Recent(Method):
    """Answers, each halved for every 30 days of its age."""

    name = "recent"

    def scores(self, query: Query) -> Array:
        return query.index.activity.answer_counts(LAST_MONTH, query.index.clock)


class Random(Method):
    """The same question gets the same list; another question or seed gets another."""

    name = "random"

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def scores(self, query: Query) -> Array:
        moment = zlib.crc32(np.float64(query.time).tobytes())
        known = query.words.keys[query.index.question_profiles.postings.sizes[query.words.keys] > 0]
        return np.random.default_rng([self.seed, moment, *known.tolist()]).random(
            query.index.slots, np.float32
        )
