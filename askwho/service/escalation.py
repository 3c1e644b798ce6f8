"""Who has which question: assigning on arrival, passing on, and asking more people when nobody answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho._util.time import DAY, HOUR
from askwho.assignment.candidates import candidate_list, day_at
from askwho.assignment.limits import Limits, Preferences
from askwho.assignment.online import OnlineAssigner
from askwho.assignment.recording import own_limits
from askwho.errors import InputError
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.service.config import Config
from askwho.service.live_index import LiveIndex, NotFoundError, Row
from askwho.store.queues import FollowUps, Notices
from askwho.store.rows import iso_time

# An older question is history that is being filled in: nobody is asked about it unless on request.
NEW_FOR = DAY
_OLD_EXPORT = 7 * DAY
_DUE_AT_ONCE = 20
_RETRY_AFTER = 600


class ConflictError(InputError):
    pass


class Routing:
    """Every method that writes runs within `live.writing()`."""

    def __init__(self, live: LiveIndex, config: Config) -> None:
        self.live, self.config, self.assignments = live, config, live.assignments
        self.follow_ups, self.notices = FollowUps(live.database), Notices(live.database)
        self._dispatcher = OnlineAssigner(config.limits)
        with live.writing():
            live.facts.set_state("daily_cap", config.limits.daily_cap)

    @property
    def limits(self) -> Limits:
        return replace(self.config.limits, people=self.live.router.preferences)

    def prefer(self, person: str, own: Preferences) -> None:
        with self.live.writing():
            if not self.assignments.not_forgotten([person]):
                raise NotFoundError("that person is forgotten, and is never asked")
            self.assignments.set_own_limits(person, None if own == Preferences() else own.as_json())
        self.live.router.preferences = own_limits(self.live.facts)

    def receive(self, given: Row, now: float, delay: float = 0, is_webhook: bool = False) -> dict[str, Any]:
        """Take in a post. A new question is assigned at once, or after `delay` seconds."""
        id, outcome = self.live.receive(given, now if is_webhook else None)
        row, assigned = self.live.row_of(id), []
        if (
            outcome == "new"
            and (post := self._posts[row])["question"] != ABSENT
            and post["time"] > now - NEW_FOR
        ):
            self.follow_ups.add(id, 0, now + delay)
            assigned = [] if delay else self._next_round(id, 0, now)
        return {"id": id, "outcome": outcome, "assigned": assigned}

    @property
    def _posts(self) -> Any:
        return self.live.router.index.history.posts.array

    def is_open(self, id: str) -> bool:
        if (row := self.live.row_of(id)) == ABSENT or (post := self._posts[row])["question"] == ABSENT:
            return False
        # The index may lag behind a large update, so the facts have the last word on closing and deletion.
        if (held := self.live.facts.post(id)) is None or held.closed_at or held.deleted_at:
            return False
        answers = self.live.router.index.answerers.sizes
        return bool(post["live"] and not post["closed"] and not answers[post["question"]])

    def holders(self, question: str) -> list[dict[str, Any]]:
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
        index = self.live.router.index
        person = index.person(id)
        return shortened(id if person == ABSENT else index.history.names(np.array([person]))[0])

    def query(self, question: str, now: float) -> Query:
        """An old export is asked as of its last post, as `ask` does."""
        index = self.live.router.index
        time = now if now < index.clock + _OLD_EXPORT else index.clock
        return Query.from_row(index, self.live.row_of(question), time)

    def assign(self, question: str, now: float) -> list[dict[str, Any]]:
        """Fill a question's free places. Asking twice adds nobody."""
        self.live.require_question(question)
        if not self.is_open(question):
            raise ConflictError("that question is answered, closed or deleted")
        self.follow_ups.add(question, 1, now + self.config.wait * HOUR)
        return self._send(question, self._free_places(question), now)

    def _free_places(self, question: str) -> int:
        return self.config.limits.per_question - sum(
            not holder["passed"] for holder in self.holders(question)
        )

    def pass_on(self, question: str, person: str, now: float) -> list[dict[str, Any]]:
        """The next person takes their place. It still counts towards their own day."""
        if person not in self.assignments.asked(question):
            raise NotFoundError(f"{person!r} was not sent the question {question!r}")
        is_first = self.assignments.record_pass(question, person)
        return self._send(question, 1, now) if is_first and self.is_open(question) else []

    def follow_up(self, now: float) -> None:
        for question, rounds in self.follow_ups.due(now, _DUE_AT_ONCE):
            try:
                with self.live.writing():
                    self._next_round(question, rounds, now)
            except Exception:
                # Left first in line, it would hold up all the others.
                logger.exception("A question could not be followed up, and will be tried again.")
                self.follow_ups.reschedule(question, rounds, now + _RETRY_AFTER)

    def _next_round(self, question: str, rounds: int, now: float) -> list[dict[str, Any]]:
        is_open = self.is_open(question)
        if is_open and rounds < self.config.rounds:
            self.follow_ups.reschedule(question, rounds + 1, now + self.config.wait * HOUR)
            places = self.config.limits.per_question if rounds else self._free_places(question)
            return self._send(question, places, now)
        self.follow_ups.remove(question)
        if is_open and self.config.fallback:
            self._notify(question, None, now)
        return []

    def _send(self, question: str, places: int, now: float) -> list[dict[str, Any]]:
        if places < 1:
            return []
        router, limits, load = (
            self.live.router,
            replace(self.limits, per_question=places),
            self.assignments.load(now),
        )
        query, method = self.query(question, now), router.method()
        barred = [
            person for person, count in load.items() if count >= limits.cap(person)
        ] + self.assignments.asked(question)
        offers = candidate_list(query, method, limits, day_at(now), barred)
        # While a large change is left to another process, the index may still hold a forgotten person.
        if forgotten := set(offers.people) - set(self.assignments.not_forgotten(offers.people)):
            barred += forgotten
            offers = candidate_list(query, method, limits, day_at(now), barred)
        self._dispatcher.resume(limits, load, now)
        chosen = self._dispatcher.assign(offers, now)
        slots, scores = offers.slots[chosen], offers.scores[chosen]
        people = Answerers(router.index.history, slots, scores, method.reasons(query, slots), scores)
        self.assignments.record(question, people.ids, now)
        for person in people.ids:
            self._notify(question, person, now)
        return list(people.as_json()["answerers"])

    def _notify(self, question: str, person: str | None, now: float) -> None:
        if self.config.notify:
            self.notices.add(question, person, now)
