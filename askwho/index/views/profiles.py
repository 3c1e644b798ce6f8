"""People's profiles as inverted indexes, which are searched with BM25 or TF-IDF cosine similarity."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from askwho._util.arrays import (
    Array,
    Float32Array,
    Float64Array,
    Int8Array,
    Int32Array,
    Int64Array,
    UInt32Array,
)
from askwho._util.jit import f32, inlined, kernel, u64
from askwho._util.memory import MAPPED_WHILE_BUILDING, limit_memory
from askwho.index.corpus.event_log import ANSWERED, DOCUMENTED
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import (
    SIZE,
    START,
    ForwardIndex,
    MutablePostings,
    PostingArrays,
    Vector,
    prefetch_rows,
    row_of,
)
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.base import EVENTS_AT_ONCE, EventBatch, IndexState, View
from askwho.index.views.topics import Topics
from askwho.index.views.weighting import (
    K1,
    B,
    bm25_idf,
    bm25_length_factor,
    bm25_saturation,
    classic_idf,
    cosine_weights,
    squared_norm_product,
)

# Profiles reserve room to grow by at most this share, which is about the growth between two refreshes.
_MAX_SPARE = 0.11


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


# A forward index, some of its rows, and for each of those the slot whose profile it belongs to.
_Source = tuple[ForwardIndex, Int32Array, Array]


@kernel
def _bm25(
    spans: Int64Array,
    keys: UInt32Array,
    values: Float32Array,
    lengths: Float32Array,
    doc_freq: Int32Array,
    people: int,
    total: float,
    terms: UInt32Array,
    counts: Float32Array,
    ends: Int64Array,
    k1: float,
    b: float,
) -> Array:
    """Return float32 BM25 scores of the shape (queries, slots).

    `terms`, `counts` and `ends` are the queries as CSR arrays. The other arguments are fields of
    `ProfileArrays`. Passing that tuple would cost a fifth of a search.
    """
    scores = np.zeros((len(ends), len(lengths)), np.float32)
    per_length = bm25_length_factor(len(lengths), total, k1, b)
    start = 0
    for query, end in enumerate(ends):
        prefetch_rows(PostingArrays(spans, keys, values), terms[start:end])
        sums = scores[query]
        for place in range(start, end):
            term = terms[place]
            weight = f32(counts[place] * (k1 + 1) * bm25_idf(people, doc_freq[term]))
            for posting in range(u64(spans[term, START]), u64(spans[term, START] + spans[term, SIZE])):
                slot = keys[posting]
                sums[slot] += weight * bm25_saturation(values[posting], lengths[slot], per_length, k1, b)
        start = end
    return scores


@kernel
def _cosine(
    postings: PostingArrays, squared_norms: Float64Array, doc_freq: Int32Array, people: int, query: Vector
) -> Array:
    """Return each slot's float32 cosine with the query. The arrays are those of `ProfileArrays`."""
    scores = np.zeros(len(squared_norms), np.float32)
    terms, counts = query
    query_square = 0.0
    for place in range(len(terms)):
        slots, term_freqs = row_of(postings, terms[place])
        if len(slots):
            idf = classic_idf(people, doc_freq[terms[place]])
            weight, square = cosine_weights(counts[place], idf)
            query_square += square
            for posting in range(len(slots)):
                scores[slots[posting]] += weight * term_freqs[posting]
    for slot in range(len(scores)):
        scores[slot] /= np.sqrt(f32(squared_norm_product(squared_norms[slot], query_square)))
    return scores


@inlined
def _add_to_sums(sums: ProfileSums, term: int, slot: int, before: float, amount: float, idf: float) -> None:
    """Update the sums for one posting, whose term frequency was `before` and has grown by `amount`."""
    lengths, squared_norms, term_totals = sums
    lengths[slot] += amount
    term_totals[term] += amount
    squared_norms[slot] += amount * (2.0 * before + amount) * idf * idf


