"""The one rule for which version of a post wins, whichever way the versions arrive.

1. The version with the later edit time wins: the latest of `created_at`, `updated_at` and `deleted_at`.
2. Between equals the later arrival wins, unless it comes from an export that ends before the held version
   was seen. A deletion wins every tie.
3. Platforms do not date a reopening. So a closing holds until a version is edited after it, or comes from a
   source that reaches past both the closing and the time when it was seen. A closing that is dated after
   the held version was edited and seen counts, however early its export ends.

Rows of the side tables have no edit time, so the second rule alone decides between them. Documents do not
come with an export that could date them, so their later arrival always wins. So does that of a hold.
"""

from typing import NamedTuple

import orjson

from askwho.store.schema import COMMENTS, DOCUMENTS, HOLDS, POSTS, Post, Row, Table

# An update need not repeat these.
_KEPT_IF_MISSING = ("author_name", "url", "score", "accepted", "views", "comments", "favorites")


class Provenance(NamedTuple):
    """What is known about the source of a version."""

    # The time of the source's last post; for a webhook, the present.
    reaches: int
    # The `as_of` that its rows get.
    as_of: int
    # Whether it is a copy of the community at some time, rather than a list of changes.
    is_export: bool = False
    # Whether it was given to `index`, and so is the whole truth up to its last post.
    is_truth: bool = False

    @classmethod
    def of(cls, row: Row) -> "Provenance":
        """The provenance of a row that is in the store."""
        return cls(row.as_of, row.as_of)

    def is_older_than(self, held: Row) -> bool:
        return self.is_export and self.reaches < held.as_of


def edited_at(post: Post) -> int:
    return max(post.created_at, post.updated_at or post.created_at, post.deleted_at or post.created_at)


def _as_kept(table: Table, row: Row) -> Row:
    """A deleted post keeps no text, and a hold without a reason is lifted."""
    if table is POSTS and row.deleted_at is not None:
        return POSTS.without_text(row)
    return row._replace(absent=1) if table is HOLDS and row.reason is None else row


def winning_version(table: Table, held: Row | None, given: Row, source: Provenance) -> Row:
    """The row to keep, given the one held under the same id: `held` itself if nothing changes."""
    if held is None:
        return tuple.__new__(table.row, (*_as_kept(table, given)[:-1], source.as_of))
    if table in (DOCUMENTS, HOLDS):
        winner = given
    elif held.absent:
        # A whole export has shown that it is gone, and an older source cannot know better.
        winner = given if source.is_truth or source.reaches >= held.as_of else held
        if table is POSTS and winner is given and held.deleted_at is not None:
            # Its deletion has a date, which still counts.
            winner = _winning_post(held, given, source)
    elif table is POSTS:
        winner = _winning_post(held, given, source)
    else:
        winner = held if source.is_older_than(held) else given
    winner = _as_kept(table, winner)
    if table in (POSTS, COMMENTS) and held.created_at == winner.created_at:
        winner = _with_authorship(table, held, winner)
    if winner[:-1] == held[:-1]:
        return held
    return table.row(*winner[:-1], max(source.as_of, 0 if source.is_truth else held.as_of))


def _winning_post(held: Post, given: Post, source: Provenance) -> Post:
    held_at, given_at = edited_at(held), edited_at(given)
    if given_at == held_at and _lacks_only_the_body(held, given):
        given = given._replace(word_counts=held.word_counts)
    if source.is_truth and source.reaches >= max(held.as_of, held_at, held.closed_at or held_at):
        return given
    if given_at != held_at:
        given_wins = given_at > held_at
    elif held.deleted_at is not None or given.deleted_at is not None:
        given_wins = held.deleted_at is None
    else:
        given_wins = not source.is_older_than(held)

    if not given_wins:
        closes = (
            given.closed_at is not None
            and given.closed_at > held_at
            and (given.closed_at > held.as_of or not source.is_older_than(held))
        )
        return held._replace(closed_at=given.closed_at) if closes and held.closed_at is None else held
    kept = {name: getattr(held, name) for name in _KEPT_IF_MISSING if getattr(given, name) is None}
    if given.author != held.author:
        kept.pop("author_name", None)
    if held.closed_at is not None and given.closed_at is None:
        reopens = given_at > max(held.closed_at, held_at) or source.reaches > max(held.closed_at, held.as_of)
        kept["closed_at"] = None if reopens else held.closed_at
    return given._replace(**kept, received=max(given.received, held.received))


def _lacks_only_the_body(held: Post, given: Post) -> bool:
    """Whether `held` has word counts in place of its text, and `given` would add nothing to them."""
    if held.word_counts is None or given.body is not None or given.title != held.title:
        return False
    held_tags, given_tags = (
        {tag.lower() for tag in orjson.loads(post.tags or "[]")} for post in (held, given)
    )
    return given_tags <= held_tags


def _with_authorship(table: Table, held: Row, winner: Row) -> Row:
    """Keep track of who wrote a post or comment after its platform has anonymised it."""
    if held.forgotten:
        return forgotten_version(table, winner)
    if winner.author is None and (author := held.author or held.former_author):
        return winner._replace(former_author=author)
    return winner


def forgotten_version(table: Table, row: Row) -> Row:
    """What stays of a forgotten person's post or comment: its id and date, which keep it from coming back.

    A question stays in the community, closed, so that other people's answers to it still count.
    """
    if table is COMMENTS:
        return COMMENTS.row(row.id, row.post_id, None, row.created_at, forgotten=1, absent=1, as_of=row.as_of)
    is_question = row.parent_id is None
    return Post(
        row.id,
        row.parent_id,
        None,
        row.created_at,
        updated_at=row.updated_at,
        closed_at=row.created_at if is_question else None,
        deleted_at=row.deleted_at,
        received=row.received,
        forgotten=1,
        absent=int(row.absent or not is_question),
        as_of=row.as_of,
    )
