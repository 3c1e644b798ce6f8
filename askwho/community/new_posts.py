"""Adding new posts to those that a model holds."""

from typing import cast

import polars as pl

from askwho._util.arrays import Array
from askwho._util.progress import logger
from askwho.community.data.dataset import Dataset
from askwho.community.data.erasure import IS_TOMBSTONE, Forgotten, erase
from askwho.community.tasks.base import Task
from askwho.sources import Posts, read


def _sign_of_another_community(given: Posts, held: Posts) -> str | None:
    """Return the evidence that `given` is not from the community of `held`, as a clause, or None."""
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


def with_new_posts(
    task: Task, dataset: Dataset, given: Posts, forgotten: Forgotten
) -> tuple[Dataset, Array | None]:
    """Add posts to a dataset, leaving out those of forgotten people.

    Returns:
        The new dataset, and a mask of the added rows or None if there are none. Posts from another
            community make a dataset of their own, without a mask.
    """
    held = dataset.table
    if not dataset.has("body"):
        # A model that has seen titles alone would take a body for a very long title.
        given = read(given.with_columns(body=pl.lit(None, pl.String)))
    if sign := _sign_of_another_community(given, held):
        logger.info("These posts %s, so they are judged as another community's, on their own history.", sign)
        # Post ids mean other posts there. People are left out all the same, as the signs can mislead.
        return Dataset(erase(task.scope(given), Forgotten(forgotten.people))[0]), None
    whole = Dataset(erase(_in_scope(task, read(held, given), held), forgotten)[0])
    is_new = ~whole.table["id"].is_in(held["id"].implode()).to_numpy() & ~whole.is_tombstone
    is_new &= whole.table["deleted_at"].is_null().to_numpy()
    return whole, is_new if is_new.any() else None
