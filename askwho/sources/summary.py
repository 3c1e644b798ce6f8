"""The summary of one call of `read`: what was read, what was skipped, and why."""

from dataclasses import dataclass, field
from pathlib import Path

from askwho._util.text import Printable, harmless
from askwho.sources.mail_links import MailLinks


@dataclass
class Occurrences:
    """How many rows something applies to, and where the first of them is."""

    count: int
    first_place: str


@dataclass
class Summary(Printable):
    """Counts of what was read. By reason, `skipped` counts rows left out and `noted` unusual rows kept."""

    sources: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, Occurrences] = field(default_factory=dict)
    noted: dict[str, Occurrences] = field(default_factory=dict)
    # What the ids of each site begin with, where they are not bare.
    prefixes: list[str] = field(default_factory=list)
    # The id prefix ("" for bare ids) of each site that was read whole, up to its last post here.
    whole_sites: list[str] = field(default_factory=list)
    # What to call these posts' site, if it has no name and joins an index of another.
    label: str | None = None
    # The absolute paths that led to Stack Exchange dumps, whose edit history only evaluation reads.
    dumps: tuple[Path, ...] = ()
    mail: MailLinks = field(default_factory=MailLinks, repr=False)

    def skip(self, reason: str, count: int, first_place: str) -> None:
        """Record that `count` rows were left out for a reason."""
        self.skipped.setdefault(reason, Occurrences(0, first_place)).count += count

    def note(self, reason: str, count: int, first_place: str) -> None:
        """Record that `count` rows were kept although something about them is unusual."""
        self.noted.setdefault(reason, Occurrences(0, first_place)).count += count

    def __str__(self) -> str:
        counts = ", ".join(f"{what} {count:,}" for what, count in self.counts.items())
        sources = ", ".join(self.sources) if len(self.sources) <= 3 else f"{len(self.sources)} sources"
        lines = [f"Read {sources or 'nothing'}: {counts}"]
        if self.prefixes:
            lines.append(f"  sites are kept apart by ids that begin with {' '.join(self.prefixes)}")
        for verb, tallies in ("skipped", self.skipped), ("kept", self.noted):
            lines += [
                f"  {verb} {tally.count:,}: {reason} (first: {tally.first_place})"
                for reason, tally in tallies.items()
            ]
        return "\n".join(map(harmless, lines))
