"""Confidence intervals and paired tests for the metrics that are means over questions."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy import stats

CONFIDENCE = 0.95
LEVEL = 0.05
TESTS = (
    "two-sided and paired by question: McNemar's exact test for hit rates, Student's t for the rest; "
    "Holm's correction across the methods, metric by metric"
)
SUMMARY_SCHEMA = pl.Schema(
    {"method": pl.String, "metric": pl.String, "questions": pl.Int64}
    | dict.fromkeys(("mean", "low", "high", "p"), pl.Float64)
)

# Each question's value, by method and metric. The first method is the reference.
PerQuestion = Mapping[str, Mapping[str, np.ndarray]]


def interval(metric: str, values: np.ndarray) -> tuple[float, float] | None:
    """Compute the confidence interval of a metric's mean: Wilson's for a hit rate, Student's for the rest.

    Args:
        metric: The metric's name, such as `mrr` or `hit@10`.
        values: Its value for each question, from 0 to 1, or NaN where it is undefined.

    Returns:
        The lower and upper bound, clipped to [0, 1], or None if fewer than two values are defined.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return None
    if metric.startswith("hit@"):
        low, high = stats.binomtest(int(values.sum()), len(values)).proportion_ci(CONFIDENCE, "wilson")
    elif _is_constant(values):
        low = high = values.mean()
    else:
        low, high = stats.ttest_1samp(values, 0).confidence_interval(CONFIDENCE)
    return max(float(low), 0.0), min(float(high), 1.0)


def paired_p_value(metric: str, values: np.ndarray, reference: np.ndarray) -> float | None:
    """Test two methods for a difference: McNemar's exact test for a hit rate, a paired t-test for the rest.

    Args:
        metric: The metric's name.
        values: One method's value for each question, or NaN where it is undefined.
        reference: The other method's values for the same questions.

    Returns:
        The two-sided p-value, or None if fewer than two questions have both values.
    """
    differences = values - reference
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return None
    if not differences.any():
        return 1.0
    # McNemar's exact test is the sign test on hits. The sign test also serves where t is undefined.
    if metric.startswith("hit@") or _is_constant(differences):
        return float(stats.binomtest(int((differences > 0).sum()), int((differences != 0).sum())).pvalue)
    return float(stats.ttest_1samp(differences, 0).pvalue)


def _is_constant(values: np.ndarray) -> bool:
    return bool(values.std(ddof=1) < 1e-12)


def holm(p_values: Mapping[str, float | None]) -> dict[str, float | None]:
    """Apply the Holm-Bonferroni correction to p-values, given by name. A None is kept and not counted."""
    ordered = sorted((p, name) for name, p in p_values.items() if p is not None)
    corrected: dict[str, float | None] = dict.fromkeys(p_values)
    highest = 0.0
    for place, (p, name) in enumerate(ordered):
        corrected[name] = highest = min(max(highest, p * (len(ordered) - place)), 1.0)
    return corrected


def p_values(per_question: PerQuestion) -> dict[str, dict[str, float | None]]:
    """Test each method against the first, and return the Holm-corrected p-values by method and metric."""
    first, *others = per_question
    corrected: dict[str, dict[str, float | None]] = {method: {} for method in others}
    for metric, reference in per_question[first].items():
        raw = {method: paired_p_value(metric, per_question[method][metric], reference) for method in others}
        for method, p in holm(raw).items():
            corrected[method][metric] = p
    return corrected


def summarise(per_question: PerQuestion) -> pl.DataFrame:
    """Return a row for each method and metric, with its mean, confidence interval and corrected p-value.

    The columns are those of `SUMMARY_SCHEMA`. Every metric must be defined for every question, and there
    must be at least one question. The first method's p-value is null.
    """
    tested = p_values(per_question)
    rows = [
        (
            method,
            metric,
            len(values),
            float(values.mean()),
            *(interval(metric, values) or (None, None)),
            tested.get(method, {}).get(metric),
        )
        for method, metrics in per_question.items()
        for metric, values in metrics.items()
    ]
    return pl.DataFrame(rows, SUMMARY_SCHEMA, orient="row")
