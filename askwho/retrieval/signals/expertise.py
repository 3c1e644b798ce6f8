"""Who has written on a question's subject: the passages that match it vote for their authors."""

import numpy as np

from askwho._util.arrays import Array, BoolArray, Float32Array, StructArray, StructRow
from askwho._util.jit import f32, inlined, kernel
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
    listed = np.flatnonzero(np.isin(authors, slots))
    listed = listed[np.argsort(-votes[listed], kind="stable")]
    rows, authors = rows[listed], authors[listed]
    return [rows[authors == slot][:n] for slot in slots]


@kernel
def _tally(hits: Hits, passages: StructArray, slots: int, clock: float, own: int) -> tuple[Array, Array]:
    """Add up the hits' votes by author. `passages` holds the `PASSAGE` records.

    Returns:
        An array of shape (4, slots) with `scores`, `recent_scores`, `document_scores` and `best_match`, and
        each hit's part of `scores`.
    """
    sums, votes = np.zeros((4, slots), np.float32), np.zeros(len(hits.passages), np.float32)
    numbers, cosines, coverages = hits
    for hit in range(len(numbers)):
        passage = passages[numbers[hit]]
        vote, slot = cosines[hit] * cosines[hit] * prior(passage, own), np.uint32(passage["slot"])
        if vote > 0:
            votes[hit] = vote * slow_decay(passage, clock)
            sums[0, slot] += votes[hit]
            sums[1, slot] += vote * _decay(passage, clock, FAST_DECAY)
            if passage["question"] == ABSENT:
                sums[2, slot] += votes[hit]
            sums[3, slot] = max(sums[3, slot], coverages[hit])
    return sums, votes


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
        scores: Each slot's sum of votes. Scores compare between queries.
        recent_scores: The same with a fast decay.
        document_scores: The part of `scores` that comes from documents.
        best_match: The highest coverage of the key terms among each slot's passages, from 0 to 1.
        has_evidence: Whether each slot has written on the subject.
        specificity: How rare the key terms are, from 0 (in every passage) to 1 (in none).
        key_terms: The terms that were searched for, best first.
        hits: The passages that have any of them.
        votes: Each hit's part of `scores`.
    """

    def __init__(self, index: Index, words: Vector, length: int, own: int = ABSENT) -> None:
        view = index.passage_index
        self._passages = view.passages.array
        self.key_terms = key_terms(words, length, view.terms.array, len(self._passages), KEY_TERMS)
        self.specificity: float = self.key_terms.specificity
        self.hits = search(view.postings.arrays, self.key_terms, POSTINGS_READ)
        sums, self.votes = _tally(self.hits, self._passages, index.slots, index.clock, own)
        self.scores: Float32Array = sums[0]
        self.recent_scores: Float32Array = sums[1]
        self.document_scores: Float32Array = sums[2]
        self.best_match: Float32Array = sums[3]
        self._least_coverage = SHORT_TEXT_COVERAGE if length < SHORT_TEXT_TERMS else EVIDENCE_COVERAGE
        self.has_evidence: BoolArray = self.best_match >= self._least_coverage

    def best_rows(self, slots: Array, n: int) -> list[Array]:
        """Return, for each slot, the history rows of up to n answers and documents on the subject.

        The post with the highest vote comes first. A slot has rows exactly if it `has_evidence`.
        """
        evidence = np.flatnonzero((self.hits.coverages >= self._least_coverage) & (self.votes > 0))
        passages = self._passages[self.hits.passages[evidence]]
        return best_rows_among(passages["row"], passages["slot"], self.votes[evidence], slots, n)
