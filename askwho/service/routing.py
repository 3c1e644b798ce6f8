"""Who has which question: assigning on arrival, passing on, and asking more people when nobody answers."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np

from askwho.errors import InputError
from askwho.index.arrays import DAY, HOUR
from askwho.index.strings import ABSENT
from askwho.progress import logger
from askwho.retrieval.answerers import Answerers
from askwho.retrieval.query import Query
from askwho.retrieval.workload.limits import Limits, Preferences
from askwho.retrieval.workload.offers import day_at, offers_for
from askwho.retrieval.workload.stream import Dispatcher
from askwho.service.config import Config
from askwho.service.store import NotFoundError, Row, Store, stamp

# An older question is history that is being filled in: nobody is asked about it unless on request.
NEW_FOR = DAY
_OLD_EXPORT = 7 * DAY
_DUE_AT_ONCE = 20
_RETRY_AFTER = 600


class ConflictError(InputError):
    pass


class Routing:
    """Every method that writes runs within `store.writing()`."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.desk, self.config = store, store.desk, config
        self._dispatcher = Dispatcher(config.limits)
        self.desk.run("INSERT OR REPLACE INTO choices VALUES ('daily_cap', ?)", config.limits.daily_cap)

    @property
    def limits(self) -> Limits:
        return replace(self.config.limits, people=self.store.router.preferences)

    def prefer(self, person: str, own: Preferences) -> None:
        if self.store.is_forgotten([person])[0]:
            raise NotFoundError("that person is forgotten, and is never asked")
        with self.store.writing():
            self.desk.prefer(person, own)
        self.store.router.preferences = self.store.router.preferences_at(self.desk)

    def receive(self, given: Row, now: float, delay: float = 0) -> dict[str, Any]:
        """Take in a post. A new question is assigned at once, or after `delay` seconds."""
        id, outcome = self.store.receive(given)
        row, assigned = self.store.row_of(id), []
        if (
            outcome == "new"
            and (post := self._posts[row])["question"] != ABSENT
            and post["time"] > now - NEW_FOR
        ):
            self.desk.run("INSERT OR IGNORE INTO waiting VALUES (?, 0, ?)", id, now + delay)
            assigned = [] if delay else self._next_round(id, 0, now)
        return {"id": id, "outcome": outcome, "assigned": assigned}

    @property
    def _posts(self) -> Any:
        return self.store.router.index.history.posts.array

    def is_open(self, id: str) -> bool:
        if (row := self.store.row_of(id)) == ABSENT or (post := self._posts[row])["question"] == ABSENT:
            return False
        answers = self.store.router.index.answerers.sizes
        return bool(post["live"] and not post["closed"] and not answers[post["question"]])

    def holders(self, question: str) -> list[dict[str, Any]]:
        sent = (
            "SELECT person, time, passed.rowid IS NOT NULL FROM sent "
            "LEFT JOIN passed USING (question, person) WHERE question = ? ORDER BY sent.rowid"
        )
        return [
            {"id": person, "name": self.name(person), "sent_at": stamp(time), "passed": bool(passed)}
            for person, time, passed in self.desk.run(sent, question)
        ]

    def name(self, id: str) -> str:
        index = self.store.router.index
        return id if (person := index.person(id)) == ABSENT else index.history.names(np.array([person]))[0]

    def query(self, question: str, now: float) -> Query:
        """An old export is asked as of its last post, as `ask` does."""
        index = self.store.router.index
        time = now if now < index.clock + _OLD_EXPORT else index.clock
        return Query.from_row(index, self.store.question_row(question), time)

    def assign(self, question: str, now: float) -> list[dict[str, Any]]:
        """Fill a question's free places. Asking twice adds nobody."""
        self.store.question_row(question)
        if not self.is_open(question):
            raise ConflictError("that question is answered, closed or deleted")
        self.desk.run(
            "INSERT OR IGNORE INTO waiting VALUES (?, 1, ?)", question, now + self.config.wait * HOUR
        )
        return self._send(question, self._free_places(question), now)

    def _free_places(self, question: str) -> int:
        return self.config.limits.per_question - sum(
            not holder["passed"] for holder in self.holders(question)
        )

    def pass_on(self, question: str, person: str, now: float) -> list[dict[str, Any]]:
        """The next person takes their place. It still counts towards their own day."""
        if person not in self.desk.asked(question):
            raise NotFoundError(f"{person!r} was not sent the question {question!r}")
        is_first = self.desk.run("INSERT OR IGNORE INTO passed VALUES (?, ?) RETURNING 1", question, person)
        return self._send(question, 1, now) if is_first and self.is_open(question) else []

    def follow_up(self, now: float) -> None:
        due = "SELECT question, rounds FROM waiting WHERE due <= ? ORDER BY due LIMIT ?"
        for question, rounds in self.desk.run(due, now, _DUE_AT_ONCE):
            try:
                with self.store.writing():
                    self._next_round(question, rounds, now)
            except Exception:
                # Left first in line, it would hold up all the others.
                logger.exception("A question could not be followed up, and will be tried again.")
                self.desk.run("UPDATE waiting SET due = ? WHERE question = ?", now + _RETRY_AFTER, question)

    def _next_round(self, question: str, rounds: int, now: float) -> list[dict[str, Any]]:
        is_open = self.is_open(question)
        if is_open and rounds < self.config.rounds:
            due = now + self.config.wait * HOUR
            self.desk.run(
                "UPDATE waiting SET rounds = ?, due = ? WHERE question = ?", rounds + 1, due, question
            )
            places = self.config.limits.per_question if rounds else self._free_places(question)
            return self._send(question, places, now)
        self.desk.run("DELETE FROM waiting WHERE question = ?", question)
        if is_open and self.config.fallback:
            self._notify(question, None, now)
        return []

    def _send(self, question: str, places: int, now: float) -> list[dict[str, Any]]:
        if places < 1:
            return []
        router, limits, load = (
            self.store.router,
            replace(self.limits, per_question=places),
            self.desk.load(now),
        )
        query, method = self.query(question, now), router.method()
        barred = [person for person, count in load.items() if count >= limits.cap(person)] + self.desk.asked(
            question
        )
        offers = offers_for(query, method, limits, day_at(now), barred)
        # Somebody who is being forgotten stays in the index until it has been trained again.
        if any(leaving := self.store.is_forgotten(offers.people)):
            barred += [person for person, leaves in zip(offers.people, leaving, strict=True) if leaves]
            offers = offers_for(query, method, limits, day_at(now), barred)
        self._dispatcher.resume(limits, load, now)
        chosen = self._dispatcher.assign(offers, now)
        slots, scores = offers.slots[chosen], offers.scores[chosen]
        people = Answerers(router.index.history, slots, scores, method.reasons(query, slots), scores)
        self.desk.record(question, people.ids, now)
        for person in people.ids:
            self._notify(question, person, now)
        return list(people.as_json()["answerers"])

    def _notify(self, question: str, person: str | None, now: float) -> None:
        if self.config.notify:
            self.desk.run(
                "INSERT INTO outbox VALUES (?, ?, ?, ?, 0, ?)", str(uuid.uuid4()), question, person, now, now
            )
