"""The list of people that asking a question returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

from askwho._util.arrays import Array
from askwho._util.text import MAX_LINE, shortened
from askwho.index.corpus.history import History

# Below this best chance, the list carries a note that nobody is likely to answer.
UNLIKELY = 0.05


@dataclass(frozen=True)
class Answerer:
    """One listed person. `chance` is their chance of answering, or None if the method gives none."""

    id: str
    name: str
    score: float
    reasons: list[str]
    chance: float | None = None


class Answerers(Sequence[Answerer]):
    """A sequence of `Answerer`, best first.

    `ids`, `slots`, `scores` and `chances` are cheap. Names and reasons are computed on first reading.
    """

    def __init__(
        self,
        history: History,
        slots: Array,
        scores: Array,
        reasons: list[list[str]] | Callable[[Array], list[list[str]]],
        chances: Array | None = None,
    ) -> None:
        self._history = history
        self._reasons = reasons
        self.slots = slots
        self.scores = scores
        self.chances = chances

    @property
    def ids(self) -> list[str]:
        """The people's ids, best first."""
        return self._history.ids_of(self.slots)

    @property
    def note(self) -> str | None:
        """A warning that the list is empty or that nobody is likely to answer, or else None."""
        if not len(self):
            return "Nobody is left to ask."
        # Judged by the best person, so that it does not depend on how many are listed.
        if self.chances is not None and self.chances[0] < UNLIKELY:
            return f"Nobody is likely to answer: the best chance is {self.chances[0]:.1%}."
        return None

    def only(self, places: list[int]) -> "Answerers":
        """Return a list of the people at these positions in this one."""
        chances = None if self.chances is None else self.chances[places]
        reasons = [self[place].reasons for place in places]
        return Answerers(self._history, self.slots[places], self.scores[places], reasons, chances)

    def as_json(self) -> dict[str, Any]:
        """Return the list as `ask --json` prints it."""
        return {"answerers": [dict(vars(answerer)) for answerer in self], "note": self.note}

    @cached_property
    def _people(self) -> list[Answerer]:
        names = map(shortened, self._history.names(self._history.person_of.array.take(self.slots)))
        chances = [None] * len(self) if self.chances is None else self.chances.tolist()
        reasons = self._reasons(self.slots) if callable(self._reasons) else self._reasons
        reasons = [[shortened(reason, MAX_LINE) for reason in own] for own in reasons]
        return list(map(Answerer, self.ids, names, self.scores.tolist(), reasons, chances))

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[Answerer]:
        return iter(self._people)

    @overload
    def __getitem__(self, place: int) -> Answerer: ...
    @overload
    def __getitem__(self, place: slice) -> list[Answerer]: ...
    def __getitem__(self, place: int | slice) -> Answerer | list[Answerer]:
        return self._people[place]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._people == list(other)

    def __repr__(self) -> str:
        return repr(self._people)
