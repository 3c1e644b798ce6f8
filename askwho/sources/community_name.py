"""The name by which a report calls the community that some posts are from."""

from pathlib import Path

import polars as pl

from askwho._util.text import shortened
from askwho.sources.schema import Posts

_REPOSITORY = r"^https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull|discussions)/\d+"
_MOST_NAMED = 3


def community_name(posts: pl.DataFrame) -> str:
    """Return the posts' GitHub repositories or sites, or else the name of the file that they came from."""
    if not isinstance(posts, Posts):
        return "an unnamed community"
    sites = posts.side.sites["site"].drop_nulls().to_list()
    repositories = (
        posts["url"].drop_nulls().str.extract(_REPOSITORY).drop_nulls().unique(maintain_order=True).to_list()
    )
    names = (
        repositories + [site for site in sites if site and not (repositories and site == "github.com")]
        or list(filter(None, [posts.summary.label]))
        or [Path(source).absolute().name for source in posts.summary.sources]
        or ["an unnamed community"]
    )
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return shortened(", ".join(names[:_MOST_NAMED])) + more
