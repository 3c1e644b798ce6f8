"""Whether people can be sent a question today, whatever the question."""

from collections.abc import Iterable
from dataclasses import dataclass

from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Preferences
from askwho.dispatch.dispatcher import Dispatcher


@dataclass(frozen=True)
class Availability:
    """One person's state on the present UTC day.

    Attributes:
        id: Their id.
        today: The number of questions that they were sent today.
        daily_cap: The most that they may be sent.
        away: Whether one of their absences includes today.
        opted_out: Whether they have opted out, or have set a daily cap of 0.
    """

    id: str
    today: int
    daily_cap: int
    away: bool
    opted_out: bool


def availability(dispatcher: Dispatcher, people: Iterable[str], now: float) -> list[Availability]:
    """Return the availability of the people with these ids, in the same order."""
    limits, load, today = dispatcher.limits, dispatcher.assignments.load(now), day_at(now)

    def of(id: str) -> Availability:
        own = limits.people.get(id, Preferences())
        return Availability(id, load[id], limits.cap(id), own.is_away(today), own.is_never_asked)

    return list(map(of, people))
