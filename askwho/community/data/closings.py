"""Why questions were closed. On an issue tracker most are closed because they are done."""

import polars as pl

from askwho._util.arrays import Array
from askwho.sources import Posts

# The links of GitHub, Jira and Zulip, and the keys of Jira, whose exports may have no links.
_TRACKER_URL = r"/(?:issues|pull)/\d+$|github\.com/.*/discussions/\d+$|/browse/[A-Z]|#narrow/"
_TRACKER_ID = r"(?:^|[:/])[A-Z][A-Z0-9_]+-\d+$"


def closing_reasons(posts: Posts) -> tuple[Array, Array]:
    """Return two masks of the posts: closed on a tracker as done, and closed there for no stated reason.

    A reason is a vote of the kind `resolve` or `reject`, dated at the closing. One from before a reopening
    has another date, and so is ignored.
    """
    votes = posts.side.votes

    def closed_as(kind: str) -> pl.Expr:
        given = votes.filter(pl.col("kind") == kind).select(id="post_id", closed_at="created_at")
        matching = posts.select("id", "closed_at").join(given, on=["id", "closed_at"])
        return pl.col("id").is_in(matching["id"].implode())

    is_on_tracker = pl.col("url").str.contains(_TRACKER_URL) | pl.col("id").str.contains(_TRACKER_ID)
    is_closed = pl.col("closed_at").is_not_null() & is_on_tracker.fill_null(False)
    resolved, rejected = closed_as("resolve"), closed_as("reject")
    masks = posts.select(done=resolved & ~rejected, unexplained=is_closed & ~resolved & ~rejected)
    return masks["done"].to_numpy(), masks["unexplained"].to_numpy()
