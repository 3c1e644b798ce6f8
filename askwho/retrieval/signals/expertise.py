"""Who has written on a question's subject: the passages that match it vote for their authors."""

from functools import cached_property

import numpy as np

from askwho._util.arrays import Array, BoolArray, Float32Array, StructArray, StructRow
from askwho._util.jit import f32, inlined, kernel, prefetch
from askwho._util.time import DAY
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.signals.passage_search import Hits, key_terms, search

# A question is searched by this many of its terms, and by the latest so many postings of each.
KEY_TERMS = 20
POSTINGS_READ = 1000
# A passage is topical evidence if its coverage of the key terms is at least this.
EVIDENCE_COVERAGE = 0.35
# In a text of fewer terms, one incidental word can reach that, so the router and its reasons ask for more.
SHORT_TEXT_TERMS, SHORT_TEXT_COVERAGE = 11, 0.5
# A vote falls towards half of its weight as the passage ages, and is halfway there at this age.
SLOW_DECAY = 365 * DAY
# A recent vote has half of its weight at this age, a third at twice this age, and so on.
FAST_DECAY = 14 * DAY
# The columns of `Expertise.sums`: the sum of a person's votes, which compares between queries; the same with
# a fast decay; the part of the first that comes from documents; and the highest coverage of the key terms
# among their passages, from 0 to 1.
SCORE, RECENT_SCORE, DOCUMENT_SCORE, BEST_MATCH = range(4)


@inlined
def _decay(passage: StructRow, clock: float, scale: float) -> float:
    """Return the hyperbolic decay of a passage's age, from 1 for a new one to 0."""
    return f32(scale) / (f32(scale) + f32(max(clock - passage["time"], 0.0)))


@inlined
def slow_decay(passage: StructRow, clock: float) -> float:
    """Return the weight of a passage's age in what a person knows, from 1 for a new one to one half."""
    return f32(0.5) * (f32(1) + _decay(passage, clock, SLOW_DECAY))


@inlined
def prior(passage: StructRow, own: int) -> float:
    """Return a passage's quality, or 0 if it answers the question numbered `own`."""
    return f32(0) if own != ABSENT and passage["question"] == own else passage["quality"]


def best_rows_among(rows: Array, authors: Array, votes: Array, slots: Array, n: int) -> list[Array]:
    """Return each slot's n rows with the highest votes. `rows`, `authors` and `votes` are of equal length."""
    listed = np.flatnonzero(np.isin(authors, slots, kind="sort"))
    listed = listed[np.argsort(-votes[listed], kind="stable")]
    rows, authors = rows[listed], authors[listed]
    return [rows[authors == slot][:n] for slot in slots]


@kernel
def _tally(hits: Hits, passages: StructArray, slots: int, clock: float, own: int) -> tuple[Array, ...]:
    """Add up the hits' votes by author. `passages` holds the `PASSAGE` records.

    Returns:
        `authors`, `sums`, `votes` and `row_of_slot` of `Expertise`.
    """
    numbers, cosines, coverages = hits
    authors, votes = np.empty(len(numbers), np.int64), np.zeros(len(numbers), np.float32)
    sums, row_of_slot = np.zeros((min(len(numbers), slots) + 1, 4), np.float32), np.zeros(slots, np.uint16)
    count = 0
    for hit in range(len(numbers)):
        if hit + 48 < len(numbers):
            prefetch(passages, numbers[hit + 48])
            prefetch(row_of_slot, passages[numbers[hit + 16]]["slot"])
        passage = passages[numbers[hit]]
        vote, slot = cosines[hit] * cosines[hit] * prior(passage, own), np.uint32(passage["slot"])
        if vote > 0:
            if not row_of_slot[slot]:
                authors[count] = slot
                row_of_slot[slot] = count = count + 1
            row, votes[hit] = row_of_slot[slot], vote * slow_decay(passage, clock)
            sums[row, SCORE] += votes[hit]
            sums[row, RECENT_SCORE] += vote * _decay(passage, clock, FAST_DECAY)
            if passage["question"] == ABSENT:
                sums[row, DOCUMENT_SCORE] += votes[hit]
            sums[row, BEST_MATCH] = max(sums[row, BEST_MATCH], coverages[hit])
    return authors[:count], sums[: count + 1], votes, row_of_slot


class Expertise:
    """What each person has written on the subject of a text. It uses no undated score or accepted mark.

    A passage's vote is its squared TF-IDF cosine with the text's key terms, times its quality and a decay
    with its age. Ages count back from the index's clock.

    Args:
        index: The index to search.
        words: The text's term counts.
        length: Its number of distinct terms, including those that are not in the vocabulary.
        own: The number of a question whose answers are left out, or `ABSENT`.

    Attributes:
        authors: The slots that have a vote.
        sums: A row of zeros, and then a row for each of `authors`, with the columns `SCORE` to `BEST_MATCH`.
        row_of_slot: Each slot's row in `sums`. There are fewer rows than 2**16, as so few postings are read.
        least_coverage: The `BEST_MATCH` from which a person has written on the subject.
        specificity: How rare the key terms are, from 0 (in every passage) to 1 (in none).
        key_terms: The terms that were searched for, best first.
        hits: The passages that have any of them.
        votes: Each hit's part of its author's `SCORE`.
    """

    def __init__(self, index: Index, words: Vector, length: int, own: int = ABSENT) -> None:
        view = index.passage_index
        self._passages = view.passages.array
        self.key_terms = key_terms(words, length, view.terms.array, len(self._passages), KEY_TERMS)
        self.specificity: float = self.key_terms.specificity
        self.hits = search(
            view.postings.arrays, self.key_terms, POSTINGS_READ, KEY_TERMS * POSTINGS_READ, 0.0
        )
        tally = _tally(self.hits, self._passages, index.slots, index.clock, own)
        self.authors, self.sums, self.votes, self.row_of_slot = tally
        self.least_coverage = SHORT_TEXT_COVERAGE if length < SHORT_TEXT_TERMS else EVIDENCE_COVERAGE

    def sums_of(self, slots: Array) -> Float32Array:
        """Return these slots' rows of `sums`."""
        return self.sums.take(self.row_of_slot.take(slots), axis=0)

    def by_slot(self, column: int) -> Float32Array:
        """Return a column of `sums` with an element for every slot."""
        return self.sums[:, column].take(self.row_of_slot)

    @cached_property
    def has_evidence(self) -> BoolArray:
        """Whether each slot has written on the subject."""
        return self.by_slot(BEST_MATCH) >= self.least_coverage

    def best_rows(self, slots: Array, n: int) -> list[Array]:
        """Return, for each slot, the history rows of up to n answers and documents on the subject.

        The post with the highest vote comes first. A slot has rows exactly if it `has_evidence`.
        """
        evidence = np.flatnonzero((self.hits.coverages >= self.least_coverage) & (self.votes > 0))
        passages = self._passages.take(self.hits.passages.take(evidence))
        return best_rows_among(passages["row"], passages["slot"], self.votes[evidence], slots, n)
