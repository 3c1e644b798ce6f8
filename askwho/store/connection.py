"""What a folder remembers about the community that it pulls from. It holds no secret."""

from collections.abc import Collection
from typing import Any, NamedTuple

from askwho.store.facts import Facts
from askwho.store.schema import POSTS, Post

_CONNECTION, _ROUTING, _LAST_SYNC, _READ_AT = "connection", "routing", "last_sync", "read_again_at"


class Connection(NamedTuple):
    """Where a folder's posts come from, and how far they have been pulled.

    Attributes:
        url: The community's address.
        platform: The name of its connector.
        cursor: Where the next pull goes on.
        prefix: What the site's post ids begin with in this folder.
        is_complete: Whether the first pull has reached its end.
        restart_from: A cursor that the next pull takes instead. A pull that is under way cannot overwrite it.
    """

    url: str
    platform: str
    cursor: dict[str, Any]
    prefix: str = ""
    is_complete: bool = False
    restart_from: dict[str, Any] | None = None


class LastSync(NamedTuple):
    """The outcome of the latest pull. Times are seconds since 1970, and `error` is None after a success."""

    at: float
    error: str | None
    succeeded_at: float | None


def connection_of(facts: Facts) -> Connection | None:
    """Return the folder's connection, or None if it has none."""
    stored = facts.state(_CONNECTION)
    return Connection(**stored) if stored else None


def is_connected(facts: Facts) -> bool:
    """Return whether the folder has a connection whose first pull is complete."""
    connection = connection_of(facts)
    return connection is not None and connection.is_complete


def save_connection(facts: Facts, connection: Connection) -> None:
    with facts.database.transaction():
        facts.set_state(_CONNECTION, connection._asdict())


def saved_routing(facts: Facts) -> dict[str, Any]:
    """Return the routing options that `connect` was given, by name, such as `{"daily_cap": 2}`."""
    return dict(facts.state(_ROUTING, {}))


def save_routing(facts: Facts, options: dict[str, Any]) -> None:
    """Add routing options to the saved ones, replacing those of the same name."""
    with facts.database.transaction():
        facts.set_state(_ROUTING, saved_routing(facts) | options)


def last_sync(facts: Facts) -> LastSync | None:
    stored = facts.state(_LAST_SYNC)
    return LastSync(**stored) if stored else None


def record_sync(facts: Facts, now: float, error: str | None) -> None:
    with facts.database.transaction():
        before = last_sync(facts)
        succeeded_at = now if error is None else before.succeeded_at if before else None
        facts.set_state(_LAST_SYNC, LastSync(now, error, succeeded_at)._asdict())


def replies_to(facts: Facts, questions: Collection[Post]) -> list[Post]:
    """Return the live replies to these questions."""
    if not questions:
        return []
    ids, since = {question.id for question in questions}, min(question.created_at for question in questions)
    query = "SELECT id, parent_id FROM posts WHERE created_at >= ? AND deleted_at IS NULL"
    replies = [id for id, parent in facts.database.run(query, since) if parent in ids]
    return list(facts.current(POSTS, replies).values())


def questions_since(facts: Facts, since: int) -> list[tuple[str, int]]:
    """Return the id and time of each live question asked since a time in milliseconds, newest first."""
    return facts.database.run(
        """SELECT id, created_at FROM posts WHERE created_at >= ? AND parent_id IS NULL
        AND deleted_at IS NULL ORDER BY created_at DESC""",
        since,
    )


def delays_of_first_replies(facts: Facts, since: int) -> list[int]:
    """Return the milliseconds until somebody else first replied, for the questions asked since a time.

    Questions without a reply are left out, and so are those that anybody was asked to answer.
    """
    query = """SELECT min(reply.created_at) - question.created_at
        FROM posts AS reply JOIN posts AS question ON question.id = reply.parent_id
        WHERE reply.created_at >= ?1 AND question.created_at BETWEEN ?1 AND reply.created_at
        AND reply.author NOT NULL AND reply.author IS NOT question.author AND reply.deleted_at IS NULL
        AND question.id NOT IN (SELECT question FROM assignments) GROUP BY question.id"""
    return [delay for (delay,) in facts.database.run(query, since)]


def least_recently_read(facts: Facts, since: int, limit: int) -> list[str]:
    """Return those of the `watched_questions` whose turn it is to be read again."""
    read_at = facts.state(_READ_AT, {})
    return sorted(watched_questions(facts, since), key=lambda id: read_at.get(id, 0))[:limit]


def mark_read(facts: Facts, questions: Collection[str], since: int, now: float) -> None:
    """Record that these questions were read again, and forget those that no longer need to be."""
    with facts.database.transaction():
        read_at = facts.state(_READ_AT, {}) | dict.fromkeys(questions, now)
        facts.set_state(
            _READ_AT, {id: read_at[id] for id in watched_questions(facts, since) if id in read_at}
        )


def watched_questions(facts: Facts, since: int) -> list[str]:
    """Return the questions that wait for a follow-up, then those asked since a time in milliseconds."""
    followed = facts.database.run("SELECT question FROM follow_ups ORDER BY due_at")
    return list(dict.fromkeys(row[0] for row in (*followed, *questions_since(facts, since))))
