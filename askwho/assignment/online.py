"""Online assignment: questions are assigned one at a time as they arrive, by bid-price control.

Sending someone a question uses up capacity that a later question might need more. So each unit of a
person's capacity has a price: its opportunity cost, estimated from recent days. A question goes to the
people whose chance of answering most exceeds their price.
"""

from bisect import insort
from collections import Counter, deque

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.assignment.candidates import CandidateList
from askwho.assignment.limits import Limits

PRICE_WINDOW_DAYS = 21
# Prices assume the best use of a past day, which an online rule cannot achieve, so they are discounted.
PRICE_DISCOUNT = 0.9


class OnlineAssigner:
    """Assigns a stream of questions, which must come in time order. Times are seconds since 1970."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.day: int | None = None
        self.load: Counter[str] = Counter()
        self.invitations = self.newcomer_invitations = self.arrivals = 0
        # By person: the (time of day, gain) of each question that they would have improved.
        self._today: dict[str, list[tuple[float, float]]] = {}
        self._past_days: deque[dict[str, list[tuple[float, float]]]] = deque(maxlen=PRICE_WINDOW_DAYS)
        # By person: `_past_days` as a zero-padded array of shape (days, questions, 2), built on demand.
        self._past_gains: dict[str, Array] = {}

    def count_at_cap(self, time: float) -> int:
        """Return how many people have reached their cap on the day of this time."""
        self._advance_to(time)
        return sum(count >= self.limits.cap(person) for person, count in self.load.items())

    def resume(self, limits: Limits, load: Counter[str], time: float) -> None:
        """Replace the limits and the day's load, which another process may have changed."""
        self._advance_to(time)
        self.limits, self.load = limits, load

    def assign(self, candidates: CandidateList, time: float) -> list[int]:
        """Assign a question that arrives at `time`, and return the chosen positions in `candidates`."""
        self._advance_to(time)
        self.arrivals += 1
        # Where posts carry no time of day, their order tells how much of the day is left.
        time_of_day = time % DAY + self.arrivals * 1e-3
        wanted, values = self.limits.per_question, candidates.values.tolist()
        # (price - value, position) of the candidates with capacity left, best first.
        ranked: list[tuple[float, int]] = []
        for position, person in enumerate(candidates.people):
            # Prices are never negative, so no later candidate can pass the runner-up.
            if len(ranked) > wanted and values[position] <= -ranked[wanted][0]:
                break
            capacity = self._capacity(person)
            if capacity > 0:
                price = self._price(person, capacity, time_of_day) if candidates.are_chances else 0.0
                insort(ranked, (price - values[position], position))
        chosen = [position for _, position in ranked[:wanted]]

        if candidates.are_chances:
            # A chosen person's gain is over the runner-up; anybody else's is over the last one chosen.
            net_values = [max(-cost, 0) for cost, _ in ranked[wanted - 1 : wanted + 1]]
            last_chosen, runner_up = [*net_values, 0.0, 0.0][:2]
            for position, person in enumerate(candidates.people):
                gain = values[position] - (runner_up if position in chosen else last_chosen)
                if gain > 0:
                    self._today.setdefault(person, []).append((time_of_day, gain))
        chosen = sorted(self._with_newcomers(chosen, candidates))
        self.load.update(candidates.people[position] for position in chosen)
        self.invitations += len(chosen)
        self.newcomer_invitations += int(candidates.is_newcomer[chosen].sum())
        return chosen

    def _capacity(self, person: str) -> int:
        return self.limits.cap(person) - self.load[person]

    def _with_newcomers(self, chosen: list[int], candidates: CandidateList) -> list[int]:
        """Replace the last people chosen with the best newcomers, if newcomers are below their share."""
        owed = int(self.limits.newcomers * (self.invitations + len(chosen))) - self.newcomer_invitations
        if owed <= 0:
            return chosen
        free = [
            position
            for position in np.flatnonzero(candidates.is_newcomer).tolist()
            if self._capacity(candidates.people[position]) > 0
        ]
        kept = free[: min(owed, len(chosen))]
        return [*kept, *(position for position in chosen if position not in kept)][: len(chosen)]

    def _advance_to(self, time: float) -> None:
        """Start a new day if `time` is in one. A gap adds at most two empty days to the window."""
        day = int(time // DAY)
        if self.day is None or day > self.day:
            if self.day is not None:
                self._past_days.extend([self._today, *({} for _ in range(min(day - self.day, 3) - 1))])
            self.day, self.arrivals, self.load, self._today, self._past_gains = day, 0, Counter(), {}, {}

    def _price(self, person: str, capacity: int, time_of_day: float) -> float:
        """Estimate the gain that the person's last unit of capacity would bring later today.

        With capacity for n more questions, that is the n-th largest gain after this time of day, averaged
        over the past days.
        """
        if person not in self._past_gains:
            days = [day.get(person, []) for day in self._past_days]
            table = np.zeros((len(days), max(map(len, days), default=0), 2))
            for row, gains in zip(table, days, strict=True):
                row[: len(gains)] = gains or 0
            self._past_gains[person] = table
        table = self._past_gains[person]
        if table.shape[1] < capacity:
            return 0.0
        later = np.sort(table[:, :, 1] * (table[:, :, 0] > time_of_day), axis=1)
        return PRICE_DISCOUNT * float(later[:, -capacity].mean())
