"""Questions that must not be routed: those that are held, and threads that are taken out altogether."""

import json
from collections.abc import Collection

from askwho._util.time import DAY
from askwho.store.facts import Facts
from askwho.store.schema import COMMENTS, HOLDS, POSTS, Changes, Row, Table, milliseconds


def hold_reason(facts: Facts, question: str) -> str | None:
    """Return why a question is held, such as "announcement", or None if it is not."""
    hold = facts.current(HOLDS, [question]).get(question)
    return hold.reason if hold else None


def held_questions(facts: Facts) -> dict[str, str]:
    """Return the reason for each question that is held, by its id."""
    return {hold.id: hold.reason for hold in facts.current_rows(HOLDS)}


def is_in_flood(facts: Facts, question: str, most: int) -> bool:
    """Return whether `most` questions by the same author, dated within a day of this one, came before it.

    Questions without an author count as one account's. Deleted questions count, so that deleting and posting
    again gains nothing. Held ones do not. A question that the store lacks is in no flood.
    """
    query = """SELECT 1 FROM posts AS own, posts_versions AS other
        WHERE own.id = ? AND other.created_at > own.created_at - ? AND other.created_at < own.created_at + ?
        AND +other.change < own.change AND other.parent_id IS NULL AND NOT other.forgotten
        AND coalesce(other.author, other.former_author) IS coalesce(own.author, own.former_author)
        AND NOT EXISTS (SELECT 1 FROM holds WHERE holds.id = other.id) LIMIT ?"""
    return len(facts.database.run(query, question, milliseconds(DAY), milliseconds(DAY), most)) == most


def take_out_threads(facts: Facts, questions: Collection[str], seen_at: int) -> Changes:
    """Remove threads that are deleted or no longer public, with the text of their replies and comments.

    Unlike a deleted post, a thread comes back when a later pull or webhook gives it again, with its own
    `seen_at`. An export whose last post is older than `seen_at` does not restore it.

    Args:
        facts: The store. Outside a transaction the changes are staged.
        questions: The ids of the questions, with their site's prefix. Unknown ones are ignored.
        seen_at: The present, in milliseconds since 1970.

    Returns:
        The rows that changed, for `CachedIndex.apply`.
    """
    facts.start_staging()
    # Finding replies reads the whole table, so it is done only for questions that are there.
    if not (held := facts.current(POSTS, questions)):
        return {}
    posts = [
        *held.values(),
        *(row for row in _rows_under(facts, POSTS, "parent_id", held) if row.id not in held),
    ]
    found = {
        POSTS: posts,
        COMMENTS: _rows_under(facts, COMMENTS, "post_id", {post.id for post in posts}),
        HOLDS: list(facts.current(HOLDS, held).values()),
    }
    changes = {
        table: [table.without_text(row)._replace(absent=1, as_of=seen_at) for row in rows]
        for table, rows in found.items()
    }
    for table, rows in changes.items():
        facts.put(table, rows)
    return changes


def _rows_under(facts: Facts, table: Table, column: str, parents: Collection[str]) -> list[Row]:
    """Return the current rows, written or staged, whose `column` holds one of these ids."""
    written = facts.select(table, f"{column} IN (SELECT value FROM json_each(?))", json.dumps(list(parents)))
    rows = {row.id: row for row in written + facts.staged(table)}
    return [row for row in rows.values() if not row.absent and getattr(row, column) in parents]
