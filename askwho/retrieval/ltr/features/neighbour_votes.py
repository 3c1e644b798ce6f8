"""Features from the voting model: the votes that each candidate gets from similar questions."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel, u64
from askwho._util.time import DAY
from askwho.index.views.activity import EVER, LAST_HALF_YEAR, LAST_MONTH
from askwho.retrieval.ltr.features.base import Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.ltr.voting import (
    ASKER,
    KINDS,
    LATEST_WORDS,
    TAGS,
    UNDECAYED,
    VARIANT_COUNT,
    WORDS,
    Votes,
    variant_number,
)
from askwho.retrieval.query import Query

_TEXT_VARIANTS = int((KINDS != ASKER).sum())
_RECENT = variant_number(WORDS, 2, 60 * DAY)
# Each variant is paired with the share of answers that would explain its votes if the text did not matter.
LIFTS = (
    (UNDECAYED, EVER),
    (variant_number(WORDS, 2, 365 * DAY), LAST_HALF_YEAR),
    (variant_number(LATEST_WORDS, 2, 90 * DAY), LAST_MONTH),
    (variant_number(TAGS, 1, 365 * DAY), LAST_HALF_YEAR),
)
_LIFT_SMOOTHING = 0.003


@extractor(
    Feature("text_prior", "neighbours", "The part of the first-stage score that comes from words and tags."),
    Feature("votes", "neighbours", "Their share of the votes in each word or tag variant.", _TEXT_VARIANTS),
    Feature("vote_lifts", "neighbours", "Their share of the votes over their share of answers.", len(LIFTS)),
    Feature("best_vote", "neighbours", "The highest squared cosine of a neighbour that they answered."),
    Feature("best_recent_vote", "neighbours", "The same, with a half-life of 60 days."),
    Feature("vote_count", "neighbours", "How many of the most similar questions they answered."),
    Feature("asker_prior", "asker", "The part of the first-stage score that comes from the asker's threads."),
    Feature(
        "asker_votes",
        "asker",
        "Their decayed answers in the asker's threads.",
        VARIANT_COUNT - _TEXT_VARIANTS,
    ),
)
def neighbour_votes(out: Array, query: Query, candidates: Candidates) -> None:
    activity = query.index.activity
    _sum_votes(
        out,
        candidates.votes,
        candidates.vote_weights,
        candidates.slots,
        candidates.position_of,
        activity.answers.array,
        activity.all_answers,
    )


@kernel
def _sum_votes(
    out: Array,
    votes: Votes,
    vote_weights: Array,
    slots: Array,
    position_of: Array,
    answers: Array,
    all_answers: Array,
) -> None:
    """Sum the votes by candidate. The arrays are the fields of `Candidates` and `ActivityArrays` so named."""
    voted_for, neighbours, starts, weights, totals, _ = votes
    sums = np.zeros((len(out), VARIANT_COUNT), np.float32)
    # The votes of the current kind that go to a candidate: that candidate's position, and the neighbour.
    positions, sources = np.empty(len(voted_for) + 1, np.uint16), np.empty(len(voted_for) + 1, np.uint32)
    count = 0
    for variant in range(VARIANT_COUNT):
        kind = KINDS[variant]
        if variant == 0 or kind != KINDS[variant - 1]:
            count = 0
            for vote in range(u64(starts[kind]), u64(starts[kind + 1])):
                # Every vote is written, and kept only if it is for a candidate. That avoids a branch.
                position = position_of[voted_for[vote]]
                positions[u64(count)], sources[u64(count)] = np.uint16(position), neighbours[vote]
                count += position >= 0
        for vote in range(count):
            sums[positions[vote], variant] += weights[variant, sources[vote]]
        if variant == UNDECAYED:
            for vote in range(count):
                row = out[positions[vote]]
                row["best_vote"] = max(row["best_vote"], weights[UNDECAYED, sources[vote]])
                row["best_recent_vote"] = max(row["best_recent_vote"], weights[_RECENT, sources[vote]])
                row["vote_count"] += weights[UNDECAYED, sources[vote]] > 0
    for candidate in range(len(out)):
        row = out[candidate]
        for variant in range(_TEXT_VARIANTS):
            row["votes"][variant] = sums[candidate, variant] / (totals[variant] + 1e-30)
            row["text_prior"] += vote_weights[variant] * sums[candidate, variant]
        for variant in range(_TEXT_VARIANTS, VARIANT_COUNT):
            row["asker_votes"][variant - _TEXT_VARIANTS] = sums[candidate, variant]
            row["asker_prior"] += vote_weights[variant] * sums[candidate, variant]
        for lift, (variant, column) in enumerate(LIFTS):
            share = answers[slots[candidate], column] / (all_answers[0, column] + 1e-300)
            row["vote_lifts"][lift] = (row["votes"][variant] + _LIFT_SMOOTHING) / (share + _LIFT_SMOOTHING)
