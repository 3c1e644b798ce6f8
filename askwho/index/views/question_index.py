"""Past questions by their terms, for finding the ones that are like a new one."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, inlined, kernel
from askwho.index.cache.serialisable import Serialisable
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import ROWS_AT_ONCE, ForwardIndex, MutablePostings, Vector, row_of

# Similar questions are sought among the latest so many.
QUESTIONS_KEPT = 200_000


@inlined
def term_weight(count: float, questions: int, uses: int) -> float:
    return (1 + np.log(count)) * np.log((questions + 2) / (uses + 1))


@kernel
def _unit_weights(owners: Array, terms: Array, counts: Array, uses: Array, questions: int) -> Array:
    weights = np.empty(len(terms), np.float32)
    squares = np.zeros(owners[-1] + 1 if len(owners) else 0)
    for cell in range(len(terms)):
        weights[cell] = term_weight(counts[cell], questions, uses[terms[cell]])
        squares[owners[cell]] += weights[cell] ** 2
    for cell in range(len(terms)):
        weights[cell] /= np.sqrt(squares[owners[cell]])
    return weights


@kernel
def _similarities(
    postings: tuple, uses: Array, count: int, words: tuple, first: int, last: int, depth: int
) -> Array:
    scores = np.zeros(last - first, np.float32)
    terms, counts = words
    weights, square = np.zeros(len(terms)), 0.0
    for place, term in enumerate(terms):
        if len(row_of(postings, term)[0]):
            weights[place] = term_weight(counts[place], count, uses[term])
            square += weights[place] ** 2
    for place, term in enumerate(terms):
        questions, held = row_of(postings, term)
        questions, held = questions[-depth:], held[-depth:]
        weight = f32(weights[place] / np.sqrt(square))
        for cell in range(len(questions)):
            if questions[cell] >= first:
                scores[np.uint64(questions[cell] - first)] += weight * held[cell]
    return scores


class QuestionIndex(Serialisable):
    """For each term, the questions that use it, oldest first, with their unit-length TF-IDF weights."""

    def __init__(self, texts: ForwardIndex, asked: Array, terms: int) -> None:
        uses = texts.doc_freq(asked["row"], asked["row"], terms)
        self.doc_freq = GrowableArray(np.int32)
        self.doc_freq.extend(uses)
        self.count = len(asked)
        latest = asked[-QUESTIONS_KEPT:]
        self.first = int(latest["question"][0]) if len(latest) < len(asked) else 0
        self.postings = MutablePostings(texts.doc_freq(latest["row"], latest["row"], terms))
        self.take(texts, latest)

    def grow_to(self, terms: int) -> None:
        self.doc_freq.grow_to(terms)
        self.postings.spans.grow_to(terms)

    def take(self, texts: ForwardIndex, asked: Array) -> None:
        asked = asked.compress(asked["question"] >= self.first)
        for start in range(0, len(asked), ROWS_AT_ONCE):
            part = asked[start : start + ROWS_AT_ONCE]
            owners, terms, counts = texts.cells(part["row"])
            weights = _unit_weights(owners, terms, counts, self.doc_freq.array, self.count)
            self.postings.add(terms, part["question"][owners], weights * part["sign"][owners])

    def similarities(self, words: Vector, last: int, depth: int) -> Array:
        """A text's cosine with questions `first` to `last`, reading each term's latest `depth` uses."""
        return _similarities(
            self.postings.arrays, self.doc_freq.array, self.count, (*words,), self.first, last, depth
        )
