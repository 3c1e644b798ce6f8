"""The list of people that asking a question returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial
from typing import Any, overload

from askwho._util.arrays import Array
from askwho._util.text import MAX_LINE, ago, iso_date, shortened
from askwho._util.time import DAY
from askwho.index.corpus.batch import UNDATED
from askwho.index.corpus.history import History
from askwho.retrieval.citations import Citations, Reason
from askwho.retrieval.evidence import Explanation
from askwho.retrieval.query import Query
from askwho.store.facts import Facts

# Below this best chance, the list carries a note that nobody is likely to answer.
UNLIKELY = 0.05
# The list carries a note of the index's age if the question comes this long after the last post.
OLD_INDEX = 7 * DAY

# Each listed person's reasons, as `Method.reasons` returns them.
Explanations = Sequence[Sequence[Explanation | str]]


def as_explanation(reason: Explanation | str) -> Explanation:
    """Return a method's reason with a kind, and with a text of bounded length."""
    kind, text, rows = Explanation("other", reason) if isinstance(reason, str) else reason
    return Explanation(kind, shortened(text, MAX_LINE), rows)


def age_note(clock: float, time: float) -> str | None:
    """Return a warning if an index whose last post came at `clock` is old at `time`, or else None."""
    if clock <= UNDATED or time - clock < OLD_INDEX:
        return None
    return (
        f"The index ends on {iso_date(clock)}, {ago(time - clock)}: "
        "people may have left or joined since. `askwho update` adds newer posts."
    )


@dataclass(frozen=True)
class Answerer:
    """One listed person.

    Attributes:
        id: Their id.
        name: Their name, or their id if they have none.
        score: The method's score.
        reasons: Short phrases that say why they are listed. `evidence` has the same as data.
        chance: Their chance of answering, or None if the method gives none.
    """

    id: str
    name: str
    score: float
    reasons: list[str]
    chance: float | None = None

    @cached_property
    def evidence(self) -> list[Reason]:
        """A `Reason` for each of `reasons`. The posts' passages are read from the store on first use."""
        if look_up := vars(self).get("_look_up_evidence"):
            return list(look_up())
        return [Reason("other", text, []) for text in self.reasons]

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds the evidence itself, and no connection to the store."""
        return self._fields() | {"evidence": self.evidence}

    def as_json(self, evidence: bool = True) -> dict[str, Any]:
        """Return the person as `ask --json` prints them, or the same without `evidence`."""
        return self._fields() | ({"evidence": list(map(asdict, self.evidence))} if evidence else {})

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Answerers(Sequence[Answerer]):
    """A sequence of `Answerer`, best first.

    `ids`, `slots`, `scores`, `chances` and `note` are cheap. Names and reasons are computed on first reading.
    """

    def __init__(
        self,
        history: History,
        slots: Array,
        scores: Array,
        reasons: Explanations | Callable[[Array], Explanations],
        chances: Array | None = None,
        when_empty: str = "Nobody is left to ask.",
    ) -> None:
        self._when_empty = when_empty
        self._history = history
        self._reasons = reasons
        self._about: tuple[Query, Facts] | None = None
        self.slots = slots
        self.scores = scores
        self.chances = chances
        # The times of the index's last post and of the question.
        self._times = 0.0, 0.0

    def about(self, query: Query, facts: Facts) -> "Answerers":
        """Set the question and the store that passages and the index's age come from, and return the list."""
        self._about = query, facts
        self._times = query.index.clock, query.time
        return self

    @property
    def age_note(self) -> str | None:
        """A warning that the index is old, or None."""
        return age_note(*self._times)

    @property
    def ids(self) -> list[str]:
        """The people's ids, best first."""
        return self._history.ids_of(self.slots)

    @property
    def note(self) -> str | None:
        """A warning that the list is empty, that nobody is likely to answer or that the index is old."""
        note = None
        if not len(self):
            note = self._when_empty
        # Judged by the best person, so that it does not depend on how many are listed.
        elif self.chances is not None and self.chances[0] < UNLIKELY:
            note = f"Nobody is likely to answer: the best chance is {self.chances[0]:.1%}."
        return " ".join(filter(None, (note, self.age_note))) or None

    @cached_property
    def explanations(self) -> list[list[Explanation]]:
        """Each person's reasons, with the history rows of the posts that they cite."""
        reasons = self._reasons(self.slots) if callable(self._reasons) else self._reasons
        return [list(map(as_explanation, own)) for own in reasons]

    def only(self, places: list[int]) -> "Answerers":
        """Return a list of the people at these positions in this one."""
        chances = None if self.chances is None else self.chances[places]
        reasons = [self.explanations[place] for place in places]
        chosen = Answerers(self._history, self.slots[places], self.scores[places], reasons, chances)
        chosen._about, chosen._times = self._about, self._times
        return chosen

    def as_json(self, evidence: bool = True) -> dict[str, Any]:
        """Return the list as `ask --json` prints it, or the same without each person's `evidence`."""
        return {"answerers": [answerer.as_json(evidence) for answerer in self], "note": self.note}

    @cached_property
    def _people(self) -> list[Answerer]:
        names = map(shortened, self._history.names(self._history.person_of.array.take(self.slots)))
        chances = [None] * len(self) if self.chances is None else self.chances.tolist()
        texts = [[reason.text for reason in own] for own in self.explanations]
        people = list(map(Answerer, self.ids, names, self.scores.tolist(), texts, chances))
        if self._about is not None:
            citations = Citations(*self._about)
            for person, own in zip(people, self.explanations, strict=True):
                vars(person)["_look_up_evidence"] = partial(citations.reasons, own)
        return people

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
