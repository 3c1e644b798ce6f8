"""Interprets Stack Exchange's tables, whether they come from an XML dump or from CSV.

The schema is described at https://meta.stackexchange.com/q/2677.
"""

import os
import re

import polars as pl

from askwho.errors import InputError
from askwho.sources.rows import Rows
from askwho.sources.schema import COUNT, POSTS_SCHEMA, TEXT
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import typed

COLUMNS = {
    "posts": {
        "Id": "id",
        "PostTypeId": "post_type_id",
        "ParentId": "parent_id",
        "AcceptedAnswerId": "accepted_id",
        "OwnerUserId": "author",
        "OwnerDisplayName": "author_name",
        "CreationDate": "created_at",
        "Title": "title",
        "Body": "body",
        "Tags": "tags",
        "Score": "score",
        "ViewCount": "views",
        "CommentCount": "comments",
        "FavoriteCount": "favorites",
        "LastEditDate": "updated_at",
        "ClosedDate": "closed_at",
        "DeletionDate": "deleted_at",
    },
    "people": {
        "Id": "id",
        "DisplayName": "name",
        "AboutMe": "about",
        "Reputation": "reputation",
        "CreationDate": "joined_at",
    },
    "votes": {"PostId": "post_id", "VoteTypeId": "kind", "CreationDate": "created_at"},
    "comments": {
        "Id": "id",
        "PostId": "post_id",
        "UserId": "author",
        "CreationDate": "created_at",
        "Text": "body",
    },
}
_QUESTION, _ANSWER = 1, 2
# The dumps of 2025-06-30 hold a made-up question and answer, by the Community account, as a watermark.
# See https://meta.stackexchange.com/q/412018.
_WATERMARK_IDS = ("1000000001", "1000000010")
_UNUSED_TABLE = re.compile(r"(?:.*[._-])?(?:badges|post_?history|post_?links)|(?:.*\.(?:com|net)-)?tags")
_VOTE_KINDS = {
    "1": "accept",
    "2": "up",
    "3": "down",
    "4": "offensive",
    "5": "favorite",
    "6": "close",
    "7": "reopen",
    "8": "bounty_start",
    "9": "bounty_close",
    "10": "delete",
    "11": "undelete",
    "12": "spam",
    "15": "moderator_review",
    "16": "approve_edit",
}
_SITE = re.compile(
    r"(?:[a-z0-9]+\.)*(?:(?:stackexchange|stackoverflow|serverfault|superuser|askubuntu|stackapps)\.com"
    r"|mathoverflow\.net)"
)


def site_in(name: str) -> str | None:
    """Return the site that a file, or a folder or archive around it, is named after, or None."""
    return next(reversed(_SITE.findall(os.path.abspath(name).lower())), None)


def is_site(host: str) -> bool:
    """Return whether a host name is that of a Stack Exchange site."""
    return bool(_SITE.fullmatch(host))


def is_unused_table(stem: str) -> bool:
    """Return whether a name without its extension is that of a dump table which holds no posts or people."""
    return bool(_UNUSED_TABLE.fullmatch(stem.lower()))


def _is_system_account(column: str) -> pl.Expr:
    """Mark the site's own accounts, which have negative ids. The Community account is -1."""
    return pl.col(column).str.starts_with("-").fill_null(False)


def posts(rows: Rows, site: str | None, summary: Summary) -> Rows:
    """Keep the questions and answers and convert their columns. `accepted_id` stays, for `with_accepted`."""
    rows.require(["id", "author", "created_at"])
    has_parents = "parent_id" in rows.frame.columns
    rows = typed(rows, {**POSTS_SCHEMA, "post_type_id": COUNT, "accepted_id": TEXT})
    if rows.frame.height and rows.frame["post_type_id"].is_null().all():
        raise InputError(f"{rows.place(0)}: no PostTypeId, so these are not posts; give the dump's Posts.xml")
    if not has_parents and rows.frame["post_type_id"].eq(_ANSWER).any():
        raise InputError(f"{rows.source}: has answers but no ParentId; add that column to the query")
    is_other = ~rows.frame["post_type_id"].is_in([_QUESTION, _ANSWER]).fill_null(False)
    rows = rows.without(is_other, "tag wikis and other posts that are neither question nor answer", summary)
    is_watermark = rows.frame["id"].is_in(_WATERMARK_IDS) & rows.frame["author"].fill_null("-1").eq("-1")
    rows = rows.without(is_watermark.fill_null(False), "fabricated posts that watermark the dump", summary)
    is_loose = rows.frame["post_type_id"].eq(_ANSWER) & rows.frame["parent_id"].is_null()
    rows = rows.without(is_loose, "answers with no ParentId", summary)

    is_answer = pl.col("post_type_id") == _ANSWER
    frame = rows.frame.with_columns(
        pl.when(is_answer).then("parent_id"),
        pl.when(~_is_system_account("author")).then(pl.col("author", "author_name")),
    )
    if site:
        page = pl.when(is_answer).then(pl.lit(f"https://{site}/a/")).otherwise(pl.lit(f"https://{site}/q/"))
        frame = frame.with_columns(url=pl.col("url").fill_null(page + pl.col("id")))
    return rows.with_frame(frame.drop("post_type_id"))


def with_accepted(rows: Rows) -> Rows:
    """Fill `accepted` from `accepted_id`, for the answers whose question is in the table."""
    has_question = pl.col("parent_id").is_in(pl.col("id").implode())
    is_accepted = pl.col("id").is_in(pl.col("accepted_id").drop_nulls().implode())
    tells = has_question & pl.col("accepted").is_null()
    return rows.with_frame(
        rows.frame.with_columns(accepted=pl.when(tells).then(is_accepted).otherwise("accepted"))
    )


def side(table: str, rows: Rows) -> Rows:
    """Remove the site's own accounts from a side table, and replace vote type ids with their names."""
    if table == "people":
        return rows.with_frame(rows.frame.filter(~_is_system_account("id")))
    if table == "votes":
        return rows.with_frame(
            rows.frame.with_columns(pl.col("kind").replace_strict(_VOTE_KINDS, default="other"))
        )
    if table == "comments":
        return rows.with_frame(rows.frame.with_columns(pl.when(~_is_system_account("author")).then("author")))
    return rows
