"""Assigning questions one by one as they arrive.

Sending someone a question uses up a place that a better one might need later in the day. So each
place has a price: what the person would have added, on recent days, to the question that it displaces.
"""

from collections import Counter, deque

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.assignment.candidates import CandidateList
from askwho.assignment.limits import Limits

DAYS_REMEMBERED = 21
# Prices come from hindsight, which no rule for a stream can match, so they are marked down.
MARKDOWN = 0.9


class OnlineAssigner:
    """Give it questions in time order."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.day: int | None = None
        self.load: Counter[str] = Counter()
        self.invitations = self.newcomer_invitations = self.arrivals = 0
        # By person: when in the day each question came, and what they would have added to it.
        self._today: dict[str, list[tuple[float, float]]] = {}
        self._past_days: deque[dict[str, list[tuple[float, float]]]] = deque(maxlen=DAYS_REMEMBERED)
        self._tables: dict[str, Array] = {}

    def full(self, time: float) -> int:
        """How many people can take no more on this day."""
        self._turn_to(time)
        return sum(count >= self.limits.cap(person) for person, count in self.load.items())

    def resume(self, limits: Limits, load: Counter[str], time: float) -> None:
        """Go on under these limits, with the day's load as others may have added to it."""
        self._turn_to(time)
        self.limits, self.load = limits, load

    def assign(self, offers: CandidateList, time: float) -> list[int]:
        """The places in `offers` of those who get the question."""
        self._turn_to(time)
        self.arrivals += 1
        # Where posts carry no time of day, their order tells how much of the day is left.
        moment = time % DAY + self.arrivals * 1e-3
        seats, values = self.limits.per_question, offers.values.tolist()
        worth: list[tuple[float, int]] = []
        for place, person in enumerate(offers.people):
            if len(worth) > seats and values[place] <= -worth[seats][0]:
                break
            if (room := self._room(person)) > 0:
                price = self._price(person, room, moment) if offers.are_chances else 0.0
                worth = sorted([*worth, (price - values[place], place)])
        chosen = [place for _, place in worth[:seats]]

        bars = [max(-loss, 0) for loss, _ in worth[seats - 1 : seats + 1]] + [0.0, 0.0]
        for place, person in enumerate(offers.people):
            if offers.are_chances and (gain := values[place] - bars[place in chosen]) > 0:
                self._today.setdefault(person, []).append((moment, gain))
        chosen = sorted(self._with_newcomers(chosen, offers))
        self.load.update(offers.people[place] for place in chosen)
        self.invitations += len(chosen)
        self.newcomer_invitations += int(offers.is_newcomer[chosen].sum())
        return chosen

    def _room(self, person: str) -> int:
        return self.limits.cap(person) - self.load[person]

    def _with_newcomers(self, chosen: list[int], offers: CandidateList) -> list[int]:
        """The last seats go to the best newcomers while their share is short."""
        owed = int(self.limits.newcomers * (self.invitations + len(chosen))) - self.newcomer_invitations
        if owed <= 0:
            return chosen
        free = [
            place
            for place in np.flatnonzero(offers.is_newcomer).tolist()
            if self._room(offers.people[place]) > 0
        ]
        kept = free[: min(owed, len(chosen))]
        return [*kept, *(place for place in chosen if place not in kept)][: len(chosen)]

    def _turn_to(self, time: float) -> None:
        day = int(time // DAY)
        if self.day is None or day > self.day:
            if self.day is not None:
                self._past_days.extend([self._today, *({} for _ in range(min(day - self.day, 3) - 1))])
            self.day, self.arrivals, self.load, self._today, self._tables = day, 0, Counter(), {}, {}

    def _price(self, person: str, room: int, moment: float) -> float:
        """Over past days, the mean of the room-th largest gain that came after this moment."""
        if person not in self._tables:
            days = [day.get(person, []) for day in self._past_days]
            table = np.zeros((len(days), max(map(len, days), default=0), 2))
            for row, gains in zip(table, days, strict=True):
                row[: len(gains)] = gains or 0
            self._tables[person] = table
        table = self._tables[person]
        if table.shape[1] < room:
            return 0.0
        later = np.sort(table[:, :, 1] * (table[:, :, 0] > moment), axis=1)
        return MARKDOWN * float(later[:, -room].mean())
