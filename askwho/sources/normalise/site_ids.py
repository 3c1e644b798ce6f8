"""Assigns each export to a site, and prefixes ids so that those of different sites cannot collide.

With one site, ids have no prefix. With several, a post's id begins with its site's name, and a person's with
the name of whoever issues the accounts. An export that names no site is assigned by comparing its posts with
each site's. An index gains a new site only from an export that names it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from askwho.errors import InputError
from askwho.sources.normalise.agreement import Agreement, Lookup, Names, refusal, with_index, with_posts
from askwho.sources.rows import Export
from askwho.sources.schema import SIDE_SCHEMAS
from askwho.sources.tabular.threads import with_marked_answers

_POST_COLUMNS = {
    "posts": ["id", "parent_id"],
    "votes": ["post_id"],
    "comments": ["id", "post_id"],
    "holds": ["id"],
}
_PEOPLE_COLUMNS = {
    "posts": ["author"],
    "people": ["id"],
    "comments": ["author"],
    "friendships": ["person", "friend"],
    "merges": ["person"],
}


class Site(NamedTuple):
    """A row of the `sites` table. What is not known is empty."""

    name: str = ""
    accounts: str = ""
    prefix: str = ""
    people_prefix: str = ""
    answer_prefix: str = ""


class Indexed(NamedTuple):
    """An existing index: its sites, and look-ups of its posts and of its people's names."""

    sites: Sequence[Site]
    held: Lookup
    names: Names


@dataclass(eq=False)
class _SiteGroup:
    """A site and the exports that belong to it. If it is in an `index`, its prefixes are fixed."""

    site: Site
    label: str | None = None
    index: Indexed | None = None
    exports: list[Export] = field(default_factory=list)

    def is_called(self, name: str | None) -> bool:
        return bool(name) and name in (self.site.name, self.site.prefix[:-1], self.label)

    def compare(self, export: Export) -> Agreement:
        """Compare an export, whose ids are bare, with the site's other exports and then with its index."""
        if export.site and self.site.name:
            return Agreement()
        agreement = Agreement()
        if self.exports:
            theirs = [other.posts.frame for other in self.exports]
            agreement = with_posts(export.posts.frame, pl.concat(theirs, how="diagonal_relaxed"))
        if self.index is None or agreement.contradiction:
            return agreement
        marked = with_marked_answers(export) if self.site.answer_prefix and export.label else export
        return with_index(_prefixed(marked, self.site), self.index.held, self.index.names)


def sites_table(sites: Sequence[Site]) -> pl.DataFrame:
    """Convert sites to the `sites` side table."""
    return pl.DataFrame(
        [[part or None for part in site] for site in sites], SIDE_SCHEMAS["sites"], orient="row"
    )


def sites_in(table: pl.DataFrame) -> list[Site]:
    """Convert the `sites` side table to sites."""
    return [Site(*(part or "" for part in row)) for row in table.select(*SIDE_SCHEMAS["sites"]).rows()]


def site_called(host: str | None, sites: Sequence[Sequence[str]]) -> Site:
    """Return the index's site with this host name, or a site without prefixes if there is none."""
    for row in sites:
        site = Site(*row)
        if host in (site.name, site.prefix[:-1]):
            return site
    return Site()


def assign_sites(
    exports: Sequence[Export], site: str | None = None, index: Indexed | None = None
) -> tuple[list[Export], list[Site]]:
    """Assign each export to a site, and give its ids that site's prefixes.

    Args:
        exports: Exports whose columns have their types.
        site: The site of the exports that name none.
        index: The existing index that the exports are added to, if there is one.

    Returns:
        The exports with their final ids, and all the sites, beginning with those of `index`.

    Raises:
        InputError: An export contradicts the index, or could belong to several of its sites.
    """
    known = index.sites if index else ()
    if len(exports) == 1 and "sites" in exports[0].side and not site and not known:
        side = dict(exports[0].side)
        sites = sites_in(side.pop("sites").frame)
        return [replace(exports[0], side=side)], sites
    parts = [part for export in exports for part in _by_site(export, known)]
    parts = [replace(part, site=part.site or site) for part in parts]
    groups = [_SiteGroup(each, index=index) for each in known]
    group_of = {}
    for number in sorted(range(len(parts)), key=lambda number: not parts[number].site):
        part = parts[number]
        group = _choose_group_in_index(part, groups) if known else _choose_group(part, groups)
        if group is None:
            group = _SiteGroup(Site(part.site or "", part.accounts or ""), None if part.site else part.label)
            groups.append(group)
        if part.answer_prefix and not group.site.answer_prefix:
            if group.index:
                raise InputError(
                    f"{part.posts.source}: its answers are numbered apart from its questions, which the "
                    "index did not know; build the index again from the whole export"
                )
            group.site = group.site._replace(answer_prefix=part.answer_prefix)
        group.exports.append(part)
        group_of[number] = group
    if len(groups) > 1:
        _give_prefixes(groups)
    placed = []
    for number, part in enumerate(parts):
        target = group_of[number].site
        placed.append(
            _prefixed(with_marked_answers(part) if target.answer_prefix and part.label else part, target)
        )
    return placed, [group.site for group in groups]


