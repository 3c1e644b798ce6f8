"""Removing forgotten people from a posts table and its side tables."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from askwho.sources import Posts, Summary
from askwho.sources.merged_accounts import merged_groups
from askwho.sources.schema import POSTS_SCHEMA
from askwho.store.facts import fingerprint

_ERASED_COLUMNS = [name for name in POSTS_SCHEMA if name not in ("id", "created_at")]
# A question of which only the id and the date are left, so that its answers still count.
IS_TOMBSTONE = pl.all_horizontal(pl.col(_ERASED_COLUMNS).is_null())


class Forgotten(NamedTuple):
    """Fingerprints of people, and the ids of their posts, which a later export may give without an author."""

    people: frozenset[str] = frozenset()
    posts: frozenset[str] = frozenset()


def people_among(posts: Posts, fingerprints: frozenset[str]) -> list[str]:
    """The ids, in any of the tables, that have one of these fingerprints."""
    side = posts.side
    columns = (
        posts["author"],
        side.people["id"],
        side.comments["author"],
        side.documents["author"],
        side.merges["person"],
        *side.friendships["person", "friend"],
    )
    return [id for id in pl.concat(columns).drop_nulls().unique() if fingerprint(id) in fingerprints]


def erase(posts: Posts, forgotten: Forgotten) -> tuple[Posts, Forgotten]:
    """Return the tables without these people, and `forgotten` with the ids of the erased posts added.

    Their questions become tombstones. Their answers, comments, profiles and friendships are dropped, and so
    are the votes on their posts. A merged person loses all their accounts.
    """
    if not (forgotten.people or forgotten.posts):
        return posts, forgotten
    people, side = people_among(posts, forgotten.people), posts.side
    people += [account for group in merged_groups(posts) if set(group) & set(people) for account in group]

    def is_theirs(column: str) -> pl.Expr:
        return pl.col(column).is_in(people).fill_null(False)

    ids = forgotten.posts.union(posts.filter(is_theirs("author"))["id"])
    is_erased = pl.col("id").is_in(list(ids))
    frame = (
        pl.DataFrame(posts)
        .filter(~is_erased | pl.col("parent_id").is_null())
        .with_columns(pl.when(~is_erased).then(name).alias(name) for name in _ERASED_COLUMNS)
    )
    side = replace(
        side,
        people=side.people.filter(~is_theirs("id")),
        votes=side.votes.filter(~pl.col("post_id").is_in(list(ids))),
        comments=side.comments.filter(~is_theirs("author")),
        documents=side.documents.filter(~is_theirs("author")),
        friendships=side.friendships.filter(~is_theirs("person") & ~is_theirs("friend")),
        merges=side.merges.filter(~is_theirs("person")),
    )
    fingerprints = forgotten.people.union(map(fingerprint, people))
    return Posts.wrap(frame, side, Summary(), checked=True), Forgotten(fingerprints, ids)


def erase_posts(posts: Posts, ids: pl.Series) -> Posts:
    """Return the tables without these posts, their votes and their comments. Questions become tombstones."""
    erased, _ = erase(posts, Forgotten(posts=frozenset(ids)))
    comments = erased.side.comments.filter(~pl.col("post_id").is_in(ids.implode()))
    return Posts.wrap(erased, replace(erased.side, comments=comments), Summary(), checked=True)
