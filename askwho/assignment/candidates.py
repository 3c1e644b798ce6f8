"""The people whom one question could be sent to."""

from datetime import UTC, date, datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.assignment.limits import Limits
from askwho.index.views.activity import EVER, FIRST_ANSWER
from askwho.retrieval.base import Method, rank, slots_of
from askwho.retrieval.query import Query

CANDIDATE_DEPTH = 40
CANDIDATE_DEPTH_FOR_NEWCOMERS = 200
NEWCOMER_DAYS = 90
NEWCOMER_ANSWERS = 10
# Times are clamped to this day, as `datetime.max` in seconds rounds up to the year 10000.
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class CandidateList(NamedTuple):
    """The candidates for one question, best first. Each array has one element for each person.

    Attributes:
        people: Their ids.
        slots: Their slots in the index.
        scores: The method's scores.
        values: Each person's chance of answering, or 0.3 / rank if the method estimates no chances.
        is_newcomer: Whether the person began to answer recently and has few answers.
        are_chances: Whether `values` are the method's own chances.
    """

    people: list[str]
    slots: Array
    scores: Array
    values: Array
    is_newcomer: Array
    are_chances: bool

    def where(self, is_kept: Array) -> "CandidateList":
        """Return the candidates for whom a boolean array is true."""
        arrays = (array[is_kept] for array in (self.slots, self.scores, self.values, self.is_newcomer))
        slots, scores, values, is_newcomer = arrays
        people = list(compress(self.people, is_kept))
        return CandidateList(people, slots, scores, values, is_newcomer, self.are_chances)


NO_CANDIDATES = CandidateList(
    [], np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0), np.zeros(0, bool), False
)


def day_at(time: float) -> date:
    """Return the UTC day of a time in seconds since 1970."""
    return datetime.fromtimestamp(min(time, _LAST_DAY), UTC).date()


def candidate_list(query: Query, method: Method, limits: Limits, day: date, spare: int = 0) -> CandidateList:
    """Rank the people who are available for a question.

    Args:
        query: The question.
        method: The fitted method that ranks people.
        limits: The workload limits. People who are away, have opted out or have muted a tag are left out.
        day: The UTC day on which the question would be sent.
        spare: How many extra people to list, in case some have reached their daily cap.
    """
    index, history = query.index, query.index.history
    barred = limits.unavailable(day, query.tags() if limits.people else ())
    depth = (
        limits.per_question + spare + (CANDIDATE_DEPTH_FOR_NEWCOMERS if limits.newcomers else CANDIDATE_DEPTH)
    )
    slots, scores = rank(method, query, depth, slots_of(index, barred) if barred else None)
    chances = method.chances(scores)
    first_answers = index.activity.times.array[index.person_of[slots], FIRST_ANSWER]
    is_newcomer = (first_answers > index.clock - NEWCOMER_DAYS * DAY) & (
        index.activity.answers.array[slots, EVER] <= NEWCOMER_ANSWERS
    )
    values = 0.3 / np.arange(1, len(slots) + 1) if chances is None else chances.astype(float)
    return CandidateList(history.ids_of(slots), slots, scores, values, is_newcomer, chances is not None)
