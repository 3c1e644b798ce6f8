"""Chooses a text's key terms, and finds the passages that have them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Float32Array, StructArray, StructRow, UInt32Array
from askwho._util.jit import i64, inlined, kernel, u64
from askwho.index.structures.sparse import PostingArrays, Vector, row_of
from askwho.index.views.passages import log_tf, passage_idf

# A passage covers a text fully if the key terms that it has weigh as much as the text's best so many.
FULL_COVERAGE_TERMS = 5
# A term's burstiness is smoothed towards 1 as if by this many more passages.
BURSTINESS_PRIOR = 2
# Passages are scored in windows of this many numbers, so that the accumulators stay in the cache.
_WINDOW = 4096


class KeyTerms(NamedTuple):
    """The terms that a text is searched by, best first."""

    terms: UInt32Array
    weights: Float32Array  # each term's weight in the query vector, whose length is at most 1
    shares: Float32Array  # what each term adds to the coverage of a passage that has it
    specificity: float  # the mean IDF of the terms by their shares, over the IDF of an unseen term


class Hits(NamedTuple):
    """The passages that have a key term, in no particular order."""

    passages: UInt32Array
    cosines: Float32Array  # each one's dot product with the query vector
    coverages: Float32Array  # the sum of the shares of the key terms that each one has, at most 1


@inlined
def burstiness(term: StructRow) -> float:
    """Return a term's mean logarithmic frequency in the passages that have it, given its `TERM` record.

    Writers repeat the words of their subject, so this tells those from words that are merely rare.
    """
    return (term["tf_sum"] + BURSTINESS_PRIOR) / (term["doc_freq"] + BURSTINESS_PRIOR)


@kernel
def key_terms(words: Vector, length: int, statistics: StructArray, passages: int, most: int) -> KeyTerms:
    """Weight a text's terms by term frequency, IDF and burstiness, and return the best.

    Terms that no passage has count as key terms that nothing can match. They are discounted by their share of
    the text, since a few in a long text are often typos or names.

    Args:
        words: The text's term counts.
        length: Its number of distinct terms, including those that are not in the vocabulary.
        statistics: The `TERM` records.
        passages: The number of passages.
        most: The most terms to return.
    """
    terms, counts = words
    weights, idfs, importance = np.zeros(len(terms)), np.zeros(len(terms)), np.zeros(len(terms))
    seen = 0
    for place in range(len(terms)):
        term = statistics[terms[place]]
        if term["doc_freq"]:
            idfs[place] = passage_idf(passages, term["doc_freq"])
            weight = log_tf(counts[place]) * idfs[place] * burstiness(term)
            # A second factor of burstiness ranks better, but would let common words count as coverage.
            weights[place], importance[place] = weight * burstiness(term), weight**2
            seen += 1
    best = np.argsort(-weights, kind="mergesort")[: min(most, seen)]
    unseen_idf = passage_idf(passages, 0)
    unseen = length - seen
    unseen_square = unseen_idf**2 * min(unseen, FULL_COVERAGE_TERMS) * unseen / max(length, 1)
    weights, importance = weights[best], importance[best]
    return KeyTerms(
        terms[best],
        (weights / np.sqrt((weights**2).sum() + unseen_square)).astype(np.float32),
        (importance / (importance[:FULL_COVERAGE_TERMS].sum() + unseen_square)).astype(np.float32),
        ((importance * idfs[best]).sum() / unseen_idf + unseen_square)
        / max(importance.sum() + unseen_square, 1e-12),
    )


@kernel
def search(postings: PostingArrays, query: KeyTerms, depth: int) -> Hits:
    """Score the passages among each key term's latest `depth` postings, one window of passages at a time."""
    terms, weights, shares, _ = query
    cursors, total = np.empty(len(terms), np.int64), 0
    for place in range(len(terms)):
        size = len(row_of(postings, terms[place])[0])
        cursors[place] = max(size - depth, 0)
        total += size - cursors[place]
    found = np.empty(total + 1, np.uint32)
    cosines, coverages = np.empty(total, np.float32), np.empty(total, np.float32)
    sums = np.zeros((_WINDOW, 2), np.float32)
    done = start = 0
    while total:
        first, following = done, 1 << 32
        for place in range(len(terms)):
            passages, values = row_of(postings, terms[place])
            cursor, weight, share = cursors[place], weights[place], shares[place]
            while cursor < len(passages) and i64(passages[u64(cursor)]) < start + _WINDOW:
                offset = u64(i64(passages[u64(cursor)]) - start)
                # The passage is always written, but kept only on its first visit. This spares a branch.
                found[u64(done)] = passages[u64(cursor)]
                done += int(sums[offset, 0] == 0)
                sums[offset, 0] += weight * values[u64(cursor)]
                sums[offset, 1] += share
                cursor += 1
            total -= cursor - cursors[place]
            cursors[place] = cursor
            if cursor < len(passages):
                following = min(following, i64(passages[cursor]))
        for hit in range(u64(first), u64(done)):
            offset = u64(i64(found[hit]) - start)
            cosines[hit], coverages[hit] = sums[offset, 0], min(sums[offset, 1], np.float32(1))
            sums[offset, 0] = sums[offset, 1] = 0
        start = following
    return Hits(found[:done], cosines[:done], coverages[:done])
