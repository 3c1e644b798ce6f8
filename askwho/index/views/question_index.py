"""An inverted index of past questions, for finding the nearest neighbours of a new one."""

import numpy as np

from askwho._util.arrays import Array, Float32Array, Int32Array, StructArray, UInt32Array
from askwho._util.jit import f32, inlined, kernel, u64
from askwho.index.corpus.event_log import ASKED
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import (
    ROWS_AT_ONCE,
    ForwardIndex,
    MutablePostings,
    PostingArrays,
    Vector,
    row_of,
)
from askwho.index.views.base import EventBatch, IndexState, View
from askwho.index.views.passages import log_tf

# A refresh indexes at most this many of the latest questions.
QUESTIONS_KEPT = 200_000


@inlined
def term_weight(count: float, questions: int, doc_freq: int) -> float:
    """Return the TF-IDF weight, with logarithmic term frequency and smoothed IDF."""
    return log_tf(count) * np.log(f32(questions + 2) / f32(doc_freq + 1))


@kernel
def _unit_weights(
    owners: UInt32Array, terms: UInt32Array, counts: Float32Array, doc_freq: Int32Array, questions: int
) -> Array:
    """Return float32 TF-IDF weights, scaled so that each question's vector has unit length.

    `owners`, `terms` and `counts` come from `ForwardIndex.cells`. `doc_freq` has an element for each term.
    """
    weights = np.empty(len(terms), np.float32)
    squared_norms = np.zeros(owners[-1] + 1 if len(owners) else 0)
    for posting in range(len(terms)):
        weights[posting] = term_weight(counts[posting], questions, doc_freq[terms[posting]])
        squared_norms[owners[posting]] += weights[posting] ** 2
    for posting in range(len(terms)):
        weights[posting] /= np.sqrt(squared_norms[owners[posting]])
    return weights


@kernel
def _similarities(
    postings: PostingArrays,
    doc_freq: Int32Array,
    count: int,
    words: Vector,
    first: int,
    last: int,
    depth: int,
) -> Array:
    """Score term at a time. `QuestionIndex` and its `similarities` describe the arguments."""
    scores = np.zeros(last - first, np.float32)
    terms, counts = words
    weights, square = np.zeros(len(terms)), 0.0
    for place, term in enumerate(terms):
        if len(row_of(postings, term)[0]):
            weights[place] = term_weight(counts[place], count, doc_freq[term])
            square += weights[place] ** 2
    for place, term in enumerate(terms):
        questions, unit_weights = row_of(postings, term)
        weight = f32(weights[place] / np.sqrt(square))
        for posting in range(u64(max(len(questions) - depth, 0)), u64(len(questions))):
            scores[u64(questions[posting] - first)] += weight * unit_weights[posting]
    return scores


class QuestionIndex(View):
    """An inverted index of questions, with TF-IDF weights that are normalised to unit length.

    Attributes:
        postings: A term's row holds (question number, weight), oldest question first.
        doc_freq: The number of questions with each term, at the last refresh.
        count: The number of questions at the last refresh.
        first: The number of the oldest question that is indexed.
    """

    built_at_refresh = True

    def __init__(self, index: IndexState) -> None:
        texts, terms = index.history.texts, index.vocabulary_size
        asked = index.live_at_refresh(ASKED, "row", "question", "sign")
        self.doc_freq = GrowableArray(np.int32)
        self.doc_freq.extend(texts.doc_freq(asked["row"], asked["row"], terms))
        self.count = len(asked)
        latest = asked[-QUESTIONS_KEPT:]
        self.first = int(latest["question"][0]) if len(latest) < len(asked) else 0
        self.postings = MutablePostings(texts.doc_freq(latest["row"], latest["row"], terms))
        self._add(texts, latest)

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self.doc_freq.grow_to(index.vocabulary_size)
        self.postings.spans.grow_to(index.vocabulary_size)
        self._add(index.history.texts, batch.asked)

    def _add(self, texts: ForwardIndex, asked: StructArray) -> None:
        asked = asked.compress(asked["question"] >= self.first)
        for start in range(0, len(asked), ROWS_AT_ONCE):
            chunk = asked[start : start + ROWS_AT_ONCE]
            owners, terms, counts = texts.cells(chunk["row"])
            weights = _unit_weights(owners, terms, counts, self.doc_freq.array, self.count)
            self.postings.add(terms, chunk["question"][owners], weights * chunk["sign"][owners])

    def similarities(self, words: Vector, last: int, depth: int) -> Float32Array:
        """Compute the cosine similarity of a text with the indexed questions.

        Args:
            words: The text's term counts.
            last: The number of questions so far.
            depth: How many of each term's latest postings to read.

        Returns:
            One similarity for each question number from `first` up to `last`.
        """
        return _similarities(
            self.postings.arrays, self.doc_freq.array, self.count, words, self.first, last, depth
        )
