"""Query expansion by Rocchio's pseudo-relevance feedback."""

import numpy as np

from askwho._util.arrays import Float32Array, StructArray, UInt32Array
from askwho._util.jit import i64, kernel
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.passages import log_tf, passage_idf
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, burstiness
from askwho.retrieval.topk import NO_TIE_BREAK, top

# The best so many passages give their best so many terms, with this weight against the query's 1.
FEEDBACK_PASSAGES = 50
FEEDBACK_TERMS = 96
FEEDBACK_WEIGHT = 2.0


@kernel
def _centroid(
    owners: UInt32Array, terms: UInt32Array, counts: Float32Array, statistics: StructArray, passages: int
) -> tuple[UInt32Array, Float32Array]:
    """Sum posts' unit TF-IDF vectors, and return the distinct terms and each one's sum times its burstiness.

    `owners`, `terms` and `counts` come from `ForwardIndex.cells`, and `statistics` holds the `TERM` records.
    """
    weights, squares = np.empty(len(terms)), np.zeros(i64(owners[-1]) + 1)
    for cell in range(len(terms)):
        weights[cell] = log_tf(counts[cell]) * passage_idf(passages, statistics[terms[cell]]["doc_freq"])
        squares[owners[cell]] += weights[cell] ** 2
    distinct, sums = np.empty(len(terms), np.uint32), np.zeros(len(terms), np.float32)
    places, distinct[0] = {terms[0]: 0}, terms[0]
    for cell in range(len(terms)):
        if terms[cell] not in places:
            place = len(places)
            places[terms[cell]], distinct[place] = place, terms[cell]
        weight = weights[cell] / np.sqrt(squares[owners[cell]])
        sums[places[terms[cell]]] += weight * burstiness(statistics[terms[cell]])
    return distinct[: len(places)], sums[: len(places)]


def expanded(index: Index, query: KeyTerms, hits: Hits, relevance: Float32Array) -> KeyTerms:
    """Move a query towards the centroid of its best hits. The terms that it gains add nothing to coverage.

    `relevance` has an element for each hit. Those with 0 are not used, and at least one must be positive.
    """
    view, history = index.passage_index, index.history
    best = view.passages.array[hits.passages[top(relevance, FEEDBACK_PASSAGES, 0.0, NO_TIE_BREAK)]]
    questions = history.question_rows.array[best["question"][best["question"] != ABSENT]]
    cells = history.texts.cells(np.concatenate([best["row"], questions]))
    new_terms, sums = _centroid(*cells, view.terms.array, len(view.passages))
    chosen = top(sums, FEEDBACK_TERMS, 0.0, NO_TIE_BREAK)
    feedback = FEEDBACK_WEIGHT * sums[chosen] / np.linalg.norm(sums[chosen])
    terms, places = np.unique(np.concatenate([query.terms, new_terms[chosen]]), return_inverse=True)
    weights = np.bincount(places, np.concatenate([query.weights, feedback]))
    shares = np.bincount(places[: len(query.terms)], query.shares, len(terms))
    order = np.argsort(-weights, kind="stable")
    unit_weights = (weights / np.linalg.norm(weights)).astype(np.float32)
    return KeyTerms(terms[order], unit_weights[order], shares[order].astype(np.float32), query.specificity)
