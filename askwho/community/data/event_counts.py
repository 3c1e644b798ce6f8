"""Dated events, summed for any owner up to any moment. Every feature of the past is read from one."""

import numpy as np

from askwho._util.arrays import Array

# Nothing is filed under this owner, whose sums are all zero.
NOBODY = -1


def _places(owners: Array, times: Array | float) -> Array:
    """NumPy orders complex numbers by their real part first."""
    places = np.empty(len(owners), complex)
    places.real, places.imag = owners, times
    return places


class Tally:
    """Each event has an owner, a time and some amounts. `count` is one for each."""

    def __init__(self, owners: Array, times: Array, **amounts: Array) -> None:
        kept = np.flatnonzero((owners != NOBODY) & ~np.isnan(times))
        self.events = kept[np.lexsort((times[kept], owners[kept]))]
        self._places = _places(owners[self.events], times[self.events])
        self._times = np.r_[np.nan, times[self.events]]
        self._names = ["count", *amounts]
        columns = np.column_stack([np.ones(len(owners)), *amounts.values()])[self.events]
        self._sums = np.zeros((len(columns) + 1, len(self._names)))
        np.cumsum(np.nan_to_num(columns), axis=0, out=self._sums[1:])

    def span(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> tuple[Array, Array]:
        """Where in `events` each owner's lie, from `start` to just before `end`."""
        return (
            self._places.searchsorted(_places(owners, start)),
            self._places.searchsorted(_places(owners, end)),
        )

    def before(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> dict[str, Array]:
        """The sums by name, and the times of the `first` and `last` event: NaN where there is none."""
        low, high = self.span(owners, end, start)
        sums = dict(zip(self._names, (self._sums.take(high, 0) - self._sums.take(low, 0)).T, strict=True))
        some = high > low
        sums["first"], sums["last"] = self._times.take((low + 1) * some), self._times.take(high * some)
        return sums

    def count(self, owners: Array, end: Array | float, start: Array | float = -np.inf) -> Array:
        low, high = self.span(owners, end, start)
        return high - low

    def listed(self, owners: Array, end: Array | float, most: int | None = None) -> tuple[Array, Array]:
        """Each owner's first events before `end`, in time order: the owner's place, and the event."""
        low, high = self.span(owners, end)
        sizes = high - low if most is None else np.minimum(high - low, most)
        places = np.repeat(np.arange(len(owners)), sizes)
        return places, self.events[np.arange(len(places)) + (low - np.cumsum(sizes) + sizes)[places]]
