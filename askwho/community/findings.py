"""The posts or people that a model lists."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from askwho._util.text import MAX_LINE, shortened

# The heading of each task's list.
HEADINGS = {
    "answers": "Weak answers",
    "struggling": "People who are struggling",
    "stars": "Rising stars",
    "difficult": "Questions that many people will have",
    "experts": "Experts",
    "moderation": "Questions likely to be rejected",
}


def post_digest(title: str | None, body: str | None) -> int:
    """Return a checksum of a post's text, by which a finding can be told to be out of date."""
    return zlib.crc32(f"{title or ''}\n{body or ''}".encode(errors="replace"))


@dataclass(frozen=True)
class Finding:
    """One listed post or person.

    Attributes:
        id: The id in the source, or "draft".
        name: The post's title or the person's name.
        score: What the list is ranked by. Higher is likelier.
        chance: The probability of the label, or None if there were too few labels to train on.
        reasons: Why the score is high, the strongest reason first.
        url: The post's address, if the source has it.
    """

    id: str
    name: str
    score: float
    chance: float | None
    reasons: list[str]
    url: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", shortened(self.name))
        object.__setattr__(self, "reasons", [shortened(reason, MAX_LINE) for reason in self.reasons])


class Findings(list[Finding]):
    """A list of findings, the likeliest first.

    Attributes:
        label: What the findings are likely to be, in words.
        notes: Caveats about the list.
        absent: The features that the source has no data for.
    """

    def __init__(self, findings: Sequence[Finding], label: str, notes: list[str], absent: list[str]) -> None:
        super().__init__(findings)
        self.label, self.notes, self.absent = label, notes, absent

    def as_json(self) -> dict[str, Any]:
        return {"findings": list(map(asdict, self)), **vars(self)}