def belongs_to(export: Export, index: Indexed) -> bool:
    """Return whether part of the export names one of the index's sites, or shares data with one."""
    groups = [_SiteGroup(site, index=index) for site in index.sites]
    return any(
        group.is_called(part.site) or group.compare(part).connected
        for part in _by_site(export, index.sites)
        for group in groups
    )


def _choose_group(export: Export, groups: list[_SiteGroup]) -> _SiteGroup | None:
    """Choose an export's site among those that are read with it. None means a new site."""
    if export.site:
        return next((group for group in groups if group.is_called(export.site)), None)
    if not export.label:
        # Rows from a program carry the ids that they are meant to have.
        return groups[0] if len(groups) == 1 else None
    return _likeliest(export, {group: group.compare(export) for group in groups})


def _choose_group_in_index(export: Export, groups: list[_SiteGroup]) -> _SiteGroup | None:
    """Choose an export's site in an index. None means a new site, which the export must name."""
    if named := [group for group in groups if group.is_called(export.site)]:
        return named[0]
    agreements = {group: group.compare(export) for group in groups}
    if export.site:
        # The index may hold this site from exports that did not name it.
        is_alone = len(groups) == 1
        return next((h for h, it in agreements.items() if it.same_posts or (it.connected and is_alone)), None)
    if group := _likeliest(export, agreements):
        return group
    contradictions = [it.contradiction for it in agreements.values() if it.contradiction]
    if len(contradictions) == len(groups):
        raise InputError(refusal(export.posts.source, contradictions[0]))
    names = ", ".join(group.site.name or group.site.prefix[:-1] or "(bare ids)" for group in groups)
    raise InputError(
        f"{export.posts.source}: nothing tells which site these posts are from; "
        f"give --site with a new name or one of {names}"
    )


def _likeliest(export: Export, agreements: Mapping[_SiteGroup, Agreement]) -> _SiteGroup | None:
    """Choose the site with the same posts, or else the one named after the file, or else the only one."""
    possible = [group for group, agreement in agreements.items() if not agreement.contradiction]
    likely = (
        [group for group in possible if agreements[group].same_posts]
        or [group for group in possible if group.is_called(export.label)]
        or (possible if len(agreements) == 1 else [])
    )
    return likely[0] if likely else None


def _give_prefixes(groups: list[_SiteGroup]) -> None:
    taken = {group.site.prefix for group in groups}
    by_accounts = {group.site.accounts: group.site.people_prefix for group in groups if group.index}
    for group in groups:
        name = group.site.name or group.label
        if group.index or not name:
            continue
        prefix, number = f"{name}:", 1
        while prefix in taken:
            number += 1
            prefix = f"{name}-{number}:"
        taken.add(prefix)
        accounts = group.site.accounts
        people = by_accounts.setdefault(accounts, f"{accounts}:") if accounts else prefix
        group.site = group.site._replace(prefix=prefix, people_prefix=people)


def _prefixed(export: Export, site: Site) -> Export:
    export = replace(export, prefix=site.prefix, whole_sites=(site.prefix,) if export.is_whole else ())
    if not site.prefix and not site.people_prefix:
        return export
    return _changed(
        export,
        lambda table, frame: frame.with_columns(
            (pl.lit(prefix) + pl.col(name)).alias(name) for name, prefix in _prefixes(table, site).items()
        ),
    )


def _prefixes(table: str, site: Site) -> dict[str, str]:
    return dict.fromkeys(_POST_COLUMNS.get(table, ()), site.prefix) | dict.fromkeys(
        _PEOPLE_COLUMNS.get(table, ()), site.people_prefix
    )


def _changed(export: Export, change: Callable[[str, pl.DataFrame], pl.DataFrame]) -> Export:
    side = {name: rows.with_frame(change(name, rows.frame)) for name, rows in export.side.items()}
    return replace(export, posts=export.posts.with_frame(change("posts", export.posts.frame)), side=side)


def _by_site(export: Export, known: Sequence[Site]) -> list[Export]:
    """Split a table that was read before into one export per site, and remove the prefixes from its ids."""
    side = dict(export.side)
    own = sites_in(side.pop("sites").frame) if "sites" in side else []
    sites = own or ([] if export.site else [site for site in known if site.prefix])
    if not sites:
        return [export]
    export = replace(export, side=side)
    if all(site.prefix for site in sites):
        sites = [*sites, Site()]
    parts = [_part(export, site, sites) for site in sites]
    return [part for part in parts if part.posts.frame.height]


def _part(export: Export, site: Site, sites: Sequence[Site]) -> Export:
    def of_site(table: str, frame: pl.DataFrame) -> pl.DataFrame:
        prefixes: Mapping[str, str] = _prefixes(table, site)
        if not prefixes:
            # Documents belong to no site, and name their authors by their full ids.
            return frame
        key = next(iter(prefixes))
        if prefixes[key]:
            frame = frame.filter(pl.col(key).str.starts_with(prefixes[key]))
        else:
            for other in filter(None, (_prefixes(table, each)[key] for each in sites)):
                frame = frame.filter(~pl.col(key).str.starts_with(other))
        return frame.with_columns(pl.col(name).str.strip_prefix(prefix) for name, prefix in prefixes.items())

    return replace(
        _changed(export, of_site),
        site=site.name or None,
        accounts=site.accounts or None,
        label=site.prefix[:-1] or export.label,
        answer_prefix=site.answer_prefix,
        is_whole=site.prefix in export.whole_sites,
    )
