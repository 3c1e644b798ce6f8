"""Probabilistic latent semantic analysis of who answers which words: the dissertation's PLSA baseline."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel
from askwho._util.progress import track
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.corpus.history import TOPICS
from askwho.index.index import Index
from askwho.index.structures.growable import GrowableArray
from askwho.index.views.profiles import sum_by_slot
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query

ITERATIONS = 40
# Every person keeps a trace of every aspect, or one unusual word would rule them out.
SMOOTHING = 1e-3


@fastmath_kernel
def _e_step(terms: Array, slots: Array, counts: Array, by_term: Array, by_slot: Array) -> tuple[Array, Array]:
    """Share each count out among the aspects, and return the sums by term and by slot.

    `terms`, `slots` and `counts` have an element for each posting. `by_term` is float32 (terms, aspects), and
    `by_slot` is float32 (slots, aspects).
    """
    term_sums, slot_sums = np.zeros_like(by_term), np.zeros_like(by_slot)
    for posting in range(len(terms)):
        term, slot = terms[posting], slots[posting]
        total = f32(1e-30)
        for aspect in range(by_term.shape[1]):
            total += by_term[term, aspect] * by_slot[slot, aspect]
        scale = counts[posting] / total
        for aspect in range(by_term.shape[1]):
            share = scale * by_term[term, aspect] * by_slot[slot, aspect]
            term_sums[term, aspect] += share
            slot_sums[slot, aspect] += share
    return term_sums, slot_sums


class Plsa(Method):
    """Scores a person by the mean of log P(person, word) over the question's words.

    The model is fitted by EM at each refresh. Later answers are folded in, with P(word | aspect) held fixed.
    """

    name = "plsa"

    def __init__(self, aspects: int = TOPICS, seed: int = 0) -> None:
        self.aspects, self.seed = aspects, seed

    def fit(self, index: Index) -> None:
        answers = live_events(index.events[: index.refreshed], ANSWERED)
        people = int(answers["slot"].max(initial=0)) + 1
        texts = (index.history.texts, answers["question_row"], answers["slot"])
        terms, slots, counts = sum_by_slot(index.vocabulary_size, texts).cells()
        self._terms, terms = np.unique(terms, return_inverse=True)
        random = np.random.default_rng(self.seed)
        by_slot = random.random((people, self.aspects), np.float32) + 0.1
        by_term = random.random((len(self._terms), self.aspects), np.float32) + 0.1
        for _ in track(range(ITERATIONS), "fitting PLSA"):
            by_term, by_slot = _e_step(terms, slots, counts, by_term, by_slot + f32(SMOOTHING))
            weights = by_term.sum(axis=0)
            by_term = (by_term + f32(1e-6)) / (weights + f32(1e-6))
        self._by_term, self._weights = by_term, weights + f32(1e-6)
        self._by_slot = GrowableArray(np.float32, self.aspects)
        self._by_slot.extend(by_slot)
        self._position = index.refreshed

    def scores(self, query: Query) -> Array:
        self._fold_in(query.index)
        words, counts = self._known(*query.words)
        by_slot = np.maximum(self._by_slot.array, 0) + f32(SMOOTHING)
        if not len(words):
            return np.log(by_slot.sum(axis=1))
        return np.log(by_slot @ words.T) @ (counts / counts.sum())

    def _known(self, terms: Array, counts: Array) -> tuple[Array, Array]:
        """Return P(word | aspect) and the count for each of these terms that the model knows."""
        places = self._terms.searchsorted(terms)
        known = places < len(self._terms)
        known[known] = self._terms[places[known]] == terms[known]
        return self._by_term[places[known]], counts[known]

    def _fold_in(self, index: Index) -> None:
        self._by_slot.grow_to(index.slots)
        events = index.events[self._position :]
        for event in events[events["role"] == ANSWERED]:
            words, counts = self._known(*index.history.texts[event["question_row"]])
            shares = words * self._weights
            self._by_slot.array[event["slot"]] += event["sign"] * (counts / shares.sum(axis=1)) @ shares
        self._position = index.position
