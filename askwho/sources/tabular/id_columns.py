"""Decides which column of a user's table identifies a row, and refuses an id column that does not."""

import polars as pl

from askwho.errors import InputError
from askwho.sources.chunks import rows_sharing_a_hash
from askwho.sources.rows import Rows, excerpt
from askwho.sources.schema import TEXT
from askwho.sources.tabular.coerce import typed

# Two or more posts, and over this share of a table, must be lost before its id column is taken to be wrong.
_MAX_LOST_SHARE = 0.1
# Reddit writes a reference to a comment as t1_ID, and to a submission as t3_ID.
_REDDIT_PREFIX = "^t[13]_"
_REDDIT_REMOVED = ("[deleted]", "[removed]")


def with_own_ids(rows: Rows, holds_answers: bool) -> Rows:
    """Choose between two id columns, such as `post_id` and `comment_id`.

    Args:
        rows: A table of posts. `reply_id` holds its second id column, if it has one.
        holds_answers: Whether the table's name says that it holds answers.

    Returns:
        The rows without `reply_id`. If that column is the one that tells rows apart, it has become `id`, and
        the first has become `thread`. A row without a reply id is then the thread's question.
    """
    columns = rows.frame.columns
    if "reply_id" not in columns:
        return rows
    keys = typed(rows, dict.fromkeys(("id", "reply_id", "parent_id"), TEXT)).frame
    first, own = keys["id"], keys["reply_id"].fill_null(keys["id"])
    frame = rows.frame.drop("reply_id")
    needs_link = holds_answers and "thread" not in columns and keys["reply_id"].count() > 0
    if not (needs_link or own.n_unique() > first.n_unique()):
        return rows.with_frame(frame)
    frame = frame.with_columns(id=own)
    if "thread" not in columns:
        frame = frame.with_columns(thread=first)
    if "parent_id" in columns:
        # A top-level comment has no parent comment. It replies to the post, if the table has a row for that.
        is_post = keys["reply_id"].is_null()
        has_post = ~is_post & first.is_in(first.filter(is_post).implode())
        frame = frame.with_columns(parent_id=pl.coalesce(keys["parent_id"], pl.when(has_post).then(first)))
    return rows.with_frame(frame)


def without_reddit_prefixes(rows: Rows) -> Rows:
    """Link Reddit's comments to their submissions' bare ids, and drop the notices of removed text."""
    links = [name for name in ("thread", "parent_id") if rows.frame.schema.get(name) == TEXT]
    if not links or "id" not in rows.frame.columns:
        return rows
    parents = rows.frame.select(pl.coalesce(pl.col(links).replace("", None))).to_series()
    if not parents.count() or not parents.str.contains(_REDDIT_PREFIX).all():
        return rows
    if typed(rows, {"id": TEXT}).frame["id"].str.contains(_REDDIT_PREFIX).any():
        return rows
    frame = rows.frame.drop(links).with_columns(parent_id=parents.str.replace(_REDDIT_PREFIX, ""))
    if frame.schema.get("body") == TEXT:
        frame = frame.with_columns(pl.col("body").replace(_REDDIT_REMOVED, None))
    return rows.with_frame(frame)


def require_distinct_ids(rows: Rows) -> None:
    """Raise an `InputError` if many rows share an id with a post of another time.

    Copies and edits of one post have the same creation time, so they do not count.
    """
    if not {"id", "created_at"} <= set(rows.frame.columns):
        return
    ids = typed(rows, {"id": TEXT}).frame["id"]
    suspects = rows_sharing_a_hash(ids)
    if suspects.is_empty():
        return
    keys = pl.DataFrame([ids[suspects], rows.frame["created_at"][suspects]])
    is_lost = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    is_lost &= ~keys["id"].is_first_distinct() & keys["id"].is_not_null()
    lost = int(is_lost.sum())
    if lost > max(1, _MAX_LOST_SHARE * len(ids)):
        index = suspects.filter(is_lost)[0]
        raise InputError(
            f"{rows.place(index)}: id {excerpt(ids[index])} is also that of a post of another time, as in "
            f"{lost:,} of {len(ids):,} rows; name the column that is unique to a post with --column id=NAME"
        )
