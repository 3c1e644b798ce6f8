"""Reads the side table `merges`, which says which accounts are one person."""

from dataclasses import replace

import polars as pl

from askwho.sources.schema import Posts


def merged_groups(posts: Posts) -> list[list[str]]:
    """Return the accounts of each person who has several, beginning with their main id."""
    merges = posts.side.merges.drop_nulls("merge_id")
    main_first = merges.sort(~pl.col("is_main_id").fill_null(False), maintain_order=True)
    groups = main_first.group_by("merge_id", maintain_order=True).agg("person")["person"].to_list()
    return [group for group in groups if len(group) > 1]


def main_ids_in(posts: Posts) -> dict[str, str]:
    """Return the main id of each account that is merged into another."""
    return {account: main for main, *others in merged_groups(posts) for account in others}


def with_merged_accounts(posts: Posts) -> Posts:
    """Return the posts and side tables with each merged person under their main id and its name.

    Of a person's rows in the people table, that of the main id is kept. Applying this twice changes nothing.
    """
    if not (main_ids := main_ids_in(posts)):
        return posts

    def renamed(frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return frame.with_columns(pl.col(*columns).replace(main_ids))

    side, frame = posts.side, pl.DataFrame(posts)
    named = frame.filter(pl.col("author").is_in(list(main_ids.values()))).drop_nulls("author_name")
    names = dict(named.select("author", "author_name").rows())
    name = pl.col("author").replace_strict(names, default=pl.col("author_name"), return_dtype=pl.String)
    main_first = side.people.sort(pl.col("id").is_in(list(main_ids)), maintain_order=True)
    friendships = renamed(side.friendships, "person", "friend").filter(pl.col("person") != pl.col("friend"))
    side = replace(
        side,
        people=renamed(main_first, "id").unique("id", keep="first", maintain_order=True),
        comments=renamed(side.comments, "author"),
        documents=renamed(side.documents, "author").unique(
            ["id", "author"], keep="first", maintain_order=True
        ),
        friendships=friendships.unique(["person", "friend"], keep="first", maintain_order=True),
    )
    frame = renamed(frame, "author").with_columns(author_name=name)
    return Posts.wrap(frame, side, posts.summary, checked=posts.is_checked())
