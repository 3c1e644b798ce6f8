"""Questions waiting to be routed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import track
from askwho._util.time import DAY
from askwho.assignment.batch import assign_jointly
from askwho.assignment.candidates import candidate_list, day_at
from askwho.assignment.limits import Limits
from askwho.index.corpus.event_log import ASKED, live_events
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.store.assignments import Assignments

MAX_SPARE = 300


class OpenQuestion(NamedTuple):
    """`query` makes its query from an index, on demand, since that holds arrays as long as the community."""

    id: str
    title: str
    url: str
    query: Callable[[Index], Query]


def open_questions(index: Index, days: float = 30) -> list[OpenQuestion]:
    """Asked within so many days of the last post, not closed, and without an answer; oldest first."""
    history, last_post_at = index.history, index.last_post_at
    start = last_post_at - days * DAY
    asked = live_events(index.events[history.position_before(start) :], ASKED)
    asked = asked[(index.answerers.sizes[asked["question"]] == 0) & (asked["time"] >= start)]
    rows = asked["row"][np.argsort(asked["time"], kind="stable")]
    return [
        OpenQuestion(
            history.ids[post["id"]],
            title,
            history.labels[post["url"]],
            partial(Query.from_row, row=row, time=index.clock),
        )
        for row, post, title in zip(
            rows.tolist(), history.posts.array[rows], history.titles(rows), strict=True
        )
        if not post["closed"]
    ]


def plan_backlog(
    index: Index,
    questions: Sequence[OpenQuestion],
    method: Method,
    limits: Limits,
    sent: Assignments,
    time: float,
    only: Array | None = None,
) -> list[Answerers]:
    """Share the questions out within the limits, counting what was sent before. Nothing is recorded."""
    load, asked = sent.load(time), [sent.asked(question.id) for question in questions]
    full = [person for person, count in load.items() if count >= limits.cap(person)]
    # However the others are shared out, each question's list should still reach somebody with room.
    spare = min(len(questions) * limits.per_question // max(limits.daily_cap, 1), MAX_SPARE)

    def query_of(question: OpenQuestion) -> Query:
        query = question.query(index)
        query.only = only
        return query

    offers = [
        candidate_list(query_of(question), method, limits, day_at(time), [*full, *before], spare)
        for question, before in zip(track(questions, "scoring questions"), asked, strict=True)
    ]
    planned = []
    for question, offer, places in zip(
        questions, offers, assign_jointly(offers, list(map(len, asked)), limits, load), strict=True
    ):
        slots, scores = offer.slots[places], offer.scores[places]
        reasons = method.reasons(query_of(question), slots) if places else []
        planned.append(Answerers(index.history, slots, scores, reasons, method.chances(scores)))
    return planned