@kernel
def _update_sums(
    sums: ProfileSums,
    doc_freq: Int32Array,
    people: int,
    terms: UInt32Array,
    slots: Array,
    before: Float32Array,
    amounts: Float32Array,
) -> float:
    """Update the sums for changed postings, and return the change in the total number of tokens.

    `terms`, `slots`, `before` and `amounts` have one element for each change.
    """
    total = 0.0
    for posting in range(len(terms)):
        idf = classic_idf(people, doc_freq[terms[posting]])
        _add_to_sums(sums, terms[posting], slots[posting], before[posting], amounts[posting], idf)
        total += amounts[posting]
    return total


@kernel
def _compute_sums(sums: ProfileSums, postings: PostingArrays, people: int) -> None:
    """Fill the sums, which are zero, from all the postings."""
    for term in range(len(postings.spans)):
        slots, counts = row_of(postings, term)
        idf = classic_idf(people, len(slots))
        for posting in range(len(slots)):
            _add_to_sums(sums, term, slots[posting], 0.0, counts[posting], idf)


def sum_by_slot(width: int, *sources: _Source, spare: float = 0) -> MutablePostings:
    """Sum vectors by slot, and return the postings (slot, sum) of each of their `width` dimensions.

    Each posting list gets room to grow by the share `spare`.
    """
    by_slot = [(vectors, rows[np.argsort(slots)], np.sort(slots)) for vectors, rows, slots in sources]
    sizes = sum(vectors.doc_freq(rows, slots, width) for vectors, rows, slots in by_slot)
    postings = MutablePostings((np.asarray(sizes) * (1 + spare)).astype(int), tails=True)
    for vectors, rows, slots in by_slot:
        for start in range(0, len(rows), EVENTS_AT_ONCE):
            limit_memory(MAPPED_WHILE_BUILDING)
            part = slice(start, start + EVENTS_AT_ONCE)
            for chunk in vectors.postings_in_chunks(
                rows[part], slots[part], np.ones(EVENTS_AT_ONCE, np.int8)
            ):
                postings.add(*chunk)
    return postings


class Profiles(View):
    """An inverted index with one document for each slot: the sum of one vector for each of its answers.

    Term frequencies and lengths are always up to date. Document frequencies, and so IDF, are as of the last
    refresh. `ProfileArrays` and `ProfileSums` describe the attributes. A subclass chooses the vectors.
    """

    built_at_refresh = True
    # The field of an answer's event that gives the row of its vector.
    row_field: ClassVar[str]

    @abstractmethod
    def _vectors(self, index: IndexState) -> ForwardIndex:
        """Return the forward index that holds the vectors."""

    def _width(self, index: IndexState) -> int:
        """Return the number of dimensions of the vectors."""
        return index.vocabulary_size

    def _sources(self, index: IndexState) -> list[_Source]:
        """Return what the profiles consist of at the last refresh."""
        answers = index.live_at_refresh(ANSWERED, self.row_field, "slot")
        return [(self._vectors(index), answers[self.row_field], answers["slot"])]

    def __init__(self, index: IndexState) -> None:
        width = self._width(index)
        # Room for the events that are still to come saves moving every posting list when they are applied.
        to_come = len(index.history.event_log) / max(index.refreshed, 1) - 1
        spare = 0 if index.is_replay else min(to_come, _MAX_SPARE)
        self.postings = sum_by_slot(width, *self._sources(index), spare=spare)
        self.doc_freq = GrowableArray(np.int32)
        self.doc_freq.extend(self.postings.sizes)
        self.lengths = GrowableArray(np.float32)
        self.squared_norms = GrowableArray(np.float64)
        self.term_totals = GrowableArray(np.float64)
        self._grow_to(width, index.slots_at_refresh)
        self.people = max(index.slots_at_refresh, 1)
        _compute_sums(self._sums, self.postings.arrays, self.people)
        self.total = float(self.term_totals.array.sum())

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self._grow_to(self._width(index), index.slots)
        if len(answers := batch.answered):
            self._add(self._vectors(index), answers[self.row_field], answers["slot"], answers["sign"])

    @property
    def arrays(self) -> ProfileArrays:
        return ProfileArrays(self.postings.arrays, self._sums, self.doc_freq.array, self.people, self.total)

    def bm25(self, query: Vector, k1: float = K1, b: float = B) -> Float32Array:
        """Return the BM25 score of each slot's profile for a query's term counts."""
        return self._bm25(*query, np.array([len(query.keys)]), k1, b)[0]

    def bm25_many(self, queries: Sequence[Vector], k1: float = K1, b: float = B) -> Float32Array:
        """Return a matrix with a row of `bm25` for each query."""
        terms, counts = zip(*queries, strict=True)
        return self._bm25(np.concatenate(terms), np.concatenate(counts), np.cumsum([*map(len, terms)]), k1, b)

    def _bm25(self, terms: UInt32Array, counts: Array, ends: Int64Array, k1: float, b: float) -> Array:
        lists = self.postings
        return _bm25(
            lists.spans.array, lists.keys.array, lists.values.array,
            self.lengths.array, self.doc_freq.array, self.people, self.total,
            terms, counts, ends, k1, b,
        )  # fmt: skip

    def cosine(self, query: Vector) -> Float32Array:
        """Return the TF-IDF cosine similarity of each slot's profile with a query's term counts."""
        return _cosine(
            self.postings.arrays, self.squared_norms.array, self.doc_freq.array, self.people, query
        )

    @property
    def _sums(self) -> ProfileSums:
        return ProfileSums(self.lengths.array, self.squared_norms.array, self.term_totals.array)

    def _grow_to(self, terms: int, slots: int) -> None:
        for by_term in (self.postings.spans, self.doc_freq, self.term_totals):
            by_term.grow_to(terms)
        self.lengths.grow_to(slots)
        self.squared_norms.grow_to(slots)

    def _add(self, vectors: ForwardIndex, rows: Int32Array, slots: Int32Array, signs: Int8Array) -> None:
        """Add these rows of `vectors` to these slots' profiles (sign 1), or subtract them (sign -1)."""
        # An edit retracts and adds mostly the same counts, so it pays to cancel them first. Fractions are
        # not cancelled, because their rounding would then depend on the size of the batch.
        if vectors.values.array.dtype.kind == "u" and signs.min(initial=0) < 0:
            chunks = vectors.net_postings_in_chunks(rows, slots, signs, len(self.doc_freq))
        else:
            chunks = vectors.postings_in_chunks(rows, slots, signs)
        for terms, targets, amounts in chunks:
            before = self.postings.add(terms, targets, amounts)
            self.total += _update_sums(
                self._sums, self.doc_freq.array, self.people, terms, targets, before, amounts
            )


