"""The reasons for a prediction: the features with the largest Shapley values, as plain sentences."""

from collections.abc import Sequence

import numpy as np

from askwho._util.time import DAY, HOUR, MINUTE
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.features.readability import CHARACTERS_READ, has_code, plain
from askwho.community.models.ensemble import Ensemble
from askwho.community.phrases import TEXT, Relative, YesNo, phrase_of
from askwho.community.tasks.base import Task

REASONS_GIVEN = 3
# A feature is named as a reason only if it adds this much to the log odds.
MIN_CONTRIBUTION = 0.05
NO_REASON = "No single thing stands out."
_UNITS = ("year", 365 * DAY), ("month", 30 * DAY), ("day", DAY), ("hour", HOUR), ("minute", MINUTE)


def _duration(seconds: float) -> str:
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), _UNITS[-1])
    count = round(seconds / length)
    return "under a minute" if seconds < MINUTE else f"{count} {unit}{'s' * (count != 1)}"


def _shown(template: str, value: float) -> str:
    """Format a value as the template's placeholder asks."""
    if "{days}" in template or "{hours}" in template:
        return _duration(value * (DAY if "{days}" in template else HOUR))
    if "{share}" in template:
        return f"{value:.0%}"
    return f"{round(value):,}" if "{n}" in template or abs(value) >= 10 else f"{round(value, 1) + 0:g}"


def sentence(
    task: str, feature: str, values: dict[str, float], medians: dict[str, float], text: str | None = None
) -> str | None:
    """State one feature of a post or person, or return None if it is unknown or no different from usual.

    Args:
        task: The task's name.
        feature: The feature's name.
        values: The value of every feature for this post or person.
        medians: The features' medians in training, or nothing if there is no model.
        text: The text that the features of a post were measured on.
    """
    if (found := phrase_of(task, feature)) is None:
        return None
    feature, phrase, who = found
    is_about_text = phrase is TEXT.get(feature)
    if is_about_text and text is not None and len(text) <= CHARACTERS_READ and not plain(text):
        return "The post is only code, with no explanation." if has_code(text) else "The post has no words."
    value, median = values.get(feature, np.nan), medians.get(feature, np.nan)
    if np.isnan(value) or value == median:
        return None
    if isinstance(phrase, YesNo):
        said = phrase.yes if value else phrase.no
    elif isinstance(phrase, Relative):
        if np.isnan(median):
            return None
        said = phrase.above if value > median else phrase.below
    else:
        shown, usual = _shown(phrase, value), None if np.isnan(median) else _shown(phrase, median)
        if shown == usual:
            return None
        if value == 0 and feature.endswith("days since first post"):
            return f"{who} had not posted before."
        amounts = dict.fromkeys(("x", "share", "days", "hours"), shown)
        said = phrase.format(who=who, n="no" if shown == "0" else shown, s="s" * (shown != "1"), **amounts)
        said += f" (usually {usual})" if usual else ""
    if is_about_text and len(text or "") > CHARACTERS_READ:
        said = f"Going by its first {CHARACTERS_READ:,} characters, {said[0].lower()}{said[1:]}"
    return f"{said.replace('{who}', who)}."


def reasons_for(
    task: Task,
    ensemble: Ensemble | None,
    matrix: FeatureMatrix,
    words: HashedTexts | None,
    texts: Sequence[str] | None,
) -> list[list[str]]:
    """Return the reasons for each row of the matrix. Without a model, the fallback feature is the reason.

    `words` and `texts` are those of the rows' posts, or None for a task about people.
    """
    rows = [dict(zip(matrix.names, row, strict=True)) for row in matrix.values.tolist()]
    medians = dict(zip(ensemble.names, ensemble.medians.tolist(), strict=False)) if ensemble else {}

    def stated(row: int, feature: str) -> str | None:
        return sentence(task.name, feature, rows[row], medians, texts[row] if texts else None)

    if ensemble is None:
        return [[stated(row, task.fallback_feature[0]) or NO_REASON] for row in range(len(rows))]
    inputs = ensemble.inputs(matrix, words)
    parts = np.where(inputs == ensemble.medians, 0, ensemble.contributions(inputs))
    top_terms = ensemble.text_model.top_terms(words) if ensemble.text_model and words else [[]] * len(inputs)

    def reason(row: int, column: int) -> str | None:
        if column < len(ensemble.names):
            return stated(row, ensemble.names[column])
        shared = ", ".join(top_terms[row])
        return f"It has these in common with earlier posts of this kind: {shared}." if shared else None

    reasons = []
    for row, order in enumerate(np.argsort(-parts, axis=1)[:, : 3 * REASONS_GIVEN].tolist()):
        named = (reason(row, column) for column in order if parts[row, column] > MIN_CONTRIBUTION)
        reasons.append(list(dict.fromkeys(filter(None, named)))[:REASONS_GIVEN] or [NO_REASON])
    return reasons
