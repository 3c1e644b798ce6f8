"""Chooses a text's key terms, and finds the passages that have them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, Float32Array, StructArray, StructRow, UInt32Array
from askwho._util.jit import i64, inlined, kernel, subroutine, u64
from askwho.index.structures.sparse import SIZE, START, PostingArrays, Vector, seek
from askwho.index.views.passages import log_tf, passage_idf

# A passage covers a text fully if the key terms that it has weigh as much as the text's best so many.
FULL_COVERAGE_TERMS = 5
# A term's burstiness is smoothed towards 1 as if by this many more passages.
BURSTINESS_PRIOR = 2
# Passages are scored in windows of this many numbers, so that the accumulators stay in the cache.
_WINDOW = 8192
# With one accumulator and many short lists, fewer and wider windows are faster.
_WIDE_WINDOW = 16 * _WINDOW
_NO_PASSAGE = 1 << 32


class KeyTerms(NamedTuple):
    """The terms that a text is searched by, best first."""

    terms: UInt32Array
    weights: Float32Array  # each term's weight in the query vector, whose length is at most 1
    shares: Float32Array  # what each term adds to the coverage of a passage that has it
    specificity: float  # the mean IDF of the terms by their shares, over the IDF of an unseen term


class Hits(NamedTuple):
    """The passages that have a key term, by window and otherwise in no particular order."""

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
    unseen, unseen_idf = length - seen, passage_idf(passages, 0)
    unseen_square = unseen_idf**2 * min(unseen, FULL_COVERAGE_TERMS) * unseen / max(length, 1)
    # These sums over the key terms start with the part of the unseen ones.
    square = full_coverage = all_importance = rarity = unseen_square
    size = min(most, seen)
    keys, key_weights, shares = (
        np.empty(size, np.uint32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
    )
    for rank in range(size):
        best = 0
        for place in range(len(terms)):
            best = place if weights[place] > weights[best] else best
        keys[rank], key_weights[rank], shares[rank] = terms[best], weights[best], importance[best]
        square, all_importance = square + weights[best] ** 2, all_importance + importance[best]
        full_coverage += importance[best] * (rank < FULL_COVERAGE_TERMS)
        rarity += importance[best] * idfs[best] / unseen_idf
        weights[best] = -1
    for rank in range(size):
        key_weights[rank] /= np.sqrt(square)
        shares[rank] /= full_coverage
    return KeyTerms(keys, key_weights, shares, rarity / max(all_importance, 1e-12))


@subroutine
def _latest_postings(
    postings: PostingArrays, terms: UInt32Array, depth: int, budget: int
) -> tuple[Array, Array]:
    """Return where each term's latest `depth` postings start and end in the pool.

    The depth is lowered, for all terms alike, until they have at most `budget` postings together.
    """
    cursors, ends = np.empty(len(terms), np.int64), np.empty(len(terms), np.int64)
    for place, term in enumerate(terms):
        cursors[place] = postings.spans[term, START]
        ends[place] = cursors[place] + postings.spans[term, SIZE]
    total = budget + 1
    while total > budget:
        total = 0
        for place in range(len(terms)):
            cursors[place] = max(cursors[place], ends[place] - depth)
            total += ends[place] - cursors[place]
        depth = depth * 7 // 8
    return cursors, ends


@kernel
def search(postings: PostingArrays, query: KeyTerms, depth: int, budget: int, least_coverage: float) -> Hits:
    """Score the passages among each key term's latest `depth` postings, one window of passages at a time.

    At most `budget` postings are read. Passages that cover less than `least_coverage` are left out.
    """
    (_, passages, values), (terms, weights, shares, _) = postings, query
    cursors, ends = _latest_postings(postings, terms, depth, budget)
    total = 0
    for place in range(len(terms)):
        total += ends[place] - cursors[place]
    found = np.empty(total + 1, np.uint32)
    cosines, coverages = np.empty(total, np.float32), np.empty(total, np.float32)
    sums = np.zeros((_WINDOW, 2), np.float32)
    done = following = 0
    while following != _NO_PASSAGE:
        first, window_end, following = done, (following // _WINDOW + 1) * _WINDOW, _NO_PASSAGE
        for place in range(len(terms)):
            cursor, end, weight, share = cursors[place], ends[place], weights[place], shares[place]
            while cursor < end and passages[u64(cursor)] < window_end:
                offset = passages[u64(cursor)] % u64(_WINDOW)
                # The passage is always written, but kept only on its first visit. This spares a branch.
                found[u64(done)] = passages[u64(cursor)]
                done += int(sums[offset, 0] == 0)
                sums[offset, 0] += weight * values[u64(cursor)]
                sums[offset, 1] += share
                cursor += 1
            cursors[place] = cursor
            if cursor < end:
                following = min(following, i64(passages[u64(cursor)]))
        visited, done = done, first
        for hit in range(u64(first), u64(visited)):
            passage, offset = found[hit], found[hit] % u64(_WINDOW)
            cosine, coverage = sums[offset, 0], min(sums[offset, 1], np.float32(1))
            found[u64(done)], cosines[u64(done)], coverages[u64(done)] = passage, cosine, coverage
            done += int(coverage >= least_coverage)
            sums[offset, 0] = sums[offset, 1] = 0
    return Hits(found[:done], cosines[:done], coverages[:done])


@subroutine
def dot_products(
    postings: PostingArrays, query: Vector, depth: int, budget: int, wanted: UInt32Array
) -> Float32Array:
    """Return a query's dot product with each of the `wanted` passages, which are in the order of `Hits`.

    As in `search`, each term's latest `depth` postings are read, and at most `budget` in all.
    """
    (_, passages, values), (terms, weights) = postings, query
    products, sums = np.empty(len(wanted), np.float32), np.zeros(_WIDE_WINDOW, np.float32)
    cursors, ends = _latest_postings(postings, terms, depth, budget)
    done = 0
    while done < len(wanted):
        first, window_start = done, i64(wanted[done]) // _WIDE_WINDOW * _WIDE_WINDOW
        # Only the wanted passages' sums are read, so only theirs are cleared.
        while done < len(wanted) and wanted[u64(done)] < window_start + _WIDE_WINDOW:
            sums[wanted[u64(done)] % u64(_WIDE_WINDOW)] = 0
            done += 1
        for place in range(len(terms)):
            cursor, end, weight = cursors[place], ends[place], weights[place]
            while cursor < end and passages[u64(cursor)] < window_start:
                cursor += 1
            if cursor < end and passages[end - 1] >= window_start + _WIDE_WINDOW:
                end = seek(passages, cursor, end, window_start + _WIDE_WINDOW)
            for posting in range(u64(cursor), u64(end)):
                sums[passages[posting] % u64(_WIDE_WINDOW)] += weight * values[posting]
            cursors[place] = end
        for hit in range(u64(first), u64(done)):
            products[hit] = sums[wanted[hit] % u64(_WIDE_WINDOW)]
    return products
