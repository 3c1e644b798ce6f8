"""Gives mail senders and git authors the ids that a store already has for them.

Addresses such as ian@ and lan@ look alike once an archive has masked them, and one read gives their shared
id to whichever comes first. A store remembers whose it is, as fingerprints, so that it never changes hands.
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import polars as pl

from askwho.sources.formats.mail.addresses import look_alike
from askwho.sources.mail_links import MailLinks
from askwho.sources.schema import Posts
from askwho.store.facts import ADDRESS_OWNERS, Facts, fingerprint
from askwho.store.schema import NAMES, POSTS


def with_held_people(facts: Facts, posts: Posts, links: MailLinks) -> Posts:
    """Return the posts and documents with their authors under the store's ids, and record new addresses."""
    if not links.addresses:
        return posts
    frame, documents = pl.DataFrame(posts), posts.side.documents
    authors = pl.concat([each.select("author", "author_name") for each in (documents, frame)])
    names = dict(authors.drop_nulls("author").unique("author", keep="last", maintain_order=True).rows())
    people = _People(facts, frame, names)
    renamed: dict[str, str] = {}
    # A site's prefix comes before the id, so one address may be there both with it and without.
    for prefix in {author[: author.rfind(":") + 1] for author in names}:
        for shared, exact_ids in links.addresses.items():
            given = {prefix + exact: prefix + (exact if n else shared) for n, exact in enumerate(exact_ids)}
            if given := {exact: id for exact, id in given.items() if id in names}:
                owner = people.owner(prefix + shared, given)
                renamed |= {id: prefix + shared if exact == owner else exact for exact, id in given.items()}
        for id, former in links.former_ids.items():
            if prefix + id in names and people.is_known(prefix + former):
                current = renamed.get(prefix + id, prefix + id)
                if people.is_known(current):
                    people.copy_limits(prefix + former, current)
                else:
                    renamed[prefix + id] = prefix + former
    if people.owners != facts.state(ADDRESS_OWNERS, {}):
        facts.set_state(ADDRESS_OWNERS, people.owners)
    if not (renamed := {id: new for id, new in renamed.items() if id != new}):
        return posts
    author = pl.col("author").replace(renamed)
    side = replace(posts.side, documents=documents.with_columns(author))
    # A masked address goes to whoever has the shared id in the store, not in this source.
    is_masked = pl.col("id").str.split(":").list.last().is_in(links.masked)
    frame = frame.with_columns(pl.when(is_masked).then("author").otherwise(author))
    return Posts.wrap(frame, side, posts.summary, checked=True)


class _People:
    """The people of a store, beside a source's posts and the names of its authors."""

    def __init__(self, facts: Facts, posts: pl.DataFrame, names: dict[str, str | None]) -> None:
        self.facts, self.posts, self.names = facts, posts, names
        self.owners: dict[str, str] = dict(facts.state(ADDRESS_OWNERS, {}))
        self.forgotten = facts.forgotten()
        self.limits = dict(facts.database.run_checked("SELECT person, json, checksum FROM limits"))

    def is_known(self, person: str) -> bool:
        return person in self.limits or fingerprint(person) in self.forgotten or person in self._authors

    @cached_property
    def _authors(self) -> set[str]:
        written = self.facts.database.run("SELECT author FROM posts UNION SELECT author FROM documents")
        return {author for (author,) in written} | {row.id for row in self.facts.staged(NAMES)}

    def owner(self, shared: str, given: dict[str, str]) -> str | None:
        """Return the exact id of the address that has the id `shared`, if it is among those given.

        `given` maps each address's exact id to the id that it has in the source.
        """
        if recorded := self.owners.get(fingerprint(shared)):
            return next((exact for exact in given if fingerprint(exact) == recorded), None)
        candidates = list(given)
        if self.is_known(shared):
            candidates = self._held_as(shared, given)
        if not candidates:
            return None
        owner, *others = candidates
        # They were one person until now, so what that person asked for holds for each.
        for other in others:
            self.copy_limits(shared, other)
            if fingerprint(shared) in self.forgotten:
                self.facts.database.put_checked("forgotten", fingerprint(other))
        self.owners[fingerprint(shared)] = fingerprint(owner)
        return owner

    def copy_limits(self, source: str, target: str) -> None:
        """Give `target` the limits of `source`, unless they have their own."""
        if source in self.limits and target not in self.limits:
            self.facts.database.put_checked("limits", target, self.limits[source])

    def _held_as(self, shared: str, given: dict[str, str]) -> list[str]:
        """Return the addresses that the held person may have, judged by their posts or else their name."""
        name = self._name(shared)
        unknown = [exact for exact in given if not self.is_known(exact)]
        named = [exact for exact in unknown if not look_alike(name, self.names[given[exact]] or "")]
        if len(named) == len(given) == 1:
            return named
        counts = Counter[str]()
        for exact in unknown:
            ids = self.posts.filter(pl.col("author") == given[exact])["id"].to_list()
            counts[exact] = sum(
                post.author == shared or post.forgotten for post in self.facts.get(POSTS, ids).values()
            )
        return [exact for exact, count in counts.most_common() if count] or named

    def _name(self, person: str) -> str:
        held = self.facts.current(NAMES, [person])
        return held[person].name or "" if held else ""
