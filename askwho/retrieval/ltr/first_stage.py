"""The first stage: a cheap score for everybody, which selects the candidates for the reranker.

The score is a weighted sum of a person's share of the votes in each variant of the voting model, and of their
share of the community's answers at each half-life. Shares of the expert-search scores, of the documents and
of the comments under a waiting question are added to it.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, inlined, prefetch, u64
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import ANSWER_HALF_LIVES, EVER
from askwho.retrieval.ltr.situation import LONGEST_STALENESS
from askwho.retrieval.ltr.voting import (
    HALF_LIVES,
    KINDS,
    MIXTURE_WEIGHTS,
    VARIANT_COUNT,
    Votes,
    collect_votes,
)
from askwho.retrieval.query import Query
from askwho.retrieval.signals.expertise import DOCUMENT_SCORE, SCORE
from askwho.retrieval.topk import NO_TIE_BREAK, top

DEPTH = 100
# With more answerers than this, only those with a vote or with one of the latest events are scored.
MAX_POOL = 50_000
LATEST_EVENTS = 20_000
# The mixture weight of the share of answers at each of `ANSWER_HALF_LIVES`.
ACTIVITY_WEIGHTS = np.array([0.02, 0.03, 0.05, 0.05, 0.1, 0.05, 0.03, 0.002])
# Shrinkage: in a small community neighbours are mostly accidental. With this many answers, votes count half.
VOTE_SHRINKAGE = 500
# The mixture weights of the shares that are added to the normalised score.
EXPERT_WEIGHT, DOCUMENT_MATCH_WEIGHT, COMMENTER_WEIGHT = 0.1, 0.1, 0.3
DOCUMENT_WEIGHTS = np.array([0, 0, 0.01, 0.01, 0.02, 0.04, 0.02, 0.005])
_NO_WEIGHTS = np.zeros(EVER + 1)
_EVERYBODY = np.zeros(0, np.int32)


class Candidates(NamedTuple):
    """The people whom the reranker scores for one query, and what the first stage computed on the way."""

    slots: Array  # int64 (candidates,): best first
    persons: Array  # int32 (candidates,): their person numbers
    depth: int  # how many the first stage selected; any after those are there because of `query.only`
    position_of: Array  # int16 (slots,): each slot's position in `slots`, or -1
    now: float  # the time as of which ages are measured: the index's clock, or a little later
    scores: Array  # float32 (slots,): everybody's first-stage score
    votes: Votes
    activity_weights: Array  # float64 (half-lives,): what a decayed answer adds to the normalised score
    vote_weights: Array  # float32 (variants,): what a unit of vote weight adds to the normalised score
    evidence_scores: Array  # float32 (slots,): the part of `scores` that `_evidence_scores` gives

    def only(self, kept: Array) -> "Candidates":
        """Return the candidates at the true positions of `kept`, so that no others' features are computed."""
        slots = self.slots[kept]
        position_of = _positions(slots, len(self.position_of))
        return self._replace(
            slots=slots, persons=self.persons[kept], depth=len(slots), position_of=position_of
        )


@inlined
def activity_score(answers: Array, slot: int, activity_weights: Array) -> float:
    """Return the part of a first-stage score that comes from a slot's row of `ActivityArrays.answers`."""
    score = 0.0
    for column in range(EVER + 1):
        score += activity_weights[column] * answers[u64(slot), column]
    return score


@fastmath_kernel
def _score(
    votes: Votes,
    answers: Array,
    all_answers: Array,
    staleness: float,
    pool: Array,
    tombstones: Array,
    asker: int,
    evidence_scores: Array,
) -> tuple[Array, Array, Array]:
    """Return `scores`, `activity_weights` and `vote_weights` of `Candidates`.

    `answers` and `all_answers` are those of `ActivityArrays`. `staleness` is the question's distance from the
    index in seconds: the larger it is, the less the short half-lives count. `pool` holds the slots whose
    activity is read, or is empty for all. The slots in `tombstones` and the slot `asker` score 0.
    `evidence_scores` are added once the rest has been normalised.
    """
    scores = np.zeros(len(answers), np.float32)
    activity_weights, vote_weights = np.empty(EVER + 1), np.empty(VARIANT_COUNT, np.float32)
    # The weight that staleness takes from one half-life passes to the next longer one.
    passed_on = 0.0
    for column in range(EVER + 1):
        weight = ACTIVITY_WEIGHTS[column] + passed_on
        passed_on = weight * (1 - np.exp2(-staleness / ANSWER_HALF_LIVES[column] / 4))
        count = all_answers[0, column]
        activity_weights[column] = (weight - passed_on) / count if count > 1e-200 else 0.0
    if len(pool):
        for place, slot in enumerate(pool):
            prefetch(answers, pool[min(place + 32, len(pool) - 1)] * (EVER + 1))
            if 0 <= slot < len(answers):
                scores[slot] = activity_score(answers, slot, activity_weights)
    else:
        for slot in range(len(answers)):
            scores[slot] = activity_score(answers, slot, activity_weights)

    slots, neighbours, starts, weights, totals, _ = votes
    shrinkage = all_answers[0, EVER] / (all_answers[0, EVER] + VOTE_SHRINKAGE)
    mixed_weights = np.zeros(weights.shape[1], np.float32)
    for variant in range(VARIANT_COUNT):
        decay = np.exp2(-staleness / HALF_LIVES[variant] / 4)
        scale = f32(max(shrinkage, 0.25) * MIXTURE_WEIGHTS[variant] * decay / (totals[variant] + 1e-30))
        scale = scale if totals[variant] > 0 else f32(0)
        vote_weights[variant] = scale
        first, end = starts[KINDS[variant]], starts[KINDS[variant] + 1]
        if first < end:
            for neighbour in range(u64(neighbours[first]), u64(neighbours[end - 1] + 1)):
                mixed_weights[neighbour] += scale * weights[variant, neighbour]
    for vote in range(len(slots)):
        scores[slots[vote]] += mixed_weights[neighbours[vote]]

    for slot in tombstones:
        scores[slot] = 0
    if asker != ABSENT:
        scores[asker] = 0
    total = f32(1e-30)
    for slot in range(len(scores)):
        total += scores[slot]
    for slot in range(len(scores)):
        scores[slot] = scores[slot] * (f32(1) / total) + evidence_scores[slot]
    for column in range(EVER + 1):
        activity_weights[column] /= total
    for variant in range(VARIANT_COUNT):
        vote_weights[variant] /= total
    return scores, activity_weights, vote_weights


