"""How well a run finds the true answerers, and what it asks of the people it lists."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from askwho.eval.testset import TestSet
from askwho.eval.trec.run import Run

HIT_DEPTHS = (1, 5, 10, 100, 1000)
SHORT_LIST = 10

Metrics = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Measurement:
    """A run's metrics, with the detail that intervals, tests and charts need."""

    metrics: Metrics
    per_question: dict[str, np.ndarray]  # for the metrics that are means; NaN where undefined
    hit_curve: np.ndarray  # hit@1 to hit@depth
    loads: dict[int, np.ndarray]  # list depth -> load of each of the run's people


def measure(run: Run, tests: TestSet, candidates: set[str]) -> Measurement:
    """`candidates` are the people who could be listed: those left out count in the Gini with no load."""
    position = {person: place for place, person in enumerate(run.people)}
    # One entry for each true answer. -2 matches nothing in a list, not even its padding.
    questions = np.repeat(np.arange(len(tests)), [len(true) for true in tests.answerers])
    people = np.array([position.get(person, -2) for true in tests.answerers for person in true])
    scores = np.array([score for true in tests.answerers for score in true.values()], dtype=float)
    ranks = _ranks(run.lists, questions, people)

    def best(values: np.ndarray) -> np.ndarray:
        """Each question's highest value, or 0 if that is higher."""
        highest = np.zeros(len(tests))
        np.fmax.at(highest, questions, values)
        return highest

    first_ranks = np.full(len(tests), np.inf)
    np.minimum.at(first_ranks, questions, ranks)
    per_question = {"mrr": 1 / first_ranks}
    for k in sorted({k for k in (*HIT_DEPTHS, run.depth) if k <= run.depth}):
        per_question[f"hit@{k}"] = (first_ranks <= k).astype(float)
    depths = sorted({min(SHORT_LIST, run.depth), run.depth})
    best_scores = best(scores)
    best_scores[best_scores == 0] = np.nan
    for depth in depths:
        per_question[f"loss_of_anarchy@{depth}"] = 1 - best(np.where(ranks <= depth, scores, 0)) / best_scores
    metrics = {name: _mean(values) for name, values in per_question.items()}

    answered = Counter(person for true in tests.answerers for person in true)
    loads = {depth: _loads(run, depth) for depth in depths}
    for depth, load in loads.items():
        listed = {run.people[place]: load[place] for place in np.flatnonzero(load)}
        for name, value in _load_metrics(listed, answered, len(candidates | listed.keys())).items():
            metrics[f"{name}@{depth}"] = value
    hit_curve = np.searchsorted(np.sort(first_ranks), np.arange(1, run.depth + 1), side="right") / len(tests)
    return Measurement(metrics, per_question, hit_curve, loads)


def log_histogram(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and counts per unit width of the occupied bins, which double in width, of positive values."""
    # Rounding keeps a sum such as 1/2 + 1/3 + 1/6 in the bin that begins at 1.
    powers, counts = np.unique(np.floor(np.log2(values[values > 0]).round(9)), return_counts=True)
    return 2 ** (powers + 0.5), counts / 2**powers


def log_log_slope(values: np.ndarray) -> float | None:
    centres, density = log_histogram(values)
    return float(np.polyfit(np.log(centres), np.log(density), 1)[0]) if len(centres) >= 3 else None


def gini(values: np.ndarray) -> float | None:
    """0 when all values are equal; towards 1 when one of many holds everything."""
    count, total = len(values), values.sum()
    return float(np.sort(values) @ np.arange(1 - count, count, 2) / (count * total)) if total else None


def _ranks(lists: np.ndarray, questions: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Where each person stands in the paired question's list, from 1; infinite where unlisted."""
    ranks = np.full(len(people), np.inf)
    for start in range(0, len(people), 4096):
        block = slice(start, start + 4096)
        found = lists[questions[block]] == people[block, None]
        ranks[block] = np.where(found.any(axis=1), found.argmax(axis=1) + 1, np.inf)
    return ranks


def _loads(run: Run, depth: int) -> np.ndarray:
    loads = np.zeros(len(run.people) + 1)  # padding adds to the spare last entry
    for rank in range(1, depth + 1):
        np.add.at(loads, run.lists[:, rank - 1], 1 / rank)
    return loads[:-1]


def _load_metrics(listed: dict[str, float], answered: Counter[str], population: int) -> Metrics:
    loads = np.array([*listed.values()], dtype=float)
    total = float(loads.sum())
    to_others = sum(load for person, load in listed.items() if person not in answered)
    return {
        "load_slope": log_log_slope(loads),
        "load_gini": gini(np.pad(loads, (0, population - len(loads)))),
        "busiest_share": float(loads.max() / total) if total else None,
        "overload": _mean(np.array([listed.get(person, 0) / real - 1 for person, real in answered.items()])),
        "load_to_others": min(float(to_others / total), 1.0) if total else None,
    }


def _mean(values: np.ndarray) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None
