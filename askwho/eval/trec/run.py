"""One method's ranked lists for the test questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Run:
    """One method's ranked list of people for each question.

    Attributes:
        people: Person ids.
        lists: An int32 array of shape (questions, depth). Each row holds positions in `people`, best
            first, and is padded with -1.
        scores: The method's own float64 score at each place of `lists`, if these were kept.
    """

    people: list[str]
    lists: np.ndarray
    scores: np.ndarray | None = None

    @classmethod
    def from_ids(cls, rankings: Iterable[Sequence[str]], depth: int) -> "Run":
        """Build a run from each question's person ids, best first."""
        positions: dict[str, int] = {}
        rows = [[positions.setdefault(person, len(positions)) for person in ids[:depth]] for ids in rankings]
        lists = np.full((len(rows), depth), -1, dtype=np.int32)
        for padded, row in zip(lists, rows, strict=True):
            padded[: len(row)] = row
        return cls(list(positions), lists)

    @property
    def depth(self) -> int:
        return self.lists.shape[1]