class QuestionProfiles(Profiles):
    """The terms of the questions that each person has answered, of their documents and self-description."""

    row_field = "question_row"

    def _vectors(self, index: IndexState) -> ForwardIndex:
        return index.history.texts

    def _sources(self, index: IndexState) -> list[_Source]:
        documents = index.live_at_refresh(DOCUMENTED, "row", "slot")
        sources = [*super()._sources(index), (index.history.texts, documents["row"], documents["slot"])]
        if not index.is_replay:
            rows = index.history.description_of.array[index.person_of[: index.slots_at_refresh]]
            slots = np.flatnonzero(rows != ABSENT)
            sources.append((index.history.descriptions, rows[slots], slots))
        return sources

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        super().apply(index, batch)
        if len(documents := batch.documented):
            self._add(index.history.texts, documents["row"], documents["slot"], documents["sign"])

    def replace_descriptions(self, index: IndexState, persons: Int32Array, old_rows: Int32Array) -> None:
        """Add these people's current self-descriptions, and subtract those at `old_rows`."""
        history = index.history
        slots = history.slot_of.array[persons]
        for sign, rows in ((1, history.description_of.array[persons]), (-1, old_rows)):
            chosen = (rows != ABSENT) & (slots != ABSENT) & (slots < index.slots_at_refresh)
            self._add(history.descriptions, rows[chosen], slots[chosen], np.full(chosen.sum(), sign, np.int8))


class AnswerProfiles(Profiles):
    """The terms of each person's own answers."""

    row_field = "row"

    def _vectors(self, index: IndexState) -> ForwardIndex:
        return index.history.texts


class TopicProfiles(Profiles):
    """The topics of the questions that each person has answered. Topics take the place of terms."""

    row_field = "question"

    def _vectors(self, index: IndexState) -> ForwardIndex:
        return index.view(Topics).of_questions

    def _width(self, index: IndexState) -> int:
        return index.history.topic_count
