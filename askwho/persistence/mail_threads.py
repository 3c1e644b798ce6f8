"""Joins the mails of an update to the threads that a store holds, by their references or their subject."""

import re
from datetime import UTC, datetime

import polars as pl

from askwho.sources.formats.mail.threads import REPLY_WINDOW, parents
from askwho.sources.mail_links import Mail, MailLinks
from askwho.sources.normalise.merge import thread_roots
from askwho.sources.schema import POSTS_SCHEMA, Posts
from askwho.store.facts import Facts
from askwho.store.schema import POSTS, Post, milliseconds

_MAIL_ID = re.compile(r"[0-9a-f]{16}")


def with_held_threads(facts: Facts, posts: Posts, links: MailLinks) -> Posts:
    """Return the posts, with their mails threaded as if they had been read along with the held ones."""
    if not links.headers:
        return posts
    frame = pl.DataFrame(posts)
    full_ids = {id.rpartition(":")[2]: id for id in frame["id"]}
    if not (mails := {mail.id: mail for mail in links.headers if mail.id in full_ids}):
        return posts
    first = next(iter(mails))
    prefix = full_ids[first].removesuffix(first)
    if not (held := _held_around(facts, list(mails.values()), prefix)):
        return posts

    others = [_as_mail(id, held, prefix) for id in held if id not in mails]
    parent_of = parents([*others, *mails.values()])
    for id, post in held.items():
        # A held reply that is read again keeps its thread, unless a mail that it answers is at hand.
        if id not in mails or (post.parent_id and parent_of[id] not in parent_of):
            parent_of[id] = post.parent_id and post.parent_id.removeprefix(prefix)
    ids = pl.Series(list(parent_of))
    roots, in_cycle = thread_roots(ids, pl.Series(list(parent_of.values()), dtype=pl.String))
    rows = [
        (prefix + id, prefix + root, None, None)
        if root
        else (prefix + id, None, mails[id].title or None, list(mails[id].tags) or None)
        for id, root, is_in_cycle in zip(ids, roots, in_cycle, strict=True)
        if id in mails and not is_in_cycle
    ]
    schema = {name: POSTS_SCHEMA[name] for name in ("id", "parent_id", "title", "tags")}
    # The other rows stay as they were read, with whatever the caller has changed in them.
    moved = pl.DataFrame(rows, schema, orient="row").join(
        frame, on=["id", "parent_id"], how="anti", nulls_equal=True
    )
    frame = frame.update(moved, on="id", include_nulls=True)
    return Posts.wrap(frame, posts.side, posts.summary, checked=True)


def _held_around(facts: Facts, mails: list[Mail], prefix: str) -> dict[str, Post]:
    """Return, the held mails that these refer to or may follow, and their questions, by bare id."""
    times = [mail.sent_at for mail in mails]
    period = milliseconds((min(times) - REPLY_WINDOW).timestamp()), milliseconds(max(times).timestamp())
    held = {
        post.id: post
        for post in facts.select(POSTS, "absent = 0 AND created_at BETWEEN ? AND ?", *period)
        if post.id.startswith(prefix) and _MAIL_ID.fullmatch(post.id, len(prefix))
    }
    held |= facts.current(POSTS, {prefix + id for mail in mails for id in (mail.id, *mail.references)})
    held |= facts.current(POSTS, {post.parent_id for post in held.values() if post.parent_id})
    return {id.removeprefix(prefix): post for id, post in held.items()}


def _as_mail(id: str, held: dict[str, Post], prefix: str) -> Mail:
    """Return a held mail's headers. A reply's own subject is not stored, so it takes its question's."""
    post = held[id]
    question = (post.parent_id or post.id).removeprefix(prefix)
    title = held[question].title if question in held else None
    sent_at = datetime.fromtimestamp(post.created_at / 1000, UTC)
    return Mail(id, sent_at, title or "", False, (question,) if post.parent_id else ())
