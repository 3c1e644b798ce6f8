"""Each person's profile: the sum of the texts they answered, searchable by TF-IDF and BM25."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, Float32Array, Float64Array, Int32Array
from askwho._util.jit import f32, inlined, kernel
from askwho.index.cache.serialisable import Serialisable
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import (
    ForwardIndex,
    MutablePostings,
    PostingArrays,
    Vector,
    prefetch_rows,
    row_of,
)

K1, B = 1.5, 0.75


class ProfileSums(NamedTuple):
    """Sums over the postings, which are kept up to date with them."""

    lengths: Float32Array  # (slots,): the number of tokens in each profile
    squared_norms: Float64Array  # (slots,): the squared length of each profile's TF-IDF vector
    term_totals: Float64Array  # (terms,): each term's collection frequency


class ProfileArrays(NamedTuple):
    """`Profiles` as kernels take it."""

    postings: PostingArrays  # for each term: (slot, term frequency)
    sums: ProfileSums
    doc_freq: Int32Array  # (terms,): the number of profiles with each term, at the last refresh
    people: int  # the number of profiles at the last refresh
    total: float  # the number of tokens in all profiles


@inlined
def bm25_idf(people: int, doc_freq: int) -> float:
    """Lucene's IDF, which unlike Robertson's is never negative."""
    return np.log(1 + (people - doc_freq + 0.5) / (doc_freq + 0.5))


@inlined
def bm25_saturation(count: float, length: float, per_length: float) -> float:
    return count / (count + f32(K1 * (1 - B)) + per_length * length)


@kernel
def bm25_scores(profiles: tuple, terms: Array, counts: Array) -> Array:
    rows, (lengths, _, _), doc_freq, people, total = profiles
    scores = np.zeros(len(lengths), np.float32)
    per_length = f32(K1 * B * len(lengths) / max(total, 1.0))
    gains = np.empty(len(lengths), np.float32)
    prefetch_rows(rows, terms)
    for place in range(len(terms)):
        slots, held = row_of(rows, terms[place])
        weight = f32(counts[place] * (K1 + 1) * bm25_idf(people, doc_freq[terms[place]]))
        # Apart from the additions, the divisions run many at once.
        for cell in range(len(slots)):
            gains[cell] = weight * bm25_saturation(held[cell], lengths[slots[cell]], per_length)
        for cell in range(len(slots)):
            scores[slots[cell]] += gains[cell]
    return scores


@inlined
def classic_idf(people: int, doc_freq: int) -> float:
    """The dissertation's IDF. A term that is new since the last refresh is as rare as can be."""
    return np.log(people / max(doc_freq, 1))


@kernel
def _cosine(rows: tuple, squared_norms: Array, doc_freq: Array, people: int, query: tuple) -> Array:
    scores = np.zeros(len(squared_norms), np.float32)
    terms, counts = query
    query_square = 0.0
    for place in range(len(terms)):
        slots, held = row_of(rows, terms[place])
        if len(slots):
            idf = classic_idf(people, doc_freq[terms[place]])
            query_square += (counts[place] * idf) ** 2
            weight = f32(counts[place] * idf * idf)
            for cell in range(len(slots)):
                scores[slots[cell]] += weight * held[cell]
    for slot in range(len(scores)):
        scores[slot] /= np.sqrt(f32(max(squared_norms[slot] * query_square, 1e-12)))
    return scores


@inlined
def _account_cell(sums: tuple, term: int, slot: int, before: float, amount: float, idf: float) -> None:
    lengths, squared_norms, term_totals = sums
    lengths[slot] += amount
    term_totals[term] += amount
    squared_norms[slot] += amount * (2.0 * before + amount) * idf * idf


@kernel
def _account(
    sums: tuple, doc_freq: Array, people: int, terms: Array, slots: Array, before: Array, amounts: Array
) -> float:
    total = 0.0
    for cell in range(len(terms)):
        idf = classic_idf(people, doc_freq[terms[cell]])
        _account_cell(sums, terms[cell], slots[cell], before[cell], amounts[cell], idf)
        total += amounts[cell]
    return total


@kernel
def _account_all(sums: tuple, rows: tuple, people: int) -> None:
    for term in range(len(rows[0])):
        slots, counts = row_of(rows, term)
        idf = classic_idf(people, len(slots))
        for cell in range(len(slots)):
            _account_cell(sums, term, slots[cell], 0.0, counts[cell], idf)


class Profiles(Serialisable):
    """For each term, who holds it and how often. Counts are live; IDF is as of the last build."""

    def __init__(
        self, terms: int, slots: int, *sources: tuple[ForwardIndex, Array, Array], spare: float = 0
    ) -> None:
        """Each source is texts, rows of them, and the slot whose profile each of those rows joins.

        `spare` is the share by which the profiles are expected to grow.
        """
        by_slot = [(texts, rows[np.argsort(of)], np.sort(of)) for texts, rows, of in sources]
        expected = sum(texts.doc_freq(rows, of, terms) for texts, rows, of in by_slot)
        self.postings = MutablePostings((np.asarray(expected) * (1 + spare)).astype(int), tails=True)
        for texts, rows, of in by_slot:
            for cells in texts.cells_in_parts(rows, of, np.ones(len(rows), np.int8)):
                self.postings.add(*cells)
        self.doc_freq = GrowableArray(np.int32)
        self.doc_freq.extend(self.postings.sizes)
        self.lengths = GrowableArray(np.float32)
        self.squared_norms = GrowableArray(np.float64)
        self.term_totals = GrowableArray(np.float64)
        self.grow_to(terms, slots)
        self.people = max(slots, 1)
        _account_all(self._sums, self.postings.arrays, self.people)
        self.total = float(self.term_totals.array.sum())

    @property
    def _sums(self) -> ProfileSums:
        return ProfileSums(self.lengths.array, self.squared_norms.array, self.term_totals.array)

    @property
    def arrays(self) -> ProfileArrays:
        """What a kernel needs to match texts with these profiles."""
        return ProfileArrays(self.postings.arrays, self._sums, self.doc_freq.array, self.people, self.total)

    def grow_to(self, terms: int, slots: int) -> None:
        for of_term in (self.postings.spans, self.doc_freq, self.term_totals):
            of_term.grow_to(terms)
        self.lengths.grow_to(slots)
        self.squared_norms.grow_to(slots)

    def add(self, texts: ForwardIndex, rows: Array, slots: Array, signs: Array) -> None:
        """Add these rows of the texts to the slots' profiles (sign 1), or subtract them (-1)."""
        # An edit retracts and adds mostly the same counts. Fractions are not netted, because their
        # rounding would then depend on how many entries are taken in at once.
        if texts.values.array.dtype.kind == "u" and signs.min(initial=0) < 0:
            parts = texts.net_cells_in_parts(rows, slots, signs, len(self.doc_freq))
        else:
            parts = texts.cells_in_parts(rows, slots, signs)
        for terms, targets, amounts in parts:
            before = self.postings.add(terms, targets, amounts)
            self.total += _account(
                self._sums, self.doc_freq.array, self.people, terms, targets, before, amounts
            )

    def bm25(self, query: Vector) -> Array:
        return bm25_scores(self.arrays, *query)

    def cosine(self, query: Vector) -> Array:
        return _cosine(
            self.postings.arrays, self.squared_norms.array, self.doc_freq.array, self.people, (*query,)
        )
