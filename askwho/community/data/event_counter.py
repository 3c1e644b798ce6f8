"""As-of counters: prefix sums over dated events, from which features read the past without leakage."""

import numpy as np

from askwho._util.arrays import Array

# The number for a missing person, post or tag. Its events are dropped, so its sums are all zero.
NOBODY = -1


def _sort_keys(owners: Array, times: Array | float) -> Array:
    """Pack (owner, time) pairs into complex numbers, which NumPy sorts and searches lexicographically."""
    positions = np.empty(len(owners), complex)
    positions.real, positions.imag = owners, times
    return positions


class EventCounter:
    """Sums the events of any owner over any period by binary search.

    An owner is the integer that events are grouped by, such as a person or a post. Every query takes an
    array of owners, and covers the period from `start` up to but not including `end`.

    Args:
        owners: The owner of each event. Events of `NOBODY` are dropped.
        times: The time of each event. Events at NaN are dropped.
        **amounts: The values to sum, by name. `count`, which is 1 for each event, is always there.

    Attributes:
        events: The positions of the kept events in the arguments, sorted by owner and then by time.
    """

    def __init__(self, owners: Array, times: Array, **amounts: Array) -> None:
        kept = np.flatnonzero((owners != NOBODY) & ~np.isnan(times))
        self.events = kept[np.lexsort((times[kept], owners[kept]))]
        self._sort_keys = _sort_keys(owners[self.events], times[self.events])
        self._times = np.r_[np.nan, times[self.events]]
        self._names = ["count", *amounts]
        columns = np.column_stack([np.ones(len(owners)), *amounts.values()])[self.events]
        self._sums = np.zeros((len(columns) + 1, len(self._names)))
        np.cumsum(np.nan_to_num(columns), axis=0, out=self._sums[1:])

    def span(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> tuple[Array, Array]:
        """Return where each owner's events in the period start and end in `events`."""
        return (
            self._sort_keys.searchsorted(_sort_keys(owners, start)),
            self._sort_keys.searchsorted(_sort_keys(owners, end)),
        )

    def before(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> dict[str, Array]:
        """Return the sums by name, and the times of the `first` and `last` event, or NaN without one."""
        low, high = self.span(owners, end, start)
        sums = dict(zip(self._names, (self._sums.take(high, 0) - self._sums.take(low, 0)).T, strict=True))
        has_events = high > low
        # The first element of `_times` is a NaN, which stands for no event.
        sums["first"] = self._times.take(np.where(has_events, low + 1, 0))
        sums["last"] = self._times.take(np.where(has_events, high, 0))
        return sums

    def count(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> Array:
        low, high = self.span(owners, end, start)
        return high - low

    def first_events(self, owners: Array, end: Array | float, most: int | None = None) -> tuple[Array, Array]:
        """List each owner's events before `end` in time order, up to `most` for each.

        Returns:
            Two parallel arrays: the position of each event's owner in `owners`, and the event.
        """
        low, high = self.span(owners, end)
        sizes = high - low if most is None else np.minimum(high - low, most)
        positions = np.repeat(np.arange(len(owners)), sizes)
        return positions, self.events[np.arange(len(positions)) + (low - np.cumsum(sizes) + sizes)[positions]]
