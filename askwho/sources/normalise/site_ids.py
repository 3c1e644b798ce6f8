"""Keeps the ids of different sites apart, and brings the exports of one site together.

One site keeps its ids bare. Among several, ids begin with the site's name, and people's with the name of
whoever issues them. An export that names no site is placed by comparing its posts with each site's.
An index gains a site only from an export that names it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import polars as pl

from askwho.errors import InputError
from askwho.sources.normalise.agreement import Agreement, Lookup, Names, refusal, with_index, with_posts
from askwho.sources.rows import Export
from askwho.sources.schema import SIDE_SCHEMAS, TEXT
from askwho.sources.tabular.coerce import typed

_ANSWER_PREFIX = "a"
_POST_COLUMNS = {"posts": ["id", "parent_id"], "votes": ["post_id"], "comments": ["id", "post_id"]}
_PEOPLE_COLUMNS = {
    "posts": ["author"],
    "people": ["id"],
    "comments": ["author"],
    "friendships": ["person", "friend"],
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
class _Home:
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
    return pl.DataFrame(
        [[part or None for part in site] for site in sites], SIDE_SCHEMAS["sites"], orient="row"
    )


def sites_in(table: pl.DataFrame) -> list[Site]:
    return [Site(*(part or "" for part in row)) for row in table.select(*SIDE_SCHEMAS["sites"]).rows()]


def site_called(host: str | None, sites: Sequence[Sequence[str]]) -> Site:
    """Among an index's sites; one without prefixes where it has none of that name."""
    return next((site for known in sites if host in ((site := Site(*known)).name, site.prefix[:-1])), Site())


def kept_apart(
    exports: Sequence[Export], site: str | None = None, index: Indexed | None = None
) -> tuple[list[Export], list[Site]]:
    """The exports under their final ids, and all the sites, beginning with those of `index`."""
    known = index.sites if index else ()
    if len(exports) == 1 and "sites" in exports[0].side and not site and not known:
        side = dict(exports[0].side)
        sites = sites_in(side.pop("sites").frame)
        return [replace(exports[0], side=side)], sites
    parts = [part for export in exports for part in _by_site(export, known)]
    parts = [replace(part, site=part.site or site) for part in parts]
    homes = [_Home(each, index=index) for each in known]
    home_of = {}
    for number in sorted(range(len(parts)), key=lambda number: not parts[number].site):
        part = parts[number]
        home = _home_in_index(part, homes) if known else _home_of(part, homes)
        if home is None:
            home = _Home(Site(part.site or "", part.accounts or ""), None if part.site else part.label)
            homes.append(home)
        if part.answer_prefix and not home.site.answer_prefix:
            if home.index:
                raise InputError(
                    f"{part.posts.source}: its answers are numbered apart from its questions, which the "
                    "index did not know; build the index again from the whole export"
                )
            home.site = home.site._replace(answer_prefix=part.answer_prefix)
        home.exports.append(part)
        home_of[number] = home
    if len(homes) > 1:
        _give_prefixes(homes)
    placed = []
    for number, part in enumerate(parts):
        target = home_of[number].site
        placed.append(
            _prefixed(with_marked_answers(part) if target.answer_prefix and part.label else part, target)
        )
    return placed, [home.site for home in homes]


def belongs_to(export: Export, index: Indexed) -> bool:
    """Whether some of the export names one of the index's sites, or is connected with one."""
    homes = [_Home(site, index=index) for site in index.sites]
    return any(
        home.is_called(part.site) or home.compare(part).connected
        for part in _by_site(export, index.sites)
        for home in homes
    )


def _home_of(export: Export, homes: list[_Home]) -> _Home | None:
    """The site of an export among those that are read with it, or None for a new one."""
    if export.site:
        return next((home for home in homes if home.is_called(export.site)), None)
    if not export.label:
        # Rows from a program carry the ids that they are meant to have.
        return homes[0] if len(homes) == 1 else None
    return _likeliest(export, {home: home.compare(export) for home in homes})


def _home_in_index(export: Export, homes: list[_Home]) -> _Home | None:
    """The site of an export that joins an index. It is None, a new site, only if the export names one."""
    if named := [home for home in homes if home.is_called(export.site)]:
        return named[0]
    agreements = {home: home.compare(export) for home in homes}
    if export.site:
        # The index may hold this site from exports that did not name it.
        is_alone = len(homes) == 1
        return next((h for h, it in agreements.items() if it.same_posts or (it.connected and is_alone)), None)
    if home := _likeliest(export, agreements):
        return home
    contradictions = [it.contradiction for it in agreements.values() if it.contradiction]
    if len(contradictions) == len(homes):
        raise InputError(refusal(export.posts.source, contradictions[0]))
    names = ", ".join(home.site.name or home.site.prefix[:-1] or "(bare ids)" for home in homes)
    raise InputError(
        f"{export.posts.source}: nothing tells which site these posts are from; "
        f"give --site with a new name or one of {names}"
    )


def _likeliest(export: Export, agreements: Mapping[_Home, Agreement]) -> _Home | None:
    """The site with the same posts, or else the one called after the file, or else the only one."""
    possible = [home for home, agreement in agreements.items() if not agreement.contradiction]
    likely = (
        [home for home in possible if agreements[home].same_posts]
        or [home for home in possible if home.is_called(export.label)]
        or (possible if len(agreements) == 1 else [])
    )
    return likely[0] if likely else None


def _give_prefixes(homes: list[_Home]) -> None:
    taken = {home.site.prefix for home in homes}
    by_accounts = {home.site.accounts: home.site.people_prefix for home in homes if home.index}
    for home in homes:
        name = home.site.name or home.label
        if home.index or not name:
            continue
        prefix = next(p for n in count(1) if (p := f"{name}-{n}:" if n > 1 else f"{name}:") not in taken)
        taken.add(prefix)
        accounts = home.site.accounts
        people = by_accounts.setdefault(accounts, f"{accounts}:") if accounts else prefix
        home.site = home.site._replace(prefix=prefix, people_prefix=people)


def with_marked_answers(export: Export) -> Export:
    """For a site that numbers its answers apart from its questions."""
    if export.answer_prefix:
        return export
    keys = typed(export.posts, {"id": TEXT, "parent_id": TEXT}).frame
    ids = pl.when(keys["parent_id"].is_null()).then(keys["id"]).otherwise(_ANSWER_PREFIX + keys["id"])
    posts = export.posts.holding(export.posts.frame.with_columns(id=ids))
    return replace(export, posts=posts, answer_prefix=_ANSWER_PREFIX)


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
    side = {name: rows.holding(change(name, rows.frame)) for name, rows in export.side.items()}
    return replace(export, posts=export.posts.holding(change("posts", export.posts.frame)), side=side)


def _by_site(export: Export, known: Sequence[Site]) -> list[Export]:
    """Posts that have been read before, as one export for each of their sites, with bare ids again."""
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
