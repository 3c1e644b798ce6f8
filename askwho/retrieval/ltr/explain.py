"""Reasons that follow the ranker: a fact is given only if the person would score lower without it."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i32, kernel
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.ltr.features.schema import FEATURES, WIDTH, columns_of
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.ltr.reranker import Ranker
from askwho.retrieval.query import Query

GROUNDS = {
    "subject": columns_of("precedents", "profiles", "writing"),
    "activity": columns_of("activity"),
    "rhythm": columns_of("rhythm"),
    "asker": columns_of("asker"),
}
# A ground must raise the score, a logarithm of odds, by this much to be named.
WORTH_NAMING = 0.15
_GROUND_OF_COLUMN = np.full(WIDTH, -1, np.int32)
for _number, _columns in enumerate(GROUNDS.values()):
    _GROUND_OF_COLUMN[_columns] = _number
_GROUND_COUNT = len(GROUNDS)
_COMING_HOURS = FEATURES.fields["hour_lifts"][1] // 4 + 2  # type: ignore[index]


@kernel
def _variants(features: Array, places: Array, middling: Array) -> Array:
    """For each person: their features without each ground in turn."""
    variants = np.empty((len(places) * _GROUND_COUNT, WIDTH), np.float32)
    for row in range(len(variants)):
        place, ground = places[row // _GROUND_COUNT], i32(row % _GROUND_COUNT)
        for column in range(WIDTH):
            own, usual = features[place, column], middling[column]
            variants[row, column] = usual if _GROUND_OF_COLUMN[column] == ground else own
    return variants


def gains(candidates: Candidates, scores: Array, ranker: Ranker, places: Array) -> Array:
    """By person and ground: how far their score falls with a middling candidate's features in its place."""
    by_column = candidates.features[: candidates.usual].T.copy()
    by_column.sort()
    variants = _variants(candidates.features, places, by_column[:, (candidates.usual - 1) // 2].copy())
    return scores[places, None] - ranker.scores(variants).reshape(len(places), len(GROUNDS))


def explain(
    query: Query, candidates: Candidates, scores: Array, ranker: Ranker, slots: Array
) -> list[list[str]]:
    """The strongest ground first. Whoever has none, or was not a candidate, gets their activity."""
    evidence, places = Evidence(query, slots), candidates.place_of.take(slots)
    reasons: list[list[str]] = [[] for _ in range(len(slots))]
    if candidates.usual:
        ranked = (places >= 0).nonzero()[0]
        places = places[ranked]
        lifts = candidates.features[places, _COMING_HOURS : _COMING_HOURS + 2].tolist()
        by_ground = gains(candidates, scores, ranker, places).tolist()
        for listed, lift, own_gains in zip(ranked.tolist(), lifts, by_ground, strict=True):
            for gain, ground in sorted(zip(own_gains, GROUNDS, strict=True), reverse=True):
                if gain > WORTH_NAMING and (fact := _fact(ground, evidence, listed, max(lift))):
                    reasons[listed].append(fact)
    return [facts or [evidence.activity(listed)] for listed, facts in enumerate(reasons)]


def _fact(ground: str, evidence: Evidence, listed: int, hour_lift: float) -> str | None:
    if ground == "subject":
        return evidence.matches(listed)
    if ground == "asker":
        return evidence.link(listed)
    if ground == "rhythm":
        return "often answers at this time of day" if hour_lift > 1.2 else None
    return evidence.activity(listed)
