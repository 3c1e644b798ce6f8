"""The measures of one ranked list against graded judgements."""

from collections.abc import Mapping, Sequence

import numpy as np

from askwho._util.arrays import Array

JUDGED_ONLY = "judged_only_"


def measure(
    people: Sequence[str], scores: Array, grades: Mapping[str, int], cutoffs: Sequence[int], min_grade: int
) -> dict[str, float | None]:
    """Measure one topic's list.

    Args:
        people: The listed people, best first.
        scores: Their scores.
        grades: The grade of each judged person.
        cutoffs: The values of k for the measures at k.
        min_grade: The lowest grade that counts as relevant. nDCG uses every grade as its gain.

    Returns:
        Each measure by name. `auc` is None unless there are both relevant and non-relevant judged people.
    """
    found = np.array([grades.get(person, -1) for person in people], np.int64)
    is_judged, ideal = found >= 0, np.sort(np.array(list(grades.values()), np.int64))[::-1]
    condensed = _ranked(found[is_judged], ideal, cutoffs, min_grade)
    score_of = dict(zip(people, scores.tolist(), strict=True))
    judged_scores = np.array([score_of.get(person, -np.inf) for person in grades])
    return {
        **_ranked(found.clip(0), ideal, cutoffs, min_grade),
        **{JUDGED_ONLY + name: value for name, value in condensed.items()},
        **_tied(judged_scores, np.array([grade >= min_grade for grade in grades.values()], bool)),
        **{f"unjudged@{k}": float((~is_judged[:k]).sum() / k) for k in cutoffs},
        "listed": float(len(people)),
    }


def _ranked(found: Array, ideal: Array, cutoffs: Sequence[int], min_grade: int) -> dict[str, float]:
    """Return trec_eval's measures, given the list's grades and all of the topic's grades, highest first."""
    ranks = np.flatnonzero(found >= min_grade) + 1
    relevant = max(int((ideal >= min_grade).sum()), 1)
    return {
        "map": float((np.arange(1, len(ranks) + 1) / ranks).sum() / relevant),
        "mrr": float(1 / ranks[0]) if len(ranks) else 0.0,
        **{f"p@{k}": float((ranks <= k).sum() / k) for k in cutoffs},
        **{f"ndcg@{k}": _dcg(found[:k]) / (_dcg(ideal[:k]) or 1) for k in cutoffs},
        "ndcg": _dcg(found) / (_dcg(ideal) or 1),
    }


def _dcg(gains: Array) -> float:
    return float((gains / np.log2(np.arange(len(gains)) + 2)).sum())


def _tied(scores: Array, is_relevant: Array) -> dict[str, float | None]:
    """Return the AUC and the average precision of the judged people, with equal scores sharing one place."""
    _, places = np.unique(-scores, return_inverse=True)
    people, relevant = np.bincount(places), np.bincount(places, is_relevant)
    others = people - relevant
    pairs = relevant.sum() * others.sum()
    others_below = others.sum() - others.cumsum() + others / 2
    return {
        "auc": float((relevant * others_below).sum() / pairs) if pairs else None,
        "tied_map": float((relevant * relevant.cumsum() / people.cumsum()).sum() / max(relevant.sum(), 1)),
    }
