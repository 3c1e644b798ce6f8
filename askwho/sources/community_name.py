"""The name by which reports and pages call a community."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from askwho._util.text import shortened
from askwho.sources.schema import Posts

_REPOSITORY = r"^https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull|discussions)/\d+"
_MOST_NAMED = 3


def name_from(urls: pl.Series, sites: Sequence[str | None], fallbacks: Sequence[str]) -> str:
    """Name a community by its sites and the GitHub repositories in its links, or else by `fallbacks`."""
    repositories = (
        urls.drop_nulls().str.extract(_REPOSITORY).drop_nulls().unique(maintain_order=True).to_list()
    )
    names = (
        repositories + [site for site in sites if site and not (repositories and site == "github.com")]
        or fallbacks
        or ["an unnamed community"]
    )
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return shortened(", ".join(names[:_MOST_NAMED])) + more


def community_name(posts: pl.DataFrame) -> str:
    """Name the community that some posts are from. The fallback is the name of their file."""
    if not isinstance(posts, Posts):
        return name_from(pl.Series(dtype=pl.String), [], [])
    label, files = posts.summary.label, [Path(source).absolute().name for source in posts.summary.sources]
    return name_from(posts["url"], posts.side.sites["site"].to_list(), [label] if label else files)
