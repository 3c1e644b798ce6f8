"""Joins the mails of an update to the threads that a store holds, by their references or their subject."""

import re
from bisect import bisect_right
from collections import defaultdict
from datetime import UTC, datetime

import polars as pl

from askwho.sources.formats.mail.threads import REPLY_WINDOW, continues, subject_key
from askwho.sources.mail_links import Mail, MailLinks
from askwho.sources.schema import Posts
from askwho.store.facts import Facts
from askwho.store.schema import POSTS, milliseconds

_MAIL_ID = re.compile(r"[0-9a-f]{16}")


def with_held_threads(facts: Facts, posts: Posts, links: MailLinks) -> Posts:
    """Return the posts, in which mails whose thread was not read with them answer a held question."""
    if not links.loose:
        return posts
    bare_ids = pl.col("id").str.split(":").list.last()
    loose = pl.DataFrame(posts).filter(bare_ids.is_in([mail.id for mail in links.loose]))
    if loose.is_empty():
        return posts
    site, colon, _ = loose["id"][0].rpartition(":")
    prefix = site + colon
    held = facts.current(POSTS, [prefix + id for mail in links.loose for id in (mail.id, *mail.references)])
    activity = _activity(facts, links.loose, prefix)
    # For the topmost id of each thread among the posts, the held question that takes its place.
    questions: dict[str, str] = {}
    for mail in links.loose:
        own, references = prefix + mail.id, [prefix + id for id in mail.references]
        if referred := next((held[id] for id in reversed(references) if id in held), None):
            question = referred.parent_id or referred.id
        elif own in held:
            question = held[own].parent_id
        else:
            question = _by_subject(mail, activity.get(subject_key(mail.title), []))
        if question and question != own:
            questions.setdefault(references[0] if references else own, question)
    if not questions:
        return posts
    joined = pl.coalesce("parent_id", "id").replace_strict(questions, default=None)
    frame = pl.DataFrame(posts).with_columns(
        pl.when(joined.is_null()).then(pl.col("title", "tags")).name.keep(),
        parent_id=pl.coalesce(joined, "parent_id"),
    )
    return Posts.wrap(frame, posts.side, posts.summary, checked=True)


def _activity(facts: Facts, mails: list[Mail], prefix: str) -> dict[str, list[tuple[int, str]]]:
    """Map each subject to the time and question of every held mail that is recent enough, oldest first."""
    times = [mail.sent_at for mail in mails]
    period = milliseconds((min(times) - REPLY_WINDOW).timestamp()), milliseconds(max(times).timestamp())
    recent = sorted(
        (post.created_at, post.parent_id or post.id)
        for post in facts.select(POSTS, "absent = 0 AND created_at BETWEEN ? AND ?", *period)
        if post.id.startswith(prefix) and _MAIL_ID.fullmatch(post.id, len(prefix))
    )
    questions = facts.current(POSTS, list({question for _, question in recent}))
    activity = defaultdict(list)
    for time, id in recent:
        if id in questions and questions[id].title:
            activity[subject_key(questions[id].title)].append((time, id))
    return activity


def _by_subject(mail: Mail, activity: list[tuple[int, str]]) -> str | None:
    earlier = bisect_right(activity, milliseconds(mail.sent_at.timestamp()), key=lambda each: each[0])
    if not earlier:
        return None
    time, question = activity[earlier - 1]
    return question if continues(mail, datetime.fromtimestamp(time / 1000, UTC)) else None