def _pool(index: Index, votes: Votes) -> Array:
    if index.slots <= MAX_POOL:
        return _EVERYBODY
    return np.concatenate([index.events["slot"][-LATEST_EVENTS:], votes.slots.astype(np.int32)])


@fastmath_kernel
def _weighted_shares(authors: Array, sums: Array, documents: Array, weights: Array, pool: Array) -> Array:
    """Return each slot's weighted shares of the expert-search scores and of the documents.

    `authors` and `sums` are those of `Expertise`. `documents` is that of `Activity`, and has these `weights`
    by column. It is read for the slots in `pool`, or for all if that is empty.
    """
    scores = np.zeros(len(documents), np.float32)
    if weights[EVER]:
        for place in range(len(pool) or len(documents)):
            slot = pool[place] if len(pool) else place
            if 0 <= slot < len(documents):
                scores[slot] = activity_score(documents, slot, weights)
    for column, weight in ((SCORE, EXPERT_WEIGHT), (DOCUMENT_SCORE, DOCUMENT_MATCH_WEIGHT)):
        total = 1e-20
        for row in range(len(sums)):
            total += sums[row, column]
        for place in range(len(authors)):
            scores[authors[place]] += sums[place + 1, column] * (weight / total)
    return scores


def _evidence_scores(query: Query, staleness: float, pool: Array) -> Array:
    """Return each slot's weighted shares of the expert-search scores, the documents and the comments."""
    index, found, activity = query.index, query.expertise, query.index.activity
    weights = _NO_WEIGHTS
    if activity.all_documents.item(0, EVER):
        weights = DOCUMENT_WEIGHTS * np.exp2(-staleness / 4 / ANSWER_HALF_LIVES)
        weights /= activity.all_documents[0] + 1e-300
    scores = _weighted_shares(found.authors, found.sums, activity.documents.array, weights, pool)
    if len(commenters := query.commenters):
        scores[commenters] += COMMENTER_WEIGHT / len(commenters)
    scores[index.tombstones] = 0
    if (asker := index.slot(query.asker)) != ABSENT:
        scores[asker] = 0
    return scores


def _positions(slots: Array, count: int) -> Array:
    position_of = np.full(count, -1, np.int16)
    position_of[slots] = np.arange(len(slots), dtype=np.int16)
    return position_of


def select_candidates(query: Query, now: float) -> Candidates:
    """Score everybody, and select the best `DEPTH` people and up to as many more from `query.only`.

    Args:
        query: The question.
        now: The time as of which ages are measured, which is the index's clock or a little later.
    """
    index = query.index
    answers = index.activity.answers.array
    votes = collect_votes(query, now)
    pool = _pool(index, votes)
    staleness = min(max(query.time - now, 0.0), LONGEST_STALENESS)
    evidence_scores = _evidence_scores(query, staleness, pool)
    scores, activity_weights, vote_weights = _score(
        votes,
        answers,
        index.activity.all_answers,
        staleness,
        pool,
        index.tombstones,
        index.slot(query.asker),
        evidence_scores,
    )
    slots = top(scores, min(DEPTH, index.slots), 0.0, answers)
    depth = len(slots)
    if query.only is not None:
        others = np.setdiff1d(query.only, np.r_[slots, index.tombstones])
        slots = np.concatenate([slots, others[top(scores[others], DEPTH, -1.0, NO_TIE_BREAK)]])
    position_of, persons = _positions(slots, index.slots), index.person_of.take(slots)
    return Candidates(
        slots,
        persons,
        depth,
        position_of,
        now,
        scores,
        votes,
        activity_weights,
        vote_weights,
        evidence_scores,
    )
