"""Places new posts among the sites of an existing index."""

from collections.abc import Sequence
from dataclasses import replace

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.sources.normalise.agreement import Lookup, Names, refusal, with_index
from askwho.sources.normalise.merge import merge
from askwho.sources.normalise.site_ids import Indexed, Site, assign_sites, belongs_to, sites_in
from askwho.sources.rows import Export
from askwho.sources.schema import Posts
from askwho.sources.summary import Summary
from askwho.sources.tabular.frames import from_posts


def sites_of(posts: Posts) -> list[Site]:
    """Return the sites that an index of these posts must store."""
    return sites_in(posts.side.sites) or [Site()]


def with_index_ids(
    posts: Posts, known: Sequence[Sequence[str]], held: Lookup, names: Names
) -> tuple[Posts, list[Site]]:
    """Return the posts under the ids that the index has for their site, and the index's sites with theirs.

    `known` lists the index's sites, and `held` and `names` look up its posts and people. A new site is added
    only if the posts name it. Other posts that contradict the index raise an `InputError`.
    """
    sites = [Site(*site) for site in known]
    if posts.is_empty():
        return posts, sites
    if posts.summary.label is None and posts.side.sites.is_empty():
        # Rows from a program carry the ids that they are meant to have, and a single row is always taken.
        if posts.height > 1:
            export = _export(posts)
            if problem := with_index(export, held, names).contradiction:
                raise InputError(refusal(export.posts.source, problem))
        return posts, sites
    exports, grown = assign_sites([_export(posts)], index=Indexed(sites, held, names))
    for site in grown[len(sites) :]:
        logger.info("These posts are from another site, so their ids begin with %s", site.prefix)
    if len(exports) == 1 and exports[0].posts.frame["id"].equals(posts["id"]):
        return posts, grown
    return merge(exports, grown, Summary(sources=posts.summary.sources)), grown


def is_same_community(posts: Posts, known: Sequence[Sequence[str]], held: Lookup, names: Names) -> bool:
    """Whether the posts name one of the index's sites, or agree with one on posts, people or replies.

    It is false if they contradict the index, or if nothing connects them with it.
    """
    index = Indexed([Site(*site) for site in known], held, names)
    return not posts.is_empty() and belongs_to(_export(posts), index)


def _export(posts: Posts) -> Export:
    export = from_posts(posts)
    return replace(export, posts=replace(export.posts, source=", ".join(posts.summary.sources[:3])))
