"""Features of how much and how lately a candidate has posted, from the index's decayed counts."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.index.views.activity import (
    ANSWER_HALF_LIVES,
    EVER,
    LAST_DAYS,
    LAST_HALF_YEAR,
    LAST_MONTH,
    PRESENCE_HALF_LIVES,
    REPUTATION,
    ActivityArrays,
)
from askwho.retrieval.ltr.features.base import NEVER, Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates, activity_score
from askwho.retrieval.query import Query


@extractor(
    Feature("activity_prior", "activity", "The part of the first-stage score that comes from activity."),
    Feature("answer_shares", "activity", "Their share of answers at each half-life.", len(ANSWER_HALF_LIVES)),
    Feature("answer_counts", "activity", "Their answers with a half-life of 30 days, and in all.", 2),
    Feature("trends", "activity", "Ratios of answer shares: 3 days to 30 days, and 10 days to 180 days.", 2),
    Feature("presence", "activity", "Their posts, comments and questions at several half-lives.", REPUTATION),
    Feature("since", "activity", "Seconds since their first and last post, and first and last answer.", 4),
)
def activity(out: Array, query: Query, candidates: Candidates) -> None:
    view, now = query.index.activity, candidates.now
    _read_counts(
        out,
        view.arrays,
        # A deletion can move the epoch past the last post.
        max(now - view.epoch, 0.0),
        now,
        candidates.slots,
        candidates.persons,
        candidates.activity_weights,
    )


@kernel
def _read_counts(
    out: Array,
    view: ActivityArrays,
    since_epoch: float,
    now: float,
    slots: Array,
    persons: Array,
    activity_weights: Array,
) -> None:
    """Decay the counts by `since_epoch` seconds. The last three arrays are those of `Candidates`."""
    answers, all_answers, presence, times = view.answers, view.all_answers, view.presence, view.times
    answer_decay, presence_decay = np.empty(len(ANSWER_HALF_LIVES)), np.empty(REPUTATION)
    for column in range(len(answer_decay)):
        answer_decay[column] = np.exp2(-since_epoch / ANSWER_HALF_LIVES[column])
    for column in range(REPUTATION):
        presence_decay[column] = np.exp2(-since_epoch / PRESENCE_HALF_LIVES[column])
    for candidate in range(len(out)):
        row, slot, person = out[candidate], slots[candidate], persons[candidate]
        row["activity_prior"] = activity_score(answers, slot, activity_weights)
        shares = row["answer_shares"]
        for column, decay in enumerate(answer_decay):
            shares[column] = answers[slot, column] * decay / (all_answers[0, column] * decay + 0.3)
        row["answer_counts"][0] = answers[slot, LAST_MONTH] * answer_decay[LAST_MONTH]
        row["answer_counts"][1] = answers[slot, EVER]
        row["trends"][0] = (shares[LAST_DAYS] + 0.002) / (shares[LAST_MONTH] + 0.002)
        row["trends"][1] = (shares[LAST_DAYS + 1] + 0.001) / (shares[LAST_HALF_YEAR] + 0.001)
        for column in range(REPUTATION):
            row["presence"][column] = presence[person, column] * presence_decay[column]
        for column in range(times.shape[1]):
            row["since"][column] = now - times[person, column] if times[person, column] else NEVER
