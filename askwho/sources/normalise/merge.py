"""Validates exports and merges them into one posts table.

One post that the service receives takes this path too. Each Polars expression costs tens of microseconds
however few rows it has, so steps first check cheaply, as with `has_nulls`, whether they have work to do.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from askwho.errors import InputError
from askwho.sources.chunks import aligned, reorder_in_place, rows_sharing_a_hash
from askwho.sources.normalise.bots import is_bot
from askwho.sources.normalise.placeholders import by_placeholders, telling_names
from askwho.sources.normalise.site_ids import Site, assign_sites, sites_table
from askwho.sources.options import ReadOptions
from askwho.sources.rows import PLACE, Export, Rows, joined
from askwho.sources.schema import POSTS_SCHEMA, REQUIRED_COLUMNS, SIDE_KEYS, SIDE_SCHEMAS, Posts, SideTables
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import null_where, typed


def normalise(exports: Iterable[Export], summary: Summary, options: ReadOptions) -> Posts:
    """Convert the exports' columns to their types, prefix their ids by site, and merge them.

    Args:
        exports: What the formats have read. Give an iterator for a large source, so that its columns can be
            freed as they are replaced.
        summary: Receives the counts, and becomes the result's summary.
        options: The user's choices about reading.

    Returns:
        The posts, with unique ids, in time order. Every reply's parent is its question.
    """
    checked = [_checked(export, summary, options.questions_only) for export in exports]
    frame, side = _merged(*assign_sites(checked, options.site), summary)
    del checked
    return _in_time_order(frame, side, summary)


def merge(exports: Sequence[Export], sites: Sequence[Site], summary: Summary) -> Posts:
    """Merge exports whose columns already have their types, and whose ids already have their prefixes."""
    return _in_time_order(*_merged(exports, sites, summary), summary)


def _in_time_order(frame: pl.DataFrame, side: SideTables, summary: Summary) -> Posts:
    if not frame["created_at"].is_sorted(nulls_last=True):
        times = frame["created_at"].to_physical().fill_null(np.iinfo(np.int64).max)
        # NumPy's stable sort needs a third of the memory of Polars', and is quick on nearly sorted rows.
        order = pl.Series(times.to_numpy().argsort(kind="stable").astype(np.uint32))
        del times
        reorder_in_place(frame, order)
    return Posts.wrap(aligned(frame), side, summary, checked=True)


def _merged(
    exports: Sequence[Export], sites: Sequence[Site], summary: Summary
) -> tuple[pl.DataFrame, SideTables]:
    tables = {
        name: _merge_side(name, parts)
        for name in SIDE_SCHEMAS
        if (parts := [export.side[name].frame.drop(PLACE) for export in exports if name in export.side])
    }
    if exports:
        frame = _merge_posts([export.posts for export in exports], tables.get("people"), summary)
    else:
        frame = pl.DataFrame(schema=POSTS_SCHEMA)
    if "comments" in tables:
        authors = tables["comments"]["author"]
        authors = null_where(authors, by_placeholders(authors, authors.clear(len(authors))))
        tables["comments"] = tables["comments"].with_columns(authors.replace(bots_among(authors), None))
    questions = frame["parent_id"].null_count()
    summary.counts = {"questions": questions, "answers": frame.height - questions}
    summary.counts |= {name: table.height for name, table in tables.items() if table.height}
    summary.counts.pop("holds", None)
    if "documents" in summary.counts:
        summary.counts["documents"] = tables["documents"]["id"].n_unique()
    summary.prefixes = [site.prefix for site in sites if site.prefix]
    summary.whole_sites = _whole_sites(exports)
    summary.label = next((export.label for export in exports if export.label), None)
    if any(map(any, sites)):
        tables["sites"] = sites_table(sites)
    return frame, SideTables(**tables)


def _whole_sites(exports: Sequence[Export]) -> list[str]:
    """Return the prefixes of the sites whose last post is in a complete dump.

    A dump that is read with later posts does not count, because the posts between the two may be missing.
    """

    def last_post(export: Export, prefix: str) -> int:
        posts = export.posts.frame.select("id", "created_at").filter(pl.col("id").str.starts_with(prefix))
        return cast(int, posts["created_at"].dt.epoch("ms").max() or 0)

    return [
        prefix
        for prefix in dict.fromkeys(prefix for export in exports for prefix in export.whole_sites)
        if max(last_post(export, prefix) for export in exports if prefix in export.whole_sites)
        >= max((last_post(export, prefix) for export in exports if export.prefix == prefix), default=0)
    ]


def _checked(export: Export, summary: Summary, questions_only: bool) -> Export:
    side = {}
    for name, rows in export.side.items():
        rows.require(SIDE_KEYS[name])
        rows = typed(rows, SIDE_SCHEMAS[name])
        for key in SIDE_KEYS[name]:
            rows = rows.without(rows.frame[key].is_null(), f"{name} with no {key}", summary)
        side[name] = rows
    return replace(export, posts=_usable_posts(export.posts, summary, questions_only), side=side)


def _usable_posts(rows: Rows, summary: Summary, questions_only: bool) -> Rows:
    if questions_only:
        rows.require(["id", "body" if "body" in rows.frame.columns else "title"])
    else:
        rows.require(REQUIRED_COLUMNS)
    rows = typed(rows, POSTS_SCHEMA)
    for name in ["id"] if questions_only else ["id", "created_at"]:
        if not rows.frame[name].has_nulls():
            continue
        empty = rows.frame[name].is_null()
        if empty.all():
            raise InputError(f"{rows.place(0)}: {name} is empty, as in every row; fill it in")
        rows = rows.without(empty, f"no {name}", summary)
    return rows


def bots_among(*columns: pl.Series) -> list[str]:
    """Return the ids and names in the columns that are bots', ignoring any site prefix."""
    return [name for name in set(telling_names(*columns)) if is_bot(name.rpartition(":")[2])]


