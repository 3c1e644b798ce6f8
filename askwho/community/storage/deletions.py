"""Removes from a saved model the posts that have been deleted since it was saved."""

import os

import polars as pl

from askwho._util.progress import logger
from askwho._util.text import counted
from askwho.community.data.erasure import IS_TOMBSTONE, erase_posts
from askwho.community.storage import store as storage
from askwho.sources import Posts
from askwho.sources.schema import TIME
from askwho.store.facts import Facts
from askwho.store.removed_posts import removed_posts

# Another community's post may have the same id, but not the same time too.
_KEY = {"id": pl.String(), "created_at": TIME}


def erase_deleted(folder: str | os.PathLike[str], given: Posts) -> None:
    """Erase the posts that a later source marks as deleted, or that a later dump of the whole site lacks."""
    with storage.opened(folder) as store:
        deleted = given.filter(pl.col("deleted_at").is_not_null()).select(*_KEY)
        _erase(store, pl.concat([deleted, *_lacking(store.facts.posts, given)]))


def erase_deleted_in_index(folder: str | os.PathLike[str], facts: Facts) -> None:
    """Erase the posts that an index holds as deleted, or has taken out."""
    if removed := removed_posts(facts):
        keys = pl.DataFrame(removed, {"id": pl.String, "created_at": pl.Int64}, orient="row")
        with storage.opened(folder) as store:
            _erase(store, keys.with_columns(pl.col("created_at").cast(TIME)))


def _lacking(held: Posts, given: Posts) -> list[pl.DataFrame]:
    """Return the keys of the held posts that are missing from each site that `given` has whole."""
    found, prefixes = [], set(held.side.sites["prefix"].drop_nulls())
    for prefix in given.summary.whole_sites:
        others = (~pl.col("id").str.starts_with(other) for other in prefixes - {prefix})
        dump = given.filter(pl.col("id").str.starts_with(prefix)).select(*_KEY)
        covered = held.select(*_KEY).filter(
            pl.col("id").str.starts_with(prefix), pl.col("created_at") <= dump["created_at"].max(), *others
        )
        lacking = covered.join(dump, on="id", how="anti")
        # An excerpt in the dump's format is not the whole site, nor is another site's dump.
        if len(lacking) <= len(covered.join(dump, on=list(_KEY))):
            found.append(lacking)
    return found


def _erase(store: storage.ModelStore, keys: pl.DataFrame) -> None:
    """Erase the held posts among these. Those that were deleted before training stay, as they are labels."""
    held, name = store.facts.posts, store.directory.name
    ids = held.filter(pl.col("deleted_at").is_null(), ~IS_TOMBSTONE).join(keys, on=list(_KEY), how="semi")[
        "id"
    ]
    if ids.is_empty():
        return
    count = counted(len(ids), "deleted post")
    if not store.directory.is_writable:
        logger.warning("%s: is read-only, so it keeps the text of %s", name, count)
        return
    store.replace_posts(erase_posts(held, ids))
    logger.info("%s: erased %s", name, count)
