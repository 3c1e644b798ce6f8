"""Assigns questions as they arrive, handles passes, and escalates when nobody answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho._util.time import DAY, HOUR
from askwho.assignment.limits import Limits, Preferences
from askwho.assignment.online import OnlineAssigner
from askwho.assignment.policy import (
    ALL_BUSY,
    HELD,
    HELD_OUT,
    NOBODY,
    UNANSWERED,
    Policy,
    decision_for,
    refusal,
)
from askwho.assignment.recording import own_limits
from askwho.dispatch.channel_settings import saved_channel
from askwho.dispatch.errors import ConflictError, NotFoundError
from askwho.dispatch.live_index import LiveIndex, Row
from askwho.dispatch.settings import DispatchSettings
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.store.arms import Arms
from askwho.store.holds import hold_reason
from askwho.store.queues import FollowUps, Notifications
from askwho.store.rounds import Decision, Rounds
from askwho.store.rows import iso_time

# A question that is older than this on arrival is taken as history, and is assigned only on request.
MAX_AGE_TO_ASSIGN = DAY
_FOLLOW_UPS_PER_POLL = 20
_RETRY_SECONDS = 600
# After this many failed deliveries the channel is the likely cause, so a question's places stay free.
_MAX_UNREACHED = 10


class Dispatcher:
    """Decides who gets each question, and records it.

    A question is assigned in rounds. Each round adds `limits.per_question` people and schedules a
    follow-up. If there is nobody to ask, or the question is still open after the last round, the fallback
    contact is notified. `rounds` records each decision with its reason.

    Call `receive`, `assign` and `pass_on` within `live.writing()`. Times are seconds since 1970. People
    who have just been assigned are returned in the JSON form of `schemas.Answerer`.
    """

    def __init__(self, live: LiveIndex, config: DispatchSettings) -> None:
        self.live, self.config, self.assignments = live, config, live.assignments
        self.follow_ups, self.notifications = FollowUps(live.database), Notifications(live.database)
        # A dry run sets this, so that notifications are queued for its preview even without a channel.
        self.is_previewing = False
        self.rounds = Rounds(live.database)
        self._assigner = OnlineAssigner(config.limits)
        with live.writing():
            live.facts.set_state("daily_cap", config.limits.daily_cap)

    @property
    def limits(self) -> Limits:
        """The service's limits together with each person's own."""
        return replace(self.config.limits, people=self.live.router.preferences)

    def set_preferences(self, person: str, own: Preferences) -> None:
        """Replace a person's own limits, on disk and in the router."""
        with self.live.writing():
            if not self.assignments.not_forgotten([person]):
                raise NotFoundError("that person is forgotten, and is never asked")
            self.assignments.set_own_limits(person, None if own == Preferences() else own.as_json())
        self.live.router.preferences = own_limits(self.live.facts)

    def receive(self, given: Row, now: float, delay: float = 0, is_webhook: bool = False) -> dict[str, Any]:
        """Store a post, and return its `schemas.Receipt`.

        A new and recent question is assigned at once, or after `delay` seconds if that is given.
        """
        id, outcome = self.live.receive(given, now if is_webhook else None)
        assigned = []
        if outcome == "new" and self._is_recent_question(id, now):
            self.follow_ups.add(id, 0, now + delay)
            assigned = [] if delay or self.config.first_wait else self._next_round(id, 0, now)
        return {"id": id, "outcome": outcome, "assigned": assigned}

    def _is_recent_question(self, id: str, now: float) -> bool:
        post = self._posts[self.live.row_of(id)]
        return bool(post["question"] != ABSENT and post["time"] > now - MAX_AGE_TO_ASSIGN)

    @property
    def _posts(self) -> Any:
        return self.live.router.index.history.posts.array

    def is_open(self, id: str) -> bool:
        """Return whether people may be asked this question: it awaits an answer, and is not held."""
        return self.awaits_answer(id) and not hold_reason(self.live.facts, id)

    def require_open(self, question: str) -> None:
        """Raise an `InputError` that says why, unless people may be asked this question."""
        self.live.require_question(question)
        if not self.awaits_answer(question):
            raise ConflictError("that question is answered, closed or deleted")
        if reason := hold_reason(self.live.facts, question):
            raise ConflictError(f"that question is held, and is not routed: {reason}")

    def awaits_answer(self, id: str) -> bool:
        """Return whether this is a question with no answer or accepted reply, neither closed nor deleted."""
        row = self.live.row_of(id)
        if row == ABSENT:
            return False
        post = self._posts[row]
        if post["question"] == ABSENT:
            return False
        # The index may lag behind a large update, so the facts have the last word on closing and deletion.
        if (held := self.live.facts.post(id)) is None or held.closed_at or held.deleted_at:
            return False
        index = self.live.router.index
        if not post["live"] or post["closed"] or index.answerers.sizes[post["question"]]:
            return False
        return not index.history.has_accepted_reply(row)

    def assignees(self, question: str) -> list[dict[str, Any]]:
        """Return everybody who was assigned a question, including those who passed on it."""
        return [
            {
                "id": sent.person,
                "name": self.name(sent.person),
                "sent_at": iso_time(sent.assigned_at),
                "passed": sent.passed,
            }
            for sent in self.assignments.of_question(question)
        ]

    def name(self, id: str) -> str:
        """Return a person's display name, or their id if the index does not know them."""
        index = self.live.router.index
        person = index.person(id)
        return shortened(id if person == ABSENT else index.history.names(np.array([person]))[0])

    def query(self, question: str, now: float) -> Query:
        """Build a stored question's query as of now, and not before the index's last post."""
        index = self.live.router.index
        time = max(now, index.clock)
        return Query.from_row(index, self.live.row_of(question), time)

    def assign(self, question: str, now: float) -> list[dict[str, Any]]:
        """Bring a question up to its full number of assignees, and return the people who were added.

        The operator asks for this, so a question that is part of a flood is assigned too.
        """
        self.require_open(question)
        if self._holds_out(question, now):
            self.rounds.record(question, HELD_OUT, now)
            return []
        self.follow_ups.add(question, 1, now + self.config.wait * HOUR)
        return self._assign_more(question, self._free_places(question), now)

    def _holds_out(self, question: str, now: float) -> bool:
        """Return whether a question that is about to be routed is in the holdout, which draws its arm."""
        return Arms(self.live.facts).holds_out(question, self.config.holdout, now)

    def _free_places(self, question: str) -> int:
        return self.config.limits.per_question - sum(
            not assignee["passed"] for assignee in self.assignees(question)
        )

    def why_nobody_new(self, question: str, after_pass: bool) -> str:
        """Return why `assign` or `pass_on` has just assigned nobody."""
        if not self.is_open(question):
            return "the question is answered, closed or held"
        if not after_pass and self._free_places(question) < 1:
            return f"it already has its full number of people ({self.config.limits.per_question})"
        decision = self.rounds.latest(question)
        if decision and decision.outcome in (NOBODY, ALL_BUSY.outcome, HELD_OUT.outcome):
            return str(decision.reason)
        return "that pass had been recorded already"

    def pass_on(self, question: str, person: str, now: float) -> list[dict[str, Any]]:
        """Record a pass, and return the replacement. The question still counts towards the passer's cap."""
        asked = self.assignments.asked(question)
        if person not in asked:
            person = self.live.router.people.resolve(person)
        if person not in asked:
            raise NotFoundError(f"{person!r} was not sent the question {question!r}")
        is_first = self.assignments.record_pass(question, person)
        return self._assign_more(question, 1, now) if is_first and self.is_open(question) else []

    def release(self, question: str, person: str, now: float, refill: bool) -> None:
        """Free the place of somebody who could not be notified. With `refill`, the next person gets it."""
        self.assignments.remove(question, person)
        if refill and self.is_open(question) and len(self.notifications.unreached(question)) < _MAX_UNREACHED:
            self._assign_more(question, 1, now)

    def follow_up(self, now: float) -> None:
        """Start the next round for each question whose waiting time is over."""
        for question, rounds in self.follow_ups.due(now, _FOLLOW_UPS_PER_POLL, self.config.first_wait * HOUR):
            try:
                with self.live.writing():
                    self._next_round(question, rounds, now)
            except Exception:
                # Postpone it, or it would stay at the head of the queue and block the others.
                logger.exception("A question could not be followed up, and will be tried again.")
                self.follow_ups.reschedule(question, rounds, now + _RETRY_SECONDS)

    def _next_round(self, question: str, rounds: int, now: float) -> list[dict[str, Any]]:
        """Assign more people to a question that has had `rounds` rounds, or stop following it."""
        if not self.awaits_answer(question):
            self.follow_ups.remove(question)
            return []
        # A question that has had a round is past the limit on floods, or the operator has assigned it.
        limits = replace(self.config.limits, per_asker=0) if rounds else self.config.limits
        if refused := refusal(self.live.facts, question, limits):
            self.rounds.record(question, refused, now)
            if refused.outcome == HELD and self._is_recent_question(
                question, now - self.config.first_wait * HOUR
            ):
                # The hold may be lifted, as when a new category turns out to be public.
                self.follow_ups.reschedule(question, rounds, now + _RETRY_SECONDS)
            else:
                self.follow_ups.remove(question)
            return []
        if self._holds_out(question, now):
            self.rounds.record(question, HELD_OUT, now)
            self.follow_ups.remove(question)
            return []
        if rounds >= self.config.rounds:
            last = UNANSWERED if self.assignments.asked(question) else ALL_BUSY._replace(outcome=NOBODY)
            self.rounds.record(question, last, now)
            self._fall_back(question, last, now)
            return []
        self.follow_ups.reschedule(question, rounds + 1, now + self.config.wait * HOUR)
        places = limits.per_question if rounds else self._free_places(question)
        assigned = self._assign_more(question, places, now)
        if places > 0 and (decision := self.rounds.latest(question)) and decision.outcome == NOBODY:
            self._fall_back(question, decision, now)
        return assigned

    def _fall_back(self, question: str, decision: Decision, now: float) -> None:
        """Stop following a question, and tell the fallback contact why, if there is one."""
        self.follow_ups.remove(question)
        if self.config.fallback:
            self.notify(question, None, now, decision.reason)

    def _assign_more(self, question: str, places: int, now: float) -> list[dict[str, Any]]:
        """Choose up to `places` more people, record the round and queue their notifications."""
        if places < 1:
            return []
        router = self.live.router
        limits = replace(self.limits, per_question=places)
        policy = Policy(router.index, router.site_accounts, self.assignments, limits, now)
        query, method = self.query(question, now), router.method()
        candidates, why_nobody = policy.candidates(question, query, method)
        self._assigner.resume(policy.limits, policy.load, now)
        chosen = self._assigner.assign(candidates, now)
        self.rounds.record(question, decision_for(len(chosen), why_nobody), now)
        if not chosen:
            return []
        slots, scores = candidates.slots[chosen], candidates.scores[chosen]
        people = Answerers(router.index.history, slots, scores, method.reasons(query, slots), scores)
        self.assignments.record(question, people.ids, now)
        for person in people.ids:
            self.notify(question, person, now)
        return list(people.about(query, self.live.facts).as_json()["answerers"])

    def notify(self, question: str, person: str | None, now: float, reason: str | None = None) -> None:
        """Queue a notification to a person, or to the fallback contact for None, if there is a channel."""
        if self.config.notify or self.is_previewing or saved_channel(self.live.facts):
            self.notifications.add(question, person, now, reason)
