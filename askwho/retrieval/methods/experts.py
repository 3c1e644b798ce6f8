"""Expert search, which says who knows a subject, and the document voting baseline."""

import numpy as np

from askwho._util.arrays import Array, BoolArray, Float32Array, StructArray
from askwho._util.jit import f32, kernel
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import LAST_DAYS
from askwho.index.views.passages import POSTINGS_KEPT
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query
from askwho.retrieval.signals.expansion import expanded
from askwho.retrieval.signals.expertise import EVIDENCE_COVERAGE, best_rows_among, prior, slow_decay
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, key_terms, search

KEY_TERMS = 32
# A text with at least this many distinct terms describes a field and not one matter, so it is expanded.
LONG_TEXT = 25
# A passage is in a long text's field if its cosine with the expanded query is at least this.
FIELD_COSINE = 0.03
# A vote saturates with the cosine, and has half of its weight at this one.
HALF_VOTE_COSINE = 0.1
# A vote's weight is its passage's coverage of the key terms, plus this.
COVERAGE_FLOOR = 0.5
# In `Voting`, the weight of a person's share of the recent activity against their share of the votes.
ACTIVITY_WEIGHT = 0.3


@kernel
def _votes(
    hits: Hits, passages: StructArray, clock: float, own: int, least_cosine: float
) -> tuple[Array, Array, Array]:
    """Return the passage number, the author's slot and the vote of each hit that is evidence.

    A hit is evidence if it covers the key terms, or if its cosine is at least `least_cosine`. `passages`
    holds the `PASSAGE` records, and answers to the question numbered `own` are left out.
    """
    numbers, cosines, coverages = hits
    voters, slots = np.empty(len(numbers), np.uint32), np.empty(len(numbers), np.int64)
    votes, done = np.empty(len(numbers), np.float32), 0
    for hit in range(len(numbers)):
        if coverages[hit] >= EVIDENCE_COVERAGE or cosines[hit] >= least_cosine:
            passage, square = passages[numbers[hit]], cosines[hit] * cosines[hit]
            match = square / (square + f32(HALF_VOTE_COSINE**2)) * (coverages[hit] + f32(COVERAGE_FLOOR))
            voters[done], slots[done] = numbers[hit], passage["slot"]
            votes[done] = match * prior(passage, own) * slow_decay(passage, clock)
            done += int(votes[done] > 0)
    return voters[:done], slots[:done], votes[:done]


def _with_tag(query: KeyTerms, tag: int) -> KeyTerms:
    """Add a tag that stands for the whole query. It weighs as much as all the words, and covers them."""
    return KeyTerms(
        np.append(np.uint32(tag), query.terms),
        np.append(np.float32(1), query.weights) * np.float32(0.5**0.5),
        np.append(np.float32(1), query.shares),
        query.specificity,
    )


def _ratings(posts: StructArray) -> Array:
    """Return 1 for each post, plus 1 if it is accepted, plus or minus half of log(1 + its score's size)."""
    scores = np.nan_to_num(posts["score"])
    return np.maximum(1 + posts["accepted"] + np.sign(scores) * np.log1p(np.abs(scores)) / 2, 0.01)


class ExpertSearch:
    """The people who have written on a text's subject. It reads more of the index than `Query.expertise`.

    Args:
        query: A word, a sentence or a longer text.
        tag: The term of a tag that means the same as the whole text, or `ABSENT`.
        rated: Whether posts' scores and accepted marks count. They are undated, so evaluation omits them.

    Attributes:
        scores: Each slot's sum of votes, which compares between queries. It is 0 without evidence.
        has_evidence: Whether each slot has a passage that votes.
        key_terms: The terms that were searched for, best first.
        rows: The history row of each answer and document that votes.
        slots: The author of each of those.
    """

    def __init__(self, query: Query, tag: int = ABSENT, rated: bool = False) -> None:
        index, view = query.index, query.index.passage_index
        passages, postings = view.passages.array, view.postings.arrays
        terms = key_terms(query.words, query.length, view.terms.array, len(passages), KEY_TERMS)
        if tag != ABSENT:
            terms = _with_tag(terms, tag)
        hits = search(postings, terms, POSTINGS_KEPT)
        voters, slots, votes = _votes(hits, passages, index.clock, query.own, np.inf)
        # Without any passage on the subject, feedback would lead to another subject.
        if query.length >= LONG_TEXT and len(voters):
            is_live = passages["quality"].take(hits.passages) > 0
            terms = expanded(index, terms, hits, hits.cosines * is_live)
            hits = search(postings, terms, POSTINGS_KEPT)
            voters, slots, votes = _votes(hits, passages, index.clock, query.own, FIELD_COSINE)
        self.key_terms, self.rows, self.slots = terms, passages["row"][voters], slots
        self._votes = votes * _ratings(index.history.posts.array.take(self.rows)) if rated else votes
        self.scores: Float32Array = np.bincount(slots, self._votes, index.slots).astype(np.float32)
        self.has_evidence: BoolArray = self.scores > 0

    def best_rows(self, slots: Array, n: int) -> list[Array]:
        """Return, for each slot, the history rows of the n answers and documents with the highest votes."""
        return best_rows_among(self.rows, self.slots, self._votes, slots, n)


class Experts(Method):
    """Expert search: who has written on the subject, whether or not they are still active."""

    name = "experts"

    def scores(self, query: Query) -> Array:
        return ExpertSearch(query).scores


def _shares(values: Array) -> Array:
    return values / (values.sum() or 1)


class Voting(Method):
    """Each person's share of the time-decayed votes of matching passages, mixed with recent activity."""

    name = "voting"

    def scores(self, query: Query) -> Array:
        activity, clock = query.index.activity, query.index.clock
        recent = activity.answer_counts(LAST_DAYS, clock) + activity.document_counts(LAST_DAYS, clock)
        return _shares(query.expertise.recent_scores) + ACTIVITY_WEIGHT * _shares(recent)
