"""The backlog: finding the open questions, and planning whom to send them to."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import logger, track
from askwho._util.text import counted
from askwho._util.time import DAY, HOUR
from askwho.assignment.batch import assign_batch
from askwho.assignment.policy import HELD, Policy
from askwho.index.corpus.event_log import ASKED, live_events
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query, current_time
from askwho.retrieval.results import Answerers
from askwho.store.facts import Facts
from askwho.store.holds import held_questions
from askwho.store.rounds import Decision
from askwho.store.schema import POSTS, milliseconds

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


def past_first_wait(
    questions: Sequence[OpenQuestion], facts: Facts, hours: float, time: float
) -> list[OpenQuestion]:
    """Leave out the stored questions that are less than `hours` old at `time`, with a note."""
    posts = facts.current(POSTS, [question.id for question in questions]) if hours else {}
    young = {id for id, post in posts.items() if post.created_at > milliseconds(time - hours * HOUR)}
    if young:
        logger.info(
            "Not routed yet: %s within the first wait of %g h.", counted(len(young), "question"), hours
        )
    return [question for question in questions if question.id not in young]


def without_held(questions: Sequence[OpenQuestion], facts: Facts) -> list[OpenQuestion]:
    """Leave out the questions that are held, with a note that counts them by reason."""
    holds = held_questions(facts)
    note_unrouted(Decision(HELD, holds[question.id]) for question in questions if question.id in holds)
    return [question for question in questions if question.id not in holds]


def note_unrouted(decisions: Iterable[Decision]) -> None:
    """Tell the user how many questions were sent to nobody, for each reason."""
    for decision, count in Counter(each for each in decisions if not each.people).most_common():
        logger.info("Not routed (%s): %s; %s.", decision.outcome, counted(count, "question"), decision.reason)


def plan_backlog(
    policy: Policy, questions: Sequence[OpenQuestion], method: Method, only: Array | None
) -> list[tuple[Answerers, Decision | None]]:
    """Assign questions to people within the limits, without recording anything.

    Args:
        policy: Says who may be asked. Its earlier assignments count towards the limits and are not repeated.
        questions: The questions to assign.
        method: The fitted method that ranks the candidates.
        only: If given, the slots of the only people who may be chosen.

    Returns:
        For each question, the people newly assigned with their reasons, and if it had no candidates, why.
    """
    index, limits = policy.index, policy.limits
    # List extra candidates, as the other questions may fill the best ones' caps.
    spare = min(len(questions) * limits.per_question // max(limits.daily_cap, 1), MAX_SPARE)
    found = [
        policy.candidates(question.id, question.query(index), method, only, spare)
        for question in track(questions, "scoring questions")
    ]
    taken = [len(policy.sent.asked(question.id)) for question in questions]
    chosen = assign_batch([candidates for candidates, _ in found], taken, limits, policy.load)
    planned = []
    for question, (candidates, why_nobody), positions in zip(questions, found, chosen, strict=True):
        slots, scores = candidates.slots[positions], candidates.scores[positions]
        reasons = method.reasons(question.query(index), slots) if positions else []
        planned.append((Answerers(index.history, slots, scores, reasons, method.chances(scores)), why_nobody))
    return planned
