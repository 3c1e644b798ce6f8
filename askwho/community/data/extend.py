"""Further posts, set beside those that a model holds."""

from typing import cast

import polars as pl

from askwho._util.arrays import Array
from askwho._util.progress import logger
from askwho.community.data.dataset import Record
from askwho.community.storage.erasure import IS_TOMBSTONE, Forgotten, erase
from askwho.community.tasks.base import Task
from askwho.sources import Posts, read


def _sign_of_another_community(given: Posts, held: Posts) -> str | None:
    given_sites, held_sites = (set(table.side.sites["site"].drop_nulls()) for table in (given, held))
    if given_sites and held_sites:
        return "name another site" if given_sites.isdisjoint(held_sites) else None
    shared = given.join(held, on="id")
    if len(shared):
        agreeing = (shared["created_at"] == shared["created_at_right"]).sum()
        return "have the model's ids with other dates" if agreeing < len(shared) / 2 else None
    # Posts may arrive late, so an early date counts only where they do not answer the model's questions.
    threads = given.join(held, left_on="parent_id", right_on="id")
    answered = (threads["created_at"] >= threads["created_at_right"]).sum()
    if given.is_empty() or answered or given["created_at"][-1] >= held["created_at"][-1]:
        return None
    return "end before the model's and share no thread with them"


def _in_scope(task: Task, posts: Posts, held: Posts) -> Posts:
    """The posts that the task covers. A tombstone has lost its tags, but its thread stays in scope."""
    scoped = task.scope(posts)
    if len(scoped) == len(posts):
        return scoped
    threads = pl.concat([scoped["id"], held.filter(IS_TOMBSTONE)["id"]])
    return cast(Posts, posts.filter(pl.coalesce("parent_id", "id").is_in(threads.implode())))


def extended(task: Task, record: Record, given: Posts, forgotten: Forgotten) -> tuple[Record, Array | None]:
    """The record with these posts in it, and which rows they added. Another community stands alone.

    Forgotten people's posts are left out.
    """
    held = record.table
    if not record.has("body"):
        # A model that has seen titles alone would take a body for a very long title.
        given = read(given.with_columns(body=pl.lit(None, pl.String)))
    if sign := _sign_of_another_community(given, held):
        logger.info("These posts %s, so they are judged as another community's, on their own history.", sign)
        # Post ids mean other posts there. People are left out all the same, as the signs can mislead.
        return Record(erase(task.scope(given), Forgotten(forgotten.people))[0]), None
    whole = Record(erase(_in_scope(task, read(held, given), held), forgotten)[0])
    is_new = ~whole.table["id"].is_in(held["id"].implode()).to_numpy() & ~whole.is_tombstone
    return whole, is_new if is_new.any() else None