def _merge_posts(tables: Sequence[Rows], people: pl.DataFrame | None, summary: Summary) -> pl.DataFrame:
    rows = joined(tables)
    frame = rows.frame

    def count_and_place(mask: pl.Series) -> tuple[int, str]:
        return int(mask.sum()), rows.place_of(frame[PLACE][mask.arg_true()[0]])

    if (replaced := _replaced_versions(frame)).any():
        summary.skip("replaced by a later row with the same id", *count_and_place(replaced))
        frame = frame.filter(~replaced)

    # Some forums give a thread's first post itself as its parent.
    parents = null_where(frame["parent_id"], frame["parent_id"] == frame["id"])
    questions, in_cycle = thread_roots(frame["id"], parents)
    frame = frame.with_columns(parent_id=questions)
    if in_cycle.any():
        summary.skip("replies whose parents form a circle", *count_and_place(in_cycle))
        frame = aligned(frame).filter(~in_cycle)

    if people is not None and people.height:
        names = pl.col("author").replace_strict(people["id"], people["name"], default=None)
        frame = frame.with_columns(pl.col("author_name").fill_null(names))
    if (by_nobody := by_placeholders(frame["author"], frame["author_name"])).any():
        summary.note(
            "posts by [deleted], Anonymous and the like, which count as without an author",
            *count_and_place(by_nobody),
        )
        frame = frame.with_columns(pl.when(~by_nobody).then(pl.col("author", "author_name")))
    if bots := bots_among(frame["author"], frame["author_name"]):
        by_bots = (frame["author"].is_in(bots) | frame["author_name"].is_in(bots)).fill_null(False)
        summary.note("posts by bots, which count as without an author", *count_and_place(by_bots))
        frame = frame.with_columns(pl.when(~by_bots).then("author"))

    if (orphans := _without_question(frame["id"], frame["parent_id"])).any():
        summary.note("answers whose question is missing", *count_and_place(orphans))
    if frame["author"].has_nulls():
        # Questions to route have no date, and need no author.
        anonymous = frame["author"].is_null() & frame["created_at"].is_not_null()
        if anonymous.any():
            summary.note("posts without an author", *count_and_place(anonymous))
    if frame["deleted_at"].null_count() < frame.height:
        summary.note("deleted posts", *count_and_place(frame["deleted_at"].is_not_null()))
    return pl.DataFrame([frame[name] for name in POSTS_SCHEMA])


def _all_false(length: int) -> pl.Series:
    return pl.Series([False]).new_from_index(0, length)


def _without_question(ids: pl.Series, parents: pl.Series) -> pl.Series:
    """Mark the replies whose parent is not a question in this table."""
    if parents.null_count() == len(parents):
        return _all_false(len(parents))
    return ~parents.is_in(ids.filter(parents.is_null()).implode()).fill_null(True)


def _replaced_versions(frame: pl.DataFrame) -> pl.Series:
    """Mark every row of an id except the last updated one. On a tie, the last row read is kept."""
    replaced = _all_false(frame.height)
    if frame.height == 1 or (rows := rows_sharing_a_hash(frame["id"])).is_empty():
        return replaced
    versions = frame["id", "updated_at"][rows].with_columns(row=rows).sort("updated_at", maintain_order=True)
    return replaced.scatter(versions.filter(~pl.col("id").is_last_distinct())["row"].sort(), True)


def thread_roots(ids: pl.Series, parents: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each post's topmost ancestor, and a mask of the posts whose parents form a cycle.

    This is pointer jumping: each round replaces a parent with the grandparent, which halves the depth.
    """
    for _ in range(len(ids).bit_length() + 1):
        # Few replies have replies of their own, and a table of just those is small.
        is_nested = _without_question(ids, parents)
        if not is_nested.any():
            return parents, is_nested
        is_link = parents.is_not_null() & ids.is_in(parents.filter(is_nested).implode())
        if not is_link.any():
            return parents, is_link
        grandparents = parents.replace_strict(ids.filter(is_link), parents.filter(is_link), default=None)
        parents = grandparents.fill_null(parents)
    return parents, grandparents.is_not_null()


def _merge_side(name: str, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    keys = SIDE_KEYS[name]
    if name != "votes":
        table = pl.concat(frames)
        # Unlike `unique`, a filter does not copy the text.
        key = ["id"] if name == "comments" else keys or table.columns
        return table.filter(table.select(pl.struct(key).is_last_distinct()).to_series())
    if len(frames) == 1:
        return frames[0]
    # Equal votes within an export are separate votes; across overlapping exports they are the same ones.
    numbered = [frame.with_columns(nth=pl.int_range(pl.len()).over(keys)) for frame in frames]
    return pl.concat(numbered).unique(maintain_order=True).drop("nth")
