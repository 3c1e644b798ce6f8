"""Query expansion by Rocchio's pseudo-relevance feedback."""

import numpy as np

from askwho._util.arrays import Array, Float32Array, Int32Array, StructArray, UInt32Array
from askwho._util.jit import f32, kernel, prefetch, u64
from askwho.index.analysis.tokenizer import count_terms
from askwho.index.index import Index
from askwho.index.structures.sparse import PostingArrays, RowArrays, Vector
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.passages import idf_at_refresh, log_tf, passage_idf
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, burstiness, dot_products
from askwho.retrieval.topk import NO_TIE_BREAK, top

# The best so many passages give their best so many terms, with this weight against the query's 1.
FEEDBACK_PASSAGES = 50
FEEDBACK_TERMS = 96
FEEDBACK_WEIGHT = 2.0
# Only the latest so many postings of each of those terms are read, and so many of all together. The common
# ones would take most of the time.
FEEDBACK_POSTINGS, FEEDBACK_BUDGET = 1000, 30_000


@kernel
def _feedback_weights(
    texts: RowArrays, rows: Array, statistics: StructArray, passages_at_refresh: int
) -> tuple[Array, Array, Array]:
    """Return each term of these posts, and its weight in its post's unit TF-IDF vector times its burstiness.

    `statistics` holds the `TERM` records. The result is the input of `count_terms` for one long text.
    """
    starts, keys, counts = texts
    size = 0
    for row in rows:
        size += starts[row + 1] - starts[row]
        for cell in range(starts[row], starts[row + 1], 16):
            prefetch(keys, cell)
            prefetch(counts, cell)
    terms, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    done, highest_idf = 0, f32(passage_idf(passages_at_refresh, 0))
    for row in rows:
        first, square = done, f32(0)
        for cell in range(u64(starts[row]), u64(starts[row + 1])):
            term = statistics[keys[cell]]
            weight = log_tf(counts[cell]) * idf_at_refresh(term, highest_idf)
            terms[u64(done)], weights[u64(done)] = keys[cell], weight * f32(burstiness(term))
            square, done = square + weight * weight, done + 1
        for cell in range(u64(first), u64(done)):
            weights[cell] /= np.sqrt(square)
    return terms, weights, np.full(1, size, np.int64)


@kernel
def _posts_of(passages: StructArray, question_rows: Int32Array, numbers: UInt32Array) -> Array:
    """Return the history rows of the answers, questions and documents that these passages consist of."""
    rows, count = np.empty(2 * len(numbers), np.int32), 0
    for number in numbers:
        rows[count], count = passages[number]["row"], count + 1
        if passages[number]["question"] != ABSENT:
            rows[count], count = question_rows[passages[number]["question"]], count + 1
    return rows[:count]


@kernel
def _cosines_after_feedback(
    postings: PostingArrays, query: KeyTerms, hits: Hits, terms: UInt32Array, weights: Float32Array
) -> Array:
    """Return each hit's cosine with the sum of the query and a vector of these distinct terms.

    That vector is first scaled to the length `FEEDBACK_WEIGHT`, which overwrites `weights`.
    """
    square = 0.0
    for weight in weights:
        square += weight * weight
    for place in range(len(weights)):
        weights[place] *= FEEDBACK_WEIGHT / np.sqrt(square)
    square = FEEDBACK_WEIGHT**2
    for own in range(len(query.terms)):
        added = f32(0)
        for place in range(len(terms)):
            added += weights[place] * f32(terms[place] == query.terms[own])
        square += query.weights[own] * (query.weights[own] + 2 * added)
    cosines = dot_products(
        postings, Vector(terms, weights), FEEDBACK_POSTINGS, FEEDBACK_BUDGET, hits.passages
    )
    for hit in range(len(cosines)):
        cosines[hit] = (hits.cosines[hit] + cosines[hit]) / f32(np.sqrt(square))
    return cosines


def expanded_cosines(index: Index, query: KeyTerms, hits: Hits, relevance: Float32Array) -> Float32Array:
    """Move a query towards the centroid of its best hits, and return each hit's cosine with the result.

    `relevance` has an element for each hit. Those with 0 are not used, and at least one must be positive.
    """
    view, history = index.passage_index, index.history
    best = hits.passages.take(top(relevance, FEEDBACK_PASSAGES, 0.0, NO_TIE_BREAK))
    rows = _posts_of(view.passages.array, history.question_rows.array, best)
    by_post = _feedback_weights(history.texts.arrays, rows, view.terms.array, view.passages_at_refresh)
    _, terms, sums = count_terms(*by_post)
    chosen = top(sums, FEEDBACK_TERMS, 0.0, NO_TIE_BREAK)
    return _cosines_after_feedback(view.postings.arrays, query, hits, terms.take(chosen), sums.take(chosen))
