"""Ranking and classification metrics for binary labels, from scikit-learn, with bootstrap intervals."""

from typing import Any

import numpy as np
from sklearn import metrics

from askwho._util.arrays import Array

MIN_POSITIVES = 20
RESAMPLES = 400
_ROC_POINTS = 101


def _dense_ranks(scores: Array) -> Array:
    """Replace each score by its rank among the distinct scores, from 0. A missing score is the lowest."""
    return np.unique(np.nan_to_num(scores, nan=-np.inf), return_inverse=True)[1]


def auc(labels: Array, scores: Array) -> float:
    """Return the area under the ROC curve."""
    return float(metrics.roc_auc_score(labels, _dense_ranks(scores)))


def is_measurable(labels: Array) -> bool:
    """Return whether there are enough positives, and at least one negative, to report a figure."""
    return bool(MIN_POSITIVES <= labels.sum() < len(labels))


def _bootstrap_intervals(labels: Array, ranks: Array) -> list[list[float]]:
    """Return the 95% intervals of AUC and average precision, by a bootstrap stratified by class.

    A resample is the number of positives and negatives at each rank, highest first. Both metrics are sums
    over those counts, which is far faster than calling scikit-learn for each resample.
    """
    random = np.random.default_rng(0)
    counts = np.bincount(ranks, labels)[::-1], np.bincount(ranks, 1 - labels)[::-1]
    resampled = []
    for _ in range(RESAMPLES):
        positives, negatives = (random.multinomial(int(side.sum()), side / side.sum()) for side in counts)
        true_positives = np.cumsum(positives)
        precision = true_positives / np.maximum(np.cumsum(positives + negatives), 1)
        recall_with_ties_halved = (true_positives - positives / 2) / positives.sum()
        resampled.append(
            [np.average(recall_with_ties_halved, weights=negatives), np.average(precision, weights=positives)]
        )
    return list(np.quantile(resampled, [0.025, 0.975], axis=0).T.tolist())


def ranking(labels: Array, scores: Array) -> dict[str, Any]:
    """Return AUC and average precision with their 95% intervals, or None for each with too few positives."""
    names = "auc", "average_precision", "auc_interval", "average_precision_interval"
    if not is_measurable(labels):
        return dict.fromkeys(names)
    ranks = _dense_ranks(scores)
    average_precision = float(metrics.average_precision_score(labels, ranks))
    values = [auc(labels, ranks), average_precision, *_bootstrap_intervals(labels, ranks)]
    return dict(zip(names, values, strict=True))


def roc(labels: Array, scores: Array) -> list[float]:
    """Return the true positive rate at each whole percent of false positive rate, from 0 to 100."""
    false_rates, true_rates, _ = metrics.roc_curve(labels, _dense_ranks(scores), drop_intermediate=False)
    return list(np.interp(np.linspace(0, 1, _ROC_POINTS), false_rates, true_rates).tolist())


def classification(labels: Array, scores: Array) -> dict[str, Any]:
    """Return accuracy, precision, recall, F1 and the confusion matrix at a threshold of 0.5.

    The confusion matrix has a row for each true label and a column for each predicted one, negative first.
    """
    predicted = (scores >= 0.5).astype(int)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predicted, average="binary", zero_division=0
    )
    return {
        "accuracy": float(metrics.accuracy_score(labels, predicted)),
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
        "confusion": metrics.confusion_matrix(labels, predicted, labels=[0, 1]).tolist(),
    }
