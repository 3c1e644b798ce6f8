"""The reasons for a prediction: the features with the largest Shapley values, in words."""

import re

import numpy as np

from askwho.community.data.hashed_text import HashedTexts
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.models.ensemble import Ensemble
from askwho.community.tasks.base import Task

REASONS_GIVEN = 3
# A feature is named as a reason only if it adds this much to the log odds.
MIN_CONTRIBUTION = 0.05
_YES_OR_NO = re.compile(r"\b(is|has|was|starts|ends)\b")


def _shown(name: str, value: float) -> str:
    if np.isnan(value):
        return "none"
    if value in (0, 1) and _YES_OR_NO.search(name):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 3) + 0:.2g}"


def reasons_for(
    task: Task, ensemble: Ensemble | None, matrix: FeatureMatrix, words: HashedTexts | None
) -> list[list[str]]:
    """Return the reasons for each row of the matrix. Without a model, the fallback feature is the reason."""
    if ensemble is None:
        name = task.fallback_feature[0]
        return [[f"{name}: {_shown(name, value)}"] for value in matrix.columns([name]).values[:, 0].tolist()]
    inputs = ensemble.inputs(matrix, words)
    parts = np.where(inputs == ensemble.medians, 0, ensemble.contributions(inputs))
    top_terms = ensemble.text_model.top_terms(words) if ensemble.text_model and words else [[]] * len(inputs)

    def reason(row: int, column: int) -> str | None:
        if column == len(ensemble.names):
            return f"like earlier such posts in: {', '.join(top_terms[row])}" if top_terms[row] else None
        name = ensemble.names[column]
        value, medians = _shown(name, inputs[row, column]), _shown(name, ensemble.medians[column])
        return None if value == medians else f"{name}: {value} (usually {medians})"

    reasons = []
    for row, order in enumerate(np.argsort(-parts, axis=1)[:, : 2 * REASONS_GIVEN].tolist()):
        named = (reason(row, column) for column in order if parts[row, column] > MIN_CONTRIBUTION)
        reasons.append(list(filter(None, named))[:REASONS_GIVEN] or ["nothing stands out"])
    return reasons
