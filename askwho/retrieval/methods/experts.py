"""Expert search, which says who knows a subject, and the document voting baseline."""

import numpy as np

from askwho._util.arrays import Array, Float32Array, Float64Array, StructArray
from askwho._util.jit import f32, kernel, prefetch, u64
from askwho.index.corpus.batch import DOCUMENT
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, LAST_DAYS
from askwho.index.views.passages import POSTINGS_KEPT, log_tf
from askwho.retrieval.base import Method
from askwho.retrieval.evidence import POSTS_COMPARED, Explanation, explain
from askwho.retrieval.query import Query
from askwho.retrieval.signals.expansion import expanded_cosines
from askwho.retrieval.signals.expertise import (
    EVIDENCE_COVERAGE,
    RECENT_SCORE,
    best_rows_among,
    prior,
    slow_decay,
)
from askwho.retrieval.signals.passage_search import Hits, KeyTerms, key_terms, search

KEY_TERMS = 32
# At most this many of their postings are read, so only the latest of the common terms count.
POSTINGS_BUDGET = 40_000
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
def _live_cosines(hits: Hits, passages: StructArray, own: int) -> tuple[Array, bool]:
    """Return each hit's cosine, or 0 if it is deleted, and whether one that can vote covers the key terms."""
    numbers, cosines, coverages = hits
    live, is_covered = np.empty(len(numbers), np.float32), False
    for hit in range(len(numbers)):
        if hit + 32 < len(numbers):
            prefetch(passages, numbers[hit + 32])
        passage = passages[numbers[hit]]
        live[hit] = cosines[hit] * f32(passage["quality"] > 0)
        is_covered |= (coverages[hit] >= EVIDENCE_COVERAGE) & (prior(passage, own) > 0)
    return live, is_covered


@kernel
def _votes(
    hits: Hits,
    passages: StructArray,
    answers: Float64Array,
    documents: Float64Array,
    clock: float,
    own: int,
    breadth: float,
    least_coverage: float,
) -> tuple[Array, Array, Array]:
    """Find the hits that cover the key terms, and those with `least_coverage` that are related.

    `passages` holds the `PASSAGE` records, and `answers` and `documents` are those of `Activity`. Answers to
    the question numbered `own` are left out. `breadth` is the text's length as a share of `LONG_TEXT`, at
    most 1.

    Returns:
        Each one's history row, its author's slot, and its vote.
    """
    numbers, cosines, coverages = hits
    # Conditions are added in as 0 or 1, because branches on them could not be predicted.
    voters, count = np.empty(len(numbers) + 1, np.uint32), 0
    for hit in range(len(numbers)):
        is_related = (cosines[hit] >= RELATED_COSINE) & (coverages[hit] >= least_coverage)
        voters[u64(count)] = hit
        count += is_related | (coverages[hit] >= EVIDENCE_COVERAGE)
    rows, slots, votes = np.empty(count, np.int32), np.empty(count, np.int64), np.empty(count, np.float32)
    half_square = f32((breadth * HALF_VOTE_COSINES[0] + (1 - breadth) * HALF_VOTE_COSINES[1]) ** 2)
    done = 0
    for hit in voters[:count]:
        passage, square = passages[numbers[hit]], cosines[hit] * cosines[hit]
        slot, covers = u64(passage["slot"]), f32(coverages[hit] >= EVIDENCE_COVERAGE)
        posts = answers[slot, EVER] + documents[slot, EVER]
        related = f32(RELATED_WEIGHT * breadth) * np.sqrt(f32(PROLIFIC) / f32(PROLIFIC + posts))
        match = square / (square + half_square) * (covers * coverages[hit] + (f32(1) - covers) * related)
        vote = match * prior(passage, own) * slow_decay(passage, clock)
        rows[u64(done)], slots[u64(done)], votes[u64(done)] = passage["row"], slot, vote
        done += vote > 0
    return rows[:done], slots[:done], votes[:done]


def _with_tag(query: KeyTerms, tag: int) -> KeyTerms:
    """Add a tag that stands for the whole query. It weighs as much as all the words, and covers them."""
    return KeyTerms(
        np.append(np.uint32(tag), query.terms),
        np.append(np.float32(1), query.weights) * np.float32(0.5**0.5),
        np.append(np.float32(1), query.shares),
        query.specificity,
    )


@kernel
def _weigh_posts(posts: StructArray, rows: Array, votes: Array, rated: bool) -> tuple[Array, Array]:
    """Return the votes of these rows of the `POST` records, and the positions of the documents among them.

    If `rated`, a vote is multiplied by 1, plus 1 if its post is accepted, plus or minus half of
    log(1 + the size of its score).
    """
    weighted, documents, count = np.empty(len(rows)), np.empty(len(rows) + 1, np.int64), 0
    for place in range(len(rows)):
        if place + 32 < len(rows):
            # The fields that are read lie at a record's end, which is where the next one starts.
            prefetch(posts, rows[place + 32] + 1)
        post, rating = posts[u64(rows[place])], f32(1)
        if rated:
            rating += f32(post["accepted"])
            if not np.isnan(post["score"]):
                rating += np.copysign(log_tf(1 + abs(post["score"])) - f32(1), post["score"]) / f32(2)
        weighted[place], documents[count] = votes[place] * max(rating, 0.01), place
        count += post["kind"] == DOCUMENT
    return weighted, documents[:count]


class ExpertSearch:
    """The people who have written on a text's subject. It reads more of the index than `Query.expertise`.

    Args:
        query: A word, a sentence or a longer text.
        tag: The term of a tag that means the same as the whole text, or `ABSENT`.
        rated: Whether posts' scores and accepted marks count. They are undated, so evaluation omits them.

    Attributes:
        scores: Each slot's sum of votes, which compares between queries. It is 0 without evidence.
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
        least_coverage = min(RELATED_COVERAGE / max(query.length, 1), EVIDENCE_COVERAGE)
        hits = search(postings, terms, POSTINGS_KEPT, POSTINGS_BUDGET, least_coverage)
        relevance, is_covered = _live_cosines(hits, passages, query.own)
        # Without any passage on the subject, feedback would lead to another subject.
        if not is_covered:
            least_coverage = EVIDENCE_COVERAGE
        elif least_coverage < EVIDENCE_COVERAGE:
            hits = hits._replace(cosines=expanded_cosines(index, terms, hits, relevance))
        written = index.activity.answers.array, index.activity.documents.array
        breadth = min(query.length / LONG_TEXT, 1.0)
        rows, slots, votes = _votes(hits, passages, *written, index.clock, query.own, breadth, least_coverage)
        self.key_terms, self.rows, self.slots, self._votes = terms, rows, slots, votes
        posts = index.history.posts.array
        votes, documents = _weigh_posts(posts, rows, votes, rated)
        if len(documents):
            # A document's authors share its vote. Their rows have the same text.
            texts = posts["digest"][rows[documents]]
            ordered = np.sort(texts)
            votes[documents] /= ordered.searchsorted(texts, "right") - ordered.searchsorted(texts)
        self.scores: Float32Array = np.bincount(slots, votes, index.slots).astype(np.float32)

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
        return _shares(query.expertise.by_slot(RECENT_SCORE)) + ACTIVITY_WEIGHT * _shares(recent)
