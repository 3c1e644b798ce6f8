"""The backlog: finding the open questions, and planning whom to send them to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import track
from askwho._util.time import DAY
from askwho.assignment.accounts import SiteAccounts
from askwho.assignment.batch import assign_batch
from askwho.assignment.candidates import candidate_list, day_at
from askwho.assignment.limits import Limits
from askwho.index.corpus.event_log import ASKED, live_events
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query, current_time
from askwho.retrieval.results import Answerers
from askwho.store.assignments import Assignments

MAX_SPARE = 300


class OpenQuestion(NamedTuple):
    """A question to route. `query` builds its `Query` on demand, as a query caches large arrays."""

    id: str
    title: str
    url: str
    query: Callable[[Index], Query]


def open_questions(index: Index, days: float = 30, time: float | None = None) -> list[OpenQuestion]:
    """Return the unanswered, unclosed questions asked within `days` of the last post, oldest first.

    An accepted reply settles a question, whoever wrote it. Any other remark leaves it open. The queries are
    as of `time`, which defaults to now.
    """
    time = current_time(index) if time is None else time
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
            partial(Query.from_row, row=row, time=time),
        )
        for row, post, title in zip(
            rows.tolist(), history.posts.array[rows], history.titles(rows), strict=True
        )
        if not post["closed"] and not history.has_accepted_reply(row)
    ]


def plan_backlog(
    index: Index,
    questions: Sequence[OpenQuestion],
    method: Method,
    limits: Limits,
    sent: Assignments,
    time: float,
    only: Array | None,
    accounts: SiteAccounts,
) -> list[Answerers]:
    """Assign questions to people within the limits, without recording anything.

    Args:
        index: The community's index.
        questions: The questions to assign.
        method: The fitted method that ranks the candidates.
        limits: The workload limits.
        sent: Earlier assignments, which count towards the limits and are not repeated.
        time: The time of the assignment, in seconds since 1970. Its UTC day decides caps and absences.
        only: If given, the slots of the only people who may be chosen.
        accounts: Who has an account on which site. Nobody else is assigned a site's questions.

    Returns:
        The people newly assigned to each question, with their reasons.
    """
    load, asked = sent.load(time), [sent.asked(question.id) for question in questions]
    at_cap = [person for person, count in load.items() if count >= limits.cap(person)]
    # List extra candidates, as the other questions may fill the best ones' caps.
    spare = min(len(questions) * limits.per_question // max(limits.daily_cap, 1), MAX_SPARE)

    def query_of(question: OpenQuestion) -> Query:
        query = question.query(index)
        query.only = accounts.slots(index, question.id, only)
        return query

    candidate_lists = [
        candidate_list(query_of(question), method, limits, day_at(time), [*at_cap, *before], spare)
        for question, before in zip(track(questions, "scoring questions"), asked, strict=True)
    ]
    chosen = assign_batch(candidate_lists, [len(people) for people in asked], limits, load)
    planned = []
    for question, candidates, positions in zip(questions, candidate_lists, chosen, strict=True):
        slots, scores = candidates.slots[positions], candidates.scores[positions]
        reasons = method.reasons(query_of(question), slots) if positions else []
        planned.append(Answerers(index.history, slots, scores, reasons, method.chances(scores)))
    return planned
