"""Query expansion by Rocchio's pseudo-relevance feedback."""

import numpy as np

from askwho._util.arrays import Float32Array, StructArray, UInt32Array
from askwho._util.jit import i64, kernel
from askwho.index.analysis.tokenizer import count_terms
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.passages import log_tf, passage_idf
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, burstiness, dot_products
from askwho.retrieval.topk import NO_TIE_BREAK, top

# The best so many passages give their best so many terms, with this weight against the query's 1.
FEEDBACK_PASSAGES = 50
FEEDBACK_TERMS = 96
FEEDBACK_WEIGHT = 2.0
# Only the latest so many postings of those terms are read. The common ones would take most of the time.
FEEDBACK_POSTINGS = 1000


@kernel
def _feedback_weights(
    owners: UInt32Array, terms: UInt32Array, counts: Float32Array, statistics: StructArray, passages: int
) -> Float32Array:
    """Return each cell's weight in its post's unit TF-IDF vector, times the term's burstiness.

    `owners`, `terms` and `counts` come from `ForwardIndex.cells`, and `statistics` holds the `TERM` records.
    """
    weights, squares = np.empty(len(terms), np.float32), np.zeros(i64(owners[-1]) + 1)
    for cell in range(len(terms)):
        weights[cell] = log_tf(counts[cell]) * passage_idf(passages, statistics[terms[cell]]["doc_freq"])
        squares[owners[cell]] += weights[cell] ** 2
    for cell in range(len(terms)):
        weights[cell] *= burstiness(statistics[terms[cell]]) / np.sqrt(squares[owners[cell]])
    return weights


def expanded_cosines(index: Index, query: KeyTerms, hits: Hits, relevance: Float32Array) -> Float32Array:
    """Move a query towards the centroid of its best hits, and return each hit's cosine with the result.

    `relevance` has an element for each hit. Those with 0 are not used, and at least one must be positive.
    """
    view, history = index.passage_index, index.history
    best = view.passages.array.take(hits.passages.take(top(relevance, FEEDBACK_PASSAGES, 0.0, NO_TIE_BREAK)))
    questions = history.question_rows.array[best["question"][best["question"] != ABSENT]]
    cells = history.texts.cells(np.concatenate([best["row"], questions]))
    by_cell = _feedback_weights(*cells, view.terms.array, len(view.passages))
    _, new_terms, sums = count_terms(cells[1].view(np.int32), by_cell, np.array([len(by_cell)]))
    chosen = top(sums, FEEDBACK_TERMS, 0.0, NO_TIE_BREAK)
    weights = sums.take(chosen)
    feedback = Vector(
        new_terms.take(chosen), weights * np.float32(FEEDBACK_WEIGHT / np.sqrt(weights @ weights))
    )
    terms, weights = (
        np.concatenate([query.terms, feedback.keys]),
        np.concatenate([query.weights, feedback.values]),
    )
    expanded = count_terms(terms.view(np.int32), weights, np.array([len(terms)]))[2]
    gains = dot_products(view.postings.arrays, feedback, FEEDBACK_POSTINGS, hits.passages)
    return (hits.cosines + gains) / np.sqrt(expanded @ expanded)
