"""Reasons by feature ablation: a fact is given only if the person would score lower without its features."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.ltr.features.habits import COMING_HOURS
from askwho.retrieval.ltr.features.schema import WIDTH, feature_columns, group_columns
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.ltr.reranker import Reranker
from askwho.retrieval.query import Query

# Each kind of reason, and the groups of features that it stands for.
REASONS = {
    "subject": ("neighbours", "profiles", "writing"),
    "activity": ("activity",),
    "timing": ("timing",),
    "asker": ("asker",),
}
# A reason is given only if its features raise the score, which is in log odds, by more than this.
MIN_GAIN = 0.15
_MIN_HOUR_LIFT = 1.2
_MASKS = np.array([np.isin(np.arange(WIDTH), group_columns(*groups)) for groups in REASONS.values()])
_COMING_HOURS = feature_columns("hour_lifts")[COMING_HOURS]


class Reranked(NamedTuple):
    """One query's candidates, with their features, the reranker that was used and its scores."""

    candidates: Candidates
    features: Array  # float32 (candidates, WIDTH)
    reranker: Reranker
    scores: Array  # float32 (candidates,)


def gains(reranked: Reranked, positions: Array) -> Array:
    """Measure how far a score falls when a reason's features are replaced by the candidates' medians.

    Returns:
        A matrix with a row for each of `positions` among the candidates, and a column for each of `REASONS`.
    """
    candidates, features, reranker, scores = reranked
    by_column = features[: candidates.depth].T.copy()
    by_column.sort()
    medians = by_column[:, (candidates.depth - 1) // 2]
    ablated = np.where(_MASKS, medians, features.take(positions, axis=0)[:, None]).reshape(-1, WIDTH)
    return scores[positions, None] - reranker.scores(ablated).reshape(len(positions), len(REASONS))


def explain(query: Query, reranked: Reranked, slots: Array) -> list[list[str]]:
    """Return the reasons for each of `slots`, strongest first.

    A person who has no reason, or who was not a candidate, is described by their activity.
    """
    evidence = Evidence(query, slots)
    reasons: list[list[str]] = [[] for _ in range(len(slots))]
    if reranked.candidates.depth:
        positions = reranked.candidates.position_of.take(slots)
        ranks = (positions >= 0).nonzero()[0]
        positions = positions[ranks]
        lifts = reranked.features.take(_COMING_HOURS, axis=1).take(positions, axis=0).tolist()
        all_gains = gains(reranked, positions).tolist()
        for rank, own_lifts, own_gains in zip(ranks.tolist(), lifts, all_gains, strict=True):
            for gain, reason in sorted(zip(own_gains, REASONS, strict=True), reverse=True):
                if gain > MIN_GAIN and (fact := _fact(reason, evidence, rank, max(own_lifts))):
                    reasons[rank].append(fact)
    return [facts or [evidence.activity(rank)] for rank, facts in enumerate(reasons)]


def _fact(reason: str, evidence: Evidence, rank: int, hour_lift: float) -> str | None:
    if reason == "subject":
        return evidence.matches(rank)
    if reason == "asker":
        return evidence.link(rank)
    if reason == "timing":
        return "often answers at this time of day" if hour_lift > _MIN_HOUR_LIFT else None
    return evidence.activity(rank)
