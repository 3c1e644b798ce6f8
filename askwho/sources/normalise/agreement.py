"""Compares an export with what is known of a site, to tell whether it comes from that site."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from askwho.sources.rows import Export, excerpt
from askwho.sources.schema import POSTS_SCHEMA

# Takes post ids, and gives those that an index holds, with `created_at`, `author` and `parent_id`.
Lookup = Callable[[pl.Series], pl.DataFrame]
# Takes person ids, and gives the index's current name for each one that it knows.
Names = Callable[[list[str]], dict[str, str]]

# One row that disagrees with an index is an edit, and two people may well change their names.
_MIN_POSTS = 2
_MIN_PEOPLE = 3
_PEOPLE_COMPARED = 1000
_COMPARED = pl.DataFrame(
    schema={name: POSTS_SCHEMA[name] for name in ("id", "parent_id", "author", "created_at")}
)


@dataclass(frozen=True)
class Agreement:
    """The outcome of a comparison. With no field set, nothing connects the export with the site."""

    # Most ids that both have stand for the same post.
    same_posts: bool = False
    # They have the same posts or the same people, or the export answers the site's questions.
    connected: bool = False
    # An example of how they disagree, in words.
    contradiction: str | None = None


def with_posts(ours: pl.DataFrame, theirs: pl.DataFrame, min_posts: int = 1) -> Agreement:
    """Compare the posts that have the same id in two tables.

    Two posts are different if their creation times differ, and also their authors or parents. Text is not
    compared, because edits and redactions change it. A deleted row is never evidence against a site.
    """
    theirs = pl.concat([_COMPARED, theirs], how="diagonal_relaxed").select(_COMPARED.columns)
    pairs = ours.select(*_COMPARED.columns, "deleted_at").join(
        theirs.unique("id"), on="id", maintain_order="left"
    )
    same_time = pl.col("created_at") == pl.col("created_at_right")
    same_author = pl.col("author") == pl.col("author_right")
    same_parent = pl.col("parent_id").eq_missing(pl.col("parent_id_right"))
    differs = (~same_time & (~same_author | ~same_parent) & pl.col("deleted_at").is_null()).fill_null(False)
    different = pairs.filter(differs)["id"]
    if len(different) >= min_posts and 2 * len(different) > pairs.height:
        return Agreement(
            contradiction=f"post {excerpt(different[0])} has another time and another author or parent in "
            f"the index ({len(different):,} of {pairs.height:,} shared ids do)"
        )
    agrees = 2 * pairs.filter(~differs & (same_time | same_author)).height > pairs.height
    return Agreement(agrees, agrees)


def with_index(export: Export, held: Lookup, names: Names) -> Agreement:
    """Compare an export, whose ids have their prefixes, with an index.

    Shared post ids decide. Where they do not, people's names and the dates of replies are compared.
    """
    posts = export.posts.frame
    by_posts = with_posts(posts, held(posts["id"]), _MIN_POSTS)
    if by_posts != Agreement():
        return by_posts
    posts = posts.filter(pl.col("deleted_at").is_null())
    by_names, by_replies = _by_names(posts, names), _by_replies(posts, held)
    if contradiction := by_names.contradiction or by_replies.contradiction:
        return Agreement(contradiction=contradiction)
    return Agreement(connected=by_names.connected or by_replies.connected)


def _by_names(posts: pl.DataFrame, names: Names) -> Agreement:
    """Compare the display names of the people who are in both the export and the index."""
    people = posts.select("author", "author_name").drop_nulls()
    people = people.unique("author", keep="last", maintain_order=True)
    # A name that several people bear, such as "[deleted]", is a placeholder.
    ours = dict(people.filter(pl.col("author_name").is_unique()).head(_PEOPLE_COMPARED).rows())
    theirs = names(list(ours))
    shared = [person for person in ours if theirs.get(person) not in (None, "", person)]
    renamed = [person for person in shared if ours[person].casefold() != theirs[person].casefold()]
    if len(shared) >= _MIN_PEOPLE and 2 * len(renamed) > len(shared):
        first = renamed[0]
        return Agreement(
            contradiction=f"person {excerpt(first)} is {excerpt(ours[first])} here and "
            f"{excerpt(theirs[first])} in the index ({len(renamed):,} of {len(shared):,} in both differ)"
        )
    return Agreement(connected=2 * len(renamed) < len(shared))


def _by_replies(posts: pl.DataFrame, held: Lookup) -> Agreement:
    """Check that replies to the index's questions are not older than those questions."""
    replies = posts.filter(~pl.col("parent_id").is_in(posts["id"].implode()))
    questions = held(replies["parent_id"].unique(maintain_order=True))
    replies = replies.join(
        questions.select(parent_id="id", asked_at="created_at"), on="parent_id", maintain_order="left"
    )
    early = replies.filter(pl.col("created_at") < pl.col("asked_at"))
    if early.height >= _MIN_POSTS and 2 * early.height > replies.height:
        return Agreement(
            contradiction=f"reply {excerpt(early['id'][0])} is older than the index's question "
            f"{excerpt(early['parent_id'][0])} ({early.height:,} of {replies.height:,} such replies are)"
        )
    return Agreement(connected=2 * early.height < replies.height)


def refusal(source: str, contradiction: str) -> str:
    """Return the error message for an export that contradicts the index."""
    return (
        f"{source}: contradicts the index, as {contradiction}; if this is another community, "
        "give --site NAME (in Python, read(..., site=NAME))"
    )
