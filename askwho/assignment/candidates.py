"""The people whom one question could be sent to."""

from collections.abc import Collection
from datetime import UTC, date, datetime
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.assignment.limits import Limits
from askwho.index.views.activity import EVER, FIRST_ANSWER
from askwho.retrieval.base import Method, rank, slots_of
from askwho.retrieval.query import Query

CONSIDERED = 40
CONSIDERED_FOR_NEWCOMERS = 200
NEWCOMER_DAYS = 90
NEWCOMER_ANSWERS = 10
# The last moment of the calendar, as a float, is rounded up to the year 10000.
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class CandidateList(NamedTuple):
    """Best first. `values` are chances, or stand for ranks where the method knows no chances."""

    people: list[str]
    slots: Array
    scores: Array
    values: Array
    is_newcomer: Array
    are_chances: bool


def day_at(time: float) -> date:
    return datetime.fromtimestamp(min(time, _LAST_DAY), UTC).date()


def candidate_list(
    query: Query, method: Method, limits: Limits, day: date, without: Collection[str] = (), spare: int = 0
) -> CandidateList:
    """`spare` more are listed for those who may turn out to be full."""
    index, history = query.index, query.index.history
    barred = [*limits.unavailable(day, query.tags() if limits.people else ()), *without]
    depth = limits.per_question + spare + (CONSIDERED_FOR_NEWCOMERS if limits.newcomers else CONSIDERED)
    slots, scores = rank(method, query, depth, slots_of(index, barred) if barred else None)
    chances = method.chances(scores)
    first_answers = index.activity.times.array[index.person_of[slots], FIRST_ANSWER]
    is_newcomer = (first_answers > index.clock - NEWCOMER_DAYS * DAY) & (
        index.activity.answers.array[slots, EVER] <= NEWCOMER_ANSWERS
    )
    values = 0.3 / np.arange(1, len(slots) + 1) if chances is None else chances.astype(float)
    return CandidateList(history.ids_of(slots), slots, scores, values, is_newcomer, chances is not None)
