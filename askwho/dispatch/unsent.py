"""Explains, for a dry run, why no message goes about an open question."""

from typing import NamedTuple

from askwho._util.time import HOUR
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.pulling import RECENT
from askwho.store.connection import watched_questions
from askwho.store.holds import hold_reason
from askwho.store.schema import milliseconds


class Unsent(NamedTuple):
    title: str
    url: str | None
    reason: str


def open_questions(dispatcher: Dispatcher, now: float) -> list[str]:
    """Return the open questions that are recent or wait for a round, including those that are held."""
    watched = watched_questions(dispatcher.live.facts, milliseconds(now - RECENT))
    return list(filter(dispatcher.awaits_answer, watched))


def why_unsent(dispatcher: Dispatcher, question: str, now: float) -> Unsent:
    """Describe an open question that is in no message, once the rounds that are due have been run."""
    post = dispatcher.live.facts.post(question)
    assert post is not None
    reason = _reason(dispatcher, question, (now - post.created_at / 1000) / HOUR)
    return Unsent(post.title or f"Question {question}", post.url, reason)


def _reason(dispatcher: Dispatcher, question: str, hours_old: float) -> str:
    if hold := hold_reason(dispatcher.live.facts, question):
        return f"held ({hold})"
    if (decision := dispatcher.rounds.latest(question)) and decision.reason:
        return decision.reason
    if names := ", ".join(assignee["name"] for assignee in dispatcher.assignees(question)):
        return f"assigned to {names}; no message is due now"
    if hours_old < dispatcher.config.first_wait:
        return f"its first wait ends in {max(dispatcher.config.first_wait - hours_old, 0.1):.1f} h"
    return "no round is due"
