"""Why a model ranks a case high, in words."""

import re

import numpy as np

from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Table
from askwho.community.models.ensemble import Blend
from askwho.community.tasks.base import Task

REASONS_GIVEN = 3
# In log odds.
WORTH_NAMING = 0.05
_YES_OR_NO = re.compile(r"\b(is|has|was|starts|ends)\b")


def _shown(name: str, value: float) -> str:
    if np.isnan(value):
        return "none"
    if value in (0, 1) and _YES_OR_NO.search(name):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 3) + 0:.2g}"


def reasons_for(task: Task, blend: Blend | None, table: Table, words: Words | None) -> list[list[str]]:
    if blend is None:
        name = task.rule_of_thumb[0]
        return [[f"{name}: {_shown(name, value)}"] for value in table.columns([name]).values[:, 0].tolist()]
    inputs = blend.inputs(table, words)
    parts = np.where(inputs == blend.usual, 0, blend.contributions(inputs))
    telling = blend.wording.telling(words) if blend.wording and words else [[]] * len(inputs)

    def reason(row: int, column: int) -> str | None:
        if column == len(blend.names):
            return f"like earlier such posts in: {', '.join(telling[row])}" if telling[row] else None
        name = blend.names[column]
        value, usual = _shown(name, inputs[row, column]), _shown(name, blend.usual[column])
        return None if value == usual else f"{name}: {value} (usually {usual})"

    reasons = []
    for row, order in enumerate(np.argsort(-parts, axis=1)[:, : 2 * REASONS_GIVEN].tolist()):
        named = (reason(row, column) for column in order if parts[row, column] > WORTH_NAMING)
        reasons.append(list(filter(None, named))[:REASONS_GIVEN] or ["nothing stands out"])
    return reasons
