"""The name under which pages and reports show an index."""

import polars as pl

from askwho.persistence.cached_index import CachedIndex
from askwho.sources.community_name import name_from
from askwho.store.sites import link_of_each_repository, stored_sites


def community_name(cached: CachedIndex) -> str:
    """Name an index's community, by the same rule as its export. The fallback is the name of its folder."""
    return name_from(
        pl.Series(link_of_each_repository(cached.facts), dtype=pl.String),
        [site.name for site in stored_sites(cached.facts)],
        [cached.directory.path.resolve().name] if cached.directory else [],
    )
