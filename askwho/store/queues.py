"""The service's queues: questions to follow up, notifications to send, and the webhooks that it has seen.

Times here are seconds since 1970.
"""

import uuid
from typing import Any, NamedTuple

from askwho._util.time import DAY
from askwho.store.database import Database
from askwho.store.rows import iso_time
from askwho.store.schema import milliseconds

_DELIVERY_RETENTION = 30 * DAY
_LISTED = ("id", "question", "person", "created_at", "attempts", "cause")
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

    def remove_started(self, question: str) -> None:
        """Stop following a question, unless it still waits for its first round."""
        self.database.run("DELETE FROM follow_ups WHERE question = ? AND rounds > 0", question)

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
    # Why the fallback contact is told.
    reason: str | None = None
    # The id of the message in which sending it was begun. If it is set, the message may have arrived.
    message: str | None = None


class Delivery(NamedTuple):
    """What has become of one notification.

    Attributes:
        person: The account that it is for, or None for the fallback contact.
        status: "waiting", "sending", "retrying", "sent", "failed" or "withdrawn".
        at: When it is due, or else when it ended, in milliseconds since 1970.
        channel: The channel's name, once it is sent or withdrawn.
        cause: Why the last attempt failed.
    """

    person: str | None
    status: str
    at: int
    channel: str | None
    cause: str | None


class Notifications:
    """The notifications that are waiting, those that could not be delivered, and the log of the rest."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __len__(self) -> int:
        return int(self.database.value("SELECT count(*) FROM outbox"))

    def __contains__(self, id: str) -> bool:
        return bool(self.database.run("SELECT 1 FROM outbox WHERE id = ?", id))

    def add(self, question: str, person: str | None, now: float, reason: str | None = None) -> None:
        insert = """INSERT INTO outbox (id, question, person, reason, created_at, due_at, attempts)
            VALUES (?, ?, ?, ?, ?, ?, 0)"""
        self.database.run(insert, str(uuid.uuid4()), question, person, reason, *[milliseconds(now)] * 2)

    def due(self, now: float, limit: int = -1) -> list[Notification]:
        """Return those that are due, the longest overdue first. A negative limit means all of them."""
        columns = ", ".join(Notification._fields)
        query = f"SELECT {columns} FROM outbox WHERE due_at <= ? ORDER BY due_at, rowid LIMIT ?"
        return list(map(Notification._make, self.database.run(query, milliseconds(now), limit)))

    def begin_attempt(self, id: str, message: str) -> None:
        self.database.run("UPDATE outbox SET message = ? WHERE id = ?", message, id)

    def retry(self, id: str, due: float, cause: str) -> None:
        update = "UPDATE outbox SET attempts = attempts + 1, due_at = ?, cause = ? WHERE id = ?"
        self.database.run(update, milliseconds(due), cause, id)

    def remove(self, id: str) -> None:
        self.database.run("DELETE FROM outbox WHERE id = ?", id)

    def finish(self, queued: Notification, outcome: str, channel: str, now: float) -> None:
        """Take a notification out of the queue, and log it as "sent" or "withdrawn"."""
        insert = "INSERT INTO finished_deliveries SELECT question, person, ?, ?, ? FROM outbox WHERE id = ?"
        self.database.run(insert, outcome, channel, milliseconds(now), queued.id)
        self.remove(queued.id)

    def postpone_new(self, question: str, now: float, seconds: float) -> None:
        """Delay the notifications about a question that were queued at the time `now`."""
        update = "UPDATE outbox SET due_at = ? WHERE question = ? AND created_at = ?"
        self.database.run(update, milliseconds(now + seconds), question, milliseconds(now))

    def cancel(self, question: str, person: str) -> None:
        """Drop a person's queued notification about a question, without a trace."""
        self.database.run("DELETE FROM outbox WHERE question = ? AND person = ?", question, person)

    def of_question(self, question: str) -> list[Delivery]:
        """Return every notification about a question: the ended ones, oldest first, and then the queued."""
        ended = """SELECT person, outcome, finished_at, channel, NULL FROM finished_deliveries
            WHERE question = ?1 UNION ALL
            SELECT person, 'failed', failed_at, NULL, cause FROM failed_deliveries WHERE question = ?1
            ORDER BY 3"""
        queued = """SELECT person, iif(attempts, 'retrying', iif(message IS NULL, 'waiting', 'sending')),
            due_at, NULL, cause FROM outbox WHERE question = ? ORDER BY rowid"""
        return [Delivery(*row) for query in (ended, queued) for row in self.database.run(query, question)]

    def abandon(self, id: str, now: float) -> None:
        """Move a notification whose last attempt has failed to the failed deliveries, for 30 days."""
        oldest = milliseconds(now - _DELIVERY_RETENTION)
        self.database.run("DELETE FROM failed_deliveries WHERE failed_at < ?", oldest)
        insert = f"INSERT INTO failed_deliveries SELECT {', '.join(_LISTED)}, ? FROM outbox WHERE id = ?"
        self.database.run(insert, milliseconds(now), id)
        self.remove(id)

    def failed_count(self) -> int:
        return int(self.database.value("SELECT count(*) FROM failed_deliveries"))

    def unreached(self, question: str) -> list[str]:
        """Return the people whose notification about a question could not be delivered."""
        query = "SELECT person FROM failed_deliveries WHERE question = ? AND person NOT NULL"
        return [person for (person,) in self.database.run(query, question)]

    def listing(self) -> list[dict[str, Any]]:
        """Return the "waiting", "retrying" and "failed" notifications as JSON objects, oldest first."""
        columns = ", ".join(_LISTED)
        query = f"""SELECT {columns}, iif(attempts, 'retrying', 'waiting') FROM outbox
            UNION ALL SELECT {columns}, 'failed' FROM failed_deliveries ORDER BY created_at"""
        rows = (dict(zip((*_LISTED, "status"), row, strict=True)) for row in self.database.run(query))
        return [row | {"created_at": iso_time(row["created_at"])} for row in rows]


def is_first_delivery(database: Database, key: str, now: float) -> bool:
    """Record a webhook delivery. Returns False if one with this key came in the last 30 days."""
    oldest = milliseconds(now - _DELIVERY_RETENTION)
    database.run("DELETE FROM webhook_deliveries WHERE received_at < ?", oldest)
    insert = "INSERT OR IGNORE INTO webhook_deliveries VALUES (?, ?) RETURNING 1"
    return bool(database.run(insert, key, milliseconds(now)))
