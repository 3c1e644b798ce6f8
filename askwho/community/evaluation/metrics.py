"""How well scores tell positive cases from negative ones."""

from typing import Any

import numpy as np

from askwho._util.arrays import Array

MIN_POSITIVES = 20
RESAMPLES = 400
_ROC_POINTS = 101


def _by_score(labels: Array, scores: Array) -> tuple[Array, Array]:
    """The positives and negatives at each distinct score, highest first. A missing score is the lowest."""
    _, levels = np.unique(-np.nan_to_num(scores, nan=-np.inf), return_inverse=True)
    return np.bincount(levels, labels), np.bincount(levels, 1 - labels)


def _areas(positives: Array, negatives: Array) -> tuple[float, float]:
    found, listed = np.cumsum(positives), np.cumsum(positives + negatives)
    auc = (negatives * (found - positives / 2)).sum() / (found[-1] * negatives.sum())
    return float(auc), float((positives * found / np.maximum(listed, 1)).sum() / found[-1])


def auc(labels: Array, scores: Array) -> float:
    return _areas(*_by_score(labels, scores))[0]


def is_measurable(labels: Array) -> bool:
    return bool(MIN_POSITIVES <= labels.sum() < len(labels))


def ranking(labels: Array, scores: Array) -> dict[str, Any]:
    """AUC and average precision, with 95% bootstrap intervals; None with too few positives."""
    names = "auc", "average_precision", "auc_interval", "average_precision_interval"
    if not is_measurable(labels):
        return dict.fromkeys(names)
    counts, random = _by_score(labels, scores), np.random.default_rng(0)
    resampled = [
        _areas(*(random.multinomial(int(side.sum()), side / side.sum()) for side in counts))
        for _ in range(RESAMPLES)
    ]
    intervals = np.quantile(resampled, [0.025, 0.975], axis=0).T.tolist()
    return dict(zip(names, [*_areas(*counts), *intervals], strict=True))


def roc(labels: Array, scores: Array) -> list[float]:
    """The share of positives found at each whole percent of negatives let through."""
    found, let_through = (np.r_[0, np.cumsum(side) / side.sum()] for side in _by_score(labels, scores))
    return list(np.interp(np.linspace(0, 1, _ROC_POINTS), let_through, found).tolist())


def decisions(labels: Array, scores: Array) -> dict[str, Any]:
    """For a threshold of a half. The confusion matrix has a row for each true label, negative first."""
    confusion = np.bincount(2 * labels + (scores >= 0.5), minlength=4)
    rejected, false_alarms, missed, found = confusion.tolist()
    return {
        "accuracy": (rejected + found) / len(labels),
        "precision": found / max(found + false_alarms, 1),
        "recall": found / max(found + missed, 1),
        "f1": 2 * found / max(2 * found + false_alarms + missed, 1),
        "confusion": confusion.reshape(2, 2).tolist(),
    }
