"""The name under which pages and reports show an index."""

from askwho.persistence.cached_index import CachedIndex
from askwho.store.sites import stored_sites


def community_name(cached: CachedIndex) -> str:
    """Return the names of the index's sites, or the folder's name if its source named none."""
    names = ", ".join(site.name for site in stored_sites(cached.facts) if site.name)
    return names or (cached.directory.path.resolve().name if cached.directory else "this community")
