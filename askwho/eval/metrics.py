"""Metrics of a run: how well it finds the true answerers, and how much load it puts on people."""

from collections import Counter
from collections.abc import Iterable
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


def rank_metrics(first_ranks: np.ndarray, depths: Iterable[int]) -> dict[str, np.ndarray]:
    """Compute each question's reciprocal rank and hits.

    Args:
        first_ranks: The rank, from 1, of each question's first relevant person; infinite if none is listed.
        depths: The values of k for `hit@k`.

    Returns:
        An array with a value for each question, under `mrr` and under each `hit@k`.
    """
    return {"mrr": 1 / first_ranks} | {f"hit@{k}": (first_ranks <= k).astype(float) for k in depths}


def measure(run: Run, tests: TestSet, candidates: set[str]) -> Measurement:
    """Compute all the metrics of a run. They are defined in docs/evaluation.md.

    Args:
        run: A ranked list for each test question.
        tests: The test questions and their true answerers.
        candidates: Everybody who could be listed. Those who never are count in `load_gini` with no load.

    Returns:
        The metrics, with their values for each question and each person's load.
    """
    position = {person: place for place, person in enumerate(run.people)}
    # These arrays have an element for each true answer. -2 matches nothing in a list, not even its padding.
    questions = np.repeat(np.arange(len(tests)), [len(true) for true in tests.answerers])
    people = np.array([position.get(person, -2) for true in tests.answerers for person in true])
    scores = np.array([score for true in tests.answerers for score in true.values()], dtype=float)
    ranks = _ranks(run.lists, questions, people)

    def best(values: np.ndarray) -> np.ndarray:
        """Return each question's highest value, or 0 if it has no positive one."""
        highest = np.zeros(len(tests))
        np.fmax.at(highest, questions, values)
        return highest

    first_ranks = np.full(len(tests), np.inf)
    np.minimum.at(first_ranks, questions, ranks)
    per_question = rank_metrics(first_ranks, [*(k for k in HIT_DEPTHS if k < run.depth), run.depth])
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
    """Bin the positive values by powers of two, and return each occupied bin's centre and density."""
    # Rounding keeps a sum such as 1/2 + 1/3 + 1/6 in the bin that begins at 1.
    powers, counts = np.unique(np.floor(np.log2(values[values > 0]).round(9)), return_counts=True)
    return 2 ** (powers + 0.5), counts / 2**powers


def log_log_slope(values: np.ndarray) -> float | None:
    """Fit a power law to `log_histogram` and return its exponent, or None with under three bins."""
    centres, density = log_histogram(values)
    return float(np.polyfit(np.log(centres), np.log(density), 1)[0]) if len(centres) >= 3 else None


def gini(values: np.ndarray) -> float | None:
    """Return the Gini coefficient: 0 for equal values, near 1 if one holds all, None if all are 0."""
    count, total = len(values), values.sum()
    return float(np.sort(values) @ np.arange(1 - count, count, 2) / (count * total)) if total else None


def _ranks(lists: np.ndarray, questions: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return each person's rank, from 1, in the paired question's list; infinite if unlisted."""
    ranks = np.full(len(people), np.inf)
    for start in range(0, len(people), 4096):
        block = slice(start, start + 4096)
        found = lists[questions[block]] == people[block, None]
        ranks[block] = np.where(found.any(axis=1), found.argmax(axis=1) + 1, np.inf)
    return ranks


def _loads(run: Run, depth: int) -> np.ndarray:
    """Return each of the run's people's sum of 1 / rank over the lists, cut to this depth."""
    loads = np.zeros(len(run.people) + 1)  # The padding, -1, adds to the extra last element.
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
