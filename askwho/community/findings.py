"""What a model lists."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from askwho._util.text import MAX_LINE, shortened


@dataclass(frozen=True)
class Finding:
    """A post or person. `chance` is None where there was too little to learn from; `score` still ranks."""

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
    """Likeliest first. `label` says what they are likely to be."""

    def __init__(self, findings: Sequence[Finding], label: str, notes: list[str], absent: list[str]) -> None:
        super().__init__(findings)
        self.label, self.notes, self.absent = label, notes, absent

    def as_json(self) -> dict[str, Any]:
        return {"findings": list(map(asdict, self)), **vars(self)}
