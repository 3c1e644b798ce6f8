"""The service's queues: questions to follow up, notifications to send, and the webhooks that it has seen.

Times here are seconds since 1970.
"""

import uuid
from typing import NamedTuple

from askwho._util.time import DAY
from askwho.store.database import Database
from askwho.store.schema import milliseconds

_DELIVERY_RETENTION = 30 * DAY
_ASKED_AT = "coalesce((SELECT created_at FROM posts WHERE id = question), 0)"


class FollowUps:
    """Open questions, each with the rounds of asking that it has had and the time of the next."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __len__(self) -> int:
        return int(self.database.value("SELECT count(*) FROM follow_ups"))

    def add(self, question: str, rounds: int, due: float) -> None:
        """Start following a question, unless it is followed already."""
        self.database.run(
            "INSERT OR IGNORE INTO follow_ups VALUES (?, ?, ?)", question, rounds, milliseconds(due)
        )

    def reschedule(self, question: str, rounds: int, due: float) -> None:
        update = "UPDATE follow_ups SET rounds = ?, due_at = ? WHERE question = ?"
        self.database.run(update, rounds, milliseconds(due), question)

    def remove(self, question: str) -> None:
        self.database.run("DELETE FROM follow_ups WHERE question = ?", question)

    def due(self, now: float, limit: int, first_wait: float = 0) -> list[tuple[str, int]]:
        """Questions and their rounds so far, the longest overdue first. A limit of -1 gives all.

        A question's first round is not due until the question is `first_wait` seconds old.
        """
        query = f"""SELECT question, rounds FROM follow_ups WHERE due_at <= ?1
            AND (rounds > 0 OR ?2 = 0 OR {_ASKED_AT} <= ?1 - ?2) ORDER BY due_at LIMIT ?3"""
        return self.database.run(query, milliseconds(now), milliseconds(first_wait), limit)

    def drop_unstarted(self, before: float) -> None:
        """Stop following the questions that were asked before a time and have had no round."""
        self.database.run(
            f"DELETE FROM follow_ups WHERE rounds = 0 AND {_ASKED_AT} < ?", milliseconds(before)
        )


class Notification(NamedTuple):
    """A notification to send. It holds ids alone, and its text is looked up on sending."""

    id: str
    question: str
    # None for the notification to the fallback contact.
    person: str | None
    # In milliseconds since 1970.
    created_at: int
    attempts: int


class Notifications:
    def __init__(self, database: Database) -> None:
        self.database = database

    def __len__(self) -> int:
        return int(self.database.value("SELECT count(*) FROM outbox"))

    def add(self, question: str, person: str | None, now: float) -> None:
        values = str(uuid.uuid4()), question, person, milliseconds(now), milliseconds(now)
        self.database.run("INSERT INTO outbox VALUES (?, ?, ?, ?, 0, ?)", *values)

    def due(self, now: float, limit: int) -> list[Notification]:
        query = (
            f"SELECT {', '.join(Notification._fields)} FROM outbox WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        )
        return list(map(Notification._make, self.database.run(query, milliseconds(now), limit)))

    def retry(self, id: str, due: float) -> None:
        update = "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE id = ?"
        self.database.run(update, milliseconds(due), id)

    def remove(self, id: str) -> None:
        self.database.run("DELETE FROM outbox WHERE id = ?", id)


def is_first_delivery(database: Database, key: str, now: float) -> bool:
    """Record a webhook delivery. Returns False if one with this key came in the last 30 days."""
    oldest = milliseconds(now - _DELIVERY_RETENTION)
    database.run("DELETE FROM webhook_deliveries WHERE received_at < ?", oldest)
    insert = "INSERT OR IGNORE INTO webhook_deliveries VALUES (?, ?) RETURNING 1"
    return bool(database.run(insert, key, milliseconds(now)))
