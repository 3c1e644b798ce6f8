"""Expert search, which says who knows a subject, and the document voting baseline."""

import numpy as np

from askwho._util.arrays import Array, BoolArray, Float32Array, StructArray
from askwho._util.jit import f32, kernel
from askwho.index.corpus.batch import DOCUMENT
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, LAST_DAYS
from askwho.index.views.passages import POSTINGS_KEPT
from askwho.retrieval.base import Method
from askwho.retrieval.evidence import POSTS_COMPARED, Explanation, explain
from askwho.retrieval.query import Query
from askwho.retrieval.signals.expansion import expanded
from askwho.retrieval.signals.expertise import EVIDENCE_COVERAGE, best_rows_among, prior, slow_decay
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, key_terms, search

KEY_TERMS = 32
# A text with this many distinct terms describes a field. A shorter one names a matter, and is matched more
# strictly.
LONG_TEXT = 25
# A vote saturates with the cosine. It has half of its weight at these, for a long text and for the shortest.
HALF_VOTE_COSINES = (0.07, 0.4)
# A passage that does not cover the key terms is still related to a text if its cosine with the expanded
# query reaches the first of these, and its coverage reaches the second divided by the text's length.
RELATED_COSINE = 0.04
RELATED_COVERAGE = 0.7
# A related passage has this much of a vote for a long text, and less for a shorter one.
RELATED_WEIGHT = 0.35
# Prolific people have related passages by chance, so those votes are scaled by sqrt(this / (this + posts)).
PROLIFIC = 50
# In `Voting`, the weight of a person's share of the recent activity against their share of the votes.
ACTIVITY_WEIGHT = 0.7


@kernel
def _votes(
    hits: Hits, passages: StructArray, clock: float, own: int, breadth: float, least_coverage: float
) -> tuple[Array, Array, Array, Array]:
    """Find the hits that cover the key terms, and those with `least_coverage` that are related.

    `passages` holds the `PASSAGE` records, and answers to the question numbered `own` are left out.
    `breadth` is the text's length as a share of `LONG_TEXT`, at most 1.

    Returns:
        Each one's history row, its author's slot, its vote, and whether it is merely related.
    """
    numbers, cosines, coverages = hits
    rows, slots = np.empty(len(numbers), np.int32), np.empty(len(numbers), np.int64)
    votes, is_related = np.empty(len(numbers), np.float32), np.empty(len(numbers), np.bool_)
    half_square = f32((breadth * HALF_VOTE_COSINES[0] + (1 - breadth) * HALF_VOTE_COSINES[1]) ** 2)
    done = 0
    for hit in range(len(numbers)):
        covers = coverages[hit] >= EVIDENCE_COVERAGE
        if covers or (cosines[hit] >= RELATED_COSINE and coverages[hit] >= least_coverage):
            passage, square = passages[numbers[hit]], cosines[hit] * cosines[hit]
            match = (
                square
                / (square + half_square)
                * (coverages[hit] if covers else f32(RELATED_WEIGHT * breadth))
            )
            rows[done], slots[done], is_related[done] = passage["row"], passage["slot"], not covers
            votes[done] = match * prior(passage, own) * slow_decay(passage, clock)
            done += int(votes[done] > 0)
    return rows[:done], slots[:done], votes[:done], is_related[:done]


def _discounts(query: Query, slots: Array) -> Array:
    """Return the factor for a related passage's vote, for each of these authors."""
    activity = query.index.activity
    posts = activity.answers.array[:, EVER][slots] + activity.documents.array[:, EVER][slots]
    return np.sqrt(PROLIFIC / (PROLIFIC + posts))


def _with_tag(query: KeyTerms, tag: int) -> KeyTerms:
    """Add a tag that stands for the whole query. It weighs as much as all the words, and covers them."""
    return KeyTerms(
        np.append(np.uint32(tag), query.terms),
        np.append(np.float32(1), query.weights) * np.float32(0.5**0.5),
        np.append(np.float32(1), query.shares),
        query.specificity,
    )


def _coauthors(posts: StructArray) -> Array:
    """Return 1 for each answer, and for each document the number of these rows that have its text."""
    authors = np.ones(len(posts))
    documents = np.flatnonzero(posts["kind"] == DOCUMENT)
    if len(documents):
        _, texts, counts = np.unique(posts["digest"][documents], return_inverse=True, return_counts=True)
        authors[documents] = counts[texts]
    return authors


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
        key_terms: The text's key terms, best first, without those that expansion adds.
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
        settings = (passages, index.clock, query.own, min(query.length / LONG_TEXT, 1.0))
        rows, slots, votes, _ = _votes(hits, *settings, EVIDENCE_COVERAGE)
        least_coverage = RELATED_COVERAGE / max(query.length, 1)
        # Without any passage on the subject, feedback would lead to another subject.
        if len(rows) and least_coverage < EVIDENCE_COVERAGE:
            is_live = passages["quality"][hits.passages] > 0
            hits = search(postings, expanded(index, terms, hits, hits.cosines * is_live), POSTINGS_KEPT)
            rows, slots, votes, is_related = _votes(hits, *settings, least_coverage)
            votes[is_related] *= _discounts(query, slots[is_related])
        self.key_terms, self.rows, self.slots, self._votes = terms, rows, slots, votes
        posts = index.history.posts.array.take(rows)
        votes = votes / _coauthors(posts) * (_ratings(posts) if rated else 1)
        self.scores: Float32Array = np.bincount(slots, votes, index.slots).astype(np.float32)
        self.has_evidence: BoolArray = self.scores > 0

    def best_rows(self, slots: Array, n: int) -> list[Array]:
        """Return, for each slot, the history rows of the n answers and documents that match best."""
        return best_rows_among(self.rows, self.slots, self._votes, slots, n)


class Experts(Method):
    """Expert search: who has written on the subject, whether or not they are still active."""

    name = "experts"

    def scores(self, query: Query) -> Array:
        return ExpertSearch(query).scores

    def reasons(self, query: Query, slots: Array) -> list[list[Explanation]]:
        found = ExpertSearch(query)
        return explain(query, slots, found.best_rows(slots, POSTS_COMPARED), found.key_terms)


def _shares(values: Array) -> Array:
    return values / (values.sum() or 1)


class Voting(Method):
    """Each person's share of the time-decayed votes of matching passages, mixed with recent activity."""

    name = "voting"

    def scores(self, query: Query) -> Array:
        activity, clock = query.index.activity, query.index.clock
        recent = activity.answer_counts(LAST_DAYS, clock) + activity.document_counts(LAST_DAYS, clock)
        return _shares(query.expertise.recent_scores) + ACTIVITY_WEIGHT * _shares(recent)
