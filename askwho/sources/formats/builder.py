"""Helpers for the formats that map a platform's JSON or mail to posts, one post at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from askwho.errors import InputError
from askwho.sources.normalise.site_ids import Site
from askwho.sources.rows import Export, one_line
from askwho.sources.tabular.frames import from_placed

Row = dict[str, Any]
# A question's row may have this key besides the posts table's columns. Its value is the reason why the
# question must not be routed, or None to lift a hold. Without the key, a hold stays as it is.
HOLD = "hold"
Vote = tuple[str, Any]  # Its kind and time.


@dataclass
class ExportBuilder:
    """Collects posts and their votes, from any number of files, into one export."""

    rows: list[Row] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    # By post, so that overlapping files do not count a vote twice.
    votes: dict[str, tuple[str, list[Vote]]] = field(default_factory=dict)
    holds: dict[str, tuple[str, str | None]] = field(default_factory=dict)

    def hold(self, question: str, reason: str | None, place: str) -> None:
        """Say why a question must not be routed, or with None that it may be."""
        self.holds[question] = place, reason

    def add(self, row: Row, place: str, votes: list[Vote] | None = None) -> None:
        """Add a post. `place` says where it was found, for messages."""
        if HOLD in row:
            row = dict(row)
            self.hold(row["id"], row.pop(HOLD), place)
        self.rows.append(row)
        self.places.append(place)
        if votes:
            self.votes[row["id"]] = place, votes

    def export(self, source: str, site: str | None, accounts: str | None = None) -> Export:
        """Return all that was added as an `Export` of the given site."""
        votes, places = [], []
        for post, (place, cast) in self.votes.items():
            votes += [{"post_id": post, "kind": kind, "created_at": time} for kind, time in cast]
            places += [place] * len(cast)
        side = {"votes": from_placed(votes, places, source)} if votes else {}
        if self.holds:
            holds = [{"id": id, "reason": reason} for id, (_, reason) in self.holds.items()]
            side["holds"] = from_placed(holds, [place for place, _ in self.holds.values()], source)
        return Export(from_placed(self.rows, self.places, source), side, site, accounts)


@contextmanager
def expecting(what: str, place: str) -> Iterator[None]:
    """Turn the errors that missing or mistyped JSON fields cause into an `InputError` at `place`."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        problem = f"no field {error}" if isinstance(error, KeyError) else one_line(error)
        raise InputError(f"{place}: not {what} ({problem}); export it again with all its fields") from None


def whole_number(value: Any) -> int:
    """Read an id as an integer, whether it is written 12, "12" or 12.0."""
    return int(str(value).removesuffix(".0"))


def with_site_prefixes(site: Site, row: Row) -> Row:
    """Return a copy of the row whose post and author ids begin with the site's prefixes."""
    prefixes = {"id": site.prefix, "parent_id": site.prefix, "author": site.people_prefix}
    return row | {name: prefix + row[name] for name, prefix in prefixes.items() if row.get(name)}


def host_of(site: str | None) -> str | None:
    """Return the user's name for a site if it is an address, from which links can be made, or else None."""
    return site if site and re.fullmatch(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/[\w-]+)*", site) else None
