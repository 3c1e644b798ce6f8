"""Workload limits: those of the whole community, and each person's own preferences."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import reduce
from typing import Any

from askwho._util.text import listed
from askwho.errors import InputError
from askwho.index.analysis.analyser import fold

_FIELD_OF_OPTION = {"assign": "per_question"} | {
    name: name
    for name in ("daily_cap", "newcomers", "needs_evidence", "active_days", "min_chance", "per_asker")
}


@dataclass(frozen=True)
class Preferences:
    """One person's own limits.

    Attributes:
        daily_cap: The most questions for them in a UTC day. None means the community's cap.
        away: Their absences, each a first and a last UTC day. Both days are included.
        opt_out: Whether they are never to be asked.
        muted_tags: Tags whose questions they are never sent. They are kept in lower case, without accents.
    """

    daily_cap: int | None = None
    away: tuple[tuple[date, date], ...] = ()
    opt_out: bool = False
    muted_tags: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        object.__setattr__(self, "muted_tags", frozenset(fold(listed(self.muted_tags))))

    @property
    def is_never_asked(self) -> bool:
        """Whether they have opted out, or have a daily cap of 0."""
        return self.opt_out or self.daily_cap == 0

    def is_away(self, day: date) -> bool:
        """Return whether one of their absences includes this UTC day."""
        return any(first <= day <= last for first, last in self.away)

    def as_json(self) -> dict[str, Any]:
        """Return the preferences as JSON values. The open end of an absence is None."""
        away = [
            {
                "first": None if first == date.min else str(first),
                "last": None if last == date.max else str(last),
            }
            for first, last in self.away
        ]
        return {**vars(self), "away": away, "muted_tags": sorted(self.muted_tags)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Preferences":
        """Reverse `as_json`. Raises an `InputError` if an absence ends before it begins."""
        away = tuple(
            (
                date.fromisoformat(days["first"] or str(date.min)),
                date.fromisoformat(days["last"] or str(date.max)),
            )
            for days in stored["away"]
        )
        if any(last < first for first, last in away):
            raise InputError("an absence ends before it begins: swap its first and last day")
        return cls(stored["daily_cap"], away, stored["opt_out"], frozenset(stored["muted_tags"]))

    def joined(self, other: "Preferences") -> "Preferences":
        """Combine two sets of preferences, keeping the stricter value of each."""
        caps = [cap for cap in (self.daily_cap, other.daily_cap) if cap is not None]
        return Preferences(
            min(caps, default=None),
            tuple(dict.fromkeys(self.away + other.away)),
            self.opt_out or other.opt_out,
            self.muted_tags | other.muted_tags,
        )


@dataclass(frozen=True)
class Limits:
    """The workload limits under which questions are assigned.

    Attributes:
        per_question: The most people that one question is sent to.
        daily_cap: The most questions for one person in a UTC day, unless they have a cap of their own.
        newcomers: The share of all assignments, from 0 to 1, that is reserved for newcomers.
        people: People's own preferences, by id, name, login or mail address.
        needs_evidence: Whether only people who have written on a question's subject may be asked.
        active_days: Only people who were active in the community's last so many days may be asked. With 0,
            anybody may.
        min_chance: The least chance of answering that somebody must have, if the method estimates chances.
        per_asker: The most questions of one account in a day that are routed, or 0 for no limit.

    The last four are the routing policy, which evaluation does not apply.
    """

    per_question: int = 3
    daily_cap: int = 3
    newcomers: float = 0.0
    people: Mapping[str, Preferences] = field(default_factory=dict)
    needs_evidence: bool = True
    active_days: int = 365
    min_chance: float = 0.002
    per_asker: int = 5

    def __post_init__(self) -> None:
        if self.per_question < 1 or self.daily_cap < 0:
            raise InputError("assign each question to 1 person or more, with a daily cap of 0 or more")
        if self.active_days < 0 or self.per_asker < 0:
            raise InputError("--active-days and --per-asker cannot be negative: give 0 for no limit")
        if not 0 <= self.min_chance <= 1:
            raise InputError(f"--min-chance is {self.min_chance}: give a number from 0 to 1, such as 0.01")
        if not 0 <= self.newcomers <= 1:
            raise InputError(
                f"the newcomers' share is {self.newcomers}: give a number from 0 to 1, such as 0.1"
            )

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Limits":
        """Return the limits that routing options give, by their names. Other options and None are ignored."""
        given = {name: options.get(option) for option, name in _FIELD_OF_OPTION.items()}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def with_people(self, people: Mapping[str, Preferences]) -> "Limits":
        """Return a copy with these preferences added. Where a person has two, the stricter holds."""
        joined = {
            person: own.joined(self.people.get(person, Preferences())) for person, own in people.items()
        }
        return replace(self, people={**self.people, **joined})

    def merged(self, people: Iterable[Collection[str]]) -> "Limits":
        """Return a copy in which each group of accounts shares the strictest of its members' preferences."""
        shared: dict[str, Preferences] = {}
        for accounts in people:
            if own := [self.people[account] for account in accounts if account in self.people]:
                shared |= dict.fromkeys(accounts, reduce(Preferences.joined, own))
        return replace(self, people={**self.people, **shared})

    def under_main_ids(self, main_ids: Mapping[str, str]) -> "Limits":
        """Return a copy in which the preferences of merged accounts are joined under their main id."""
        limits = replace(self, people={})
        for account in self.people.keys() & main_ids.keys():
            limits = limits.with_people({main_ids[account]: self.people[account]})
        return limits.with_people({id: own for id, own in self.people.items() if id not in main_ids})

    def within(self, other: "Limits") -> "Limits":
        """Return a copy in which nobody's daily cap is above the one that `other` gives them."""
        caps = {
            person: Preferences(min(self.cap(person), other.cap(person)))
            for person in (*self.people, *other.people)
        }
        return replace(self.with_people(caps), daily_cap=min(self.daily_cap, other.daily_cap))

    def with_file(self, path: str | os.PathLike[str]) -> "Limits":
        """Return a copy with the preferences in a limits file added; see docs/workload.md."""
        from askwho.sources.small_tables import read_limits

        people: dict[str, Preferences] = {}
        for person, cap, first, last, opt_out, tags in read_limits(path).iter_rows():
            away = ((first.date() if first else date.min, last.date() if last else date.max),)
            own = Preferences(cap, away if first or last else (), bool(opt_out), frozenset(tags or ()))
            people[person] = own.joined(people.get(person, Preferences()))
        return self.with_people(people)

    def cap(self, person: str) -> int:
        """Return the daily cap of the person with this id."""
        own = self.people.get(person)
        return self.daily_cap if own is None or own.daily_cap is None else own.daily_cap

    def unavailable(self, day: date, tags: Collection[str] = ()) -> list[str]:
        """Return the ids of the people who may not be sent a question with these tags on this day."""
        return [
            person
            for person, own in self.people.items()
            if own.is_never_asked or own.is_away(day) or not own.muted_tags.isdisjoint(tags)
        ]
