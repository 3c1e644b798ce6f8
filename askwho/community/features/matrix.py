"""A task's features as one matrix."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array

# Group -> feature -> its value for each case. Names are shown to people, as reasons.
Groups = dict[str, dict[str, Array]]


class Table(NamedTuple):
    """A column for each feature. A feature that two groups name belongs to the first."""

    names: list[str]
    groups: list[str]
    values: Array

    @classmethod
    def of(cls, groups: Groups) -> "Table":
        columns: dict[str, tuple[str, Array]] = {}
        for group, features in groups.items():
            for name, values in features.items():
                columns.setdefault(name, (group, values))
        owners, arrays = zip(*columns.values(), strict=True)
        return cls(list(columns), list(owners), np.array(arrays, np.float32).T)

    def absent(self) -> list[str]:
        """The features that the source has nothing for."""
        return [self.names[column] for column in np.flatnonzero(np.isnan(self.values).all(axis=0))]

    def columns(self, names: list[str]) -> "Table":
        place_of = {name: place for place, name in enumerate(self.names)}
        places = [place_of[name] for name in names]
        return Table(names, [self.groups[place] for place in places], self.values[:, places])

    def rows(self, chosen: Array) -> "Table":
        return self._replace(values=self.values[chosen])

    def varying(self) -> "Table":
        """Without the features that are the same, or missing, for everybody."""
        filled = np.nan_to_num(self.values, nan=-1e30)
        varies = (filled != filled[:1]).any(axis=0)
        return self.columns([name for name, kept in zip(self.names, varies, strict=True) if kept])


class Scaler(NamedTuple):
    """Squashes heavy tails and standardises. A missing value becomes the mean."""

    units: Array
    centres: Array
    scales: Array

    @classmethod
    def fit(cls, values: Array) -> "Scaler":
        sizes = np.abs(np.nan_to_num(values))
        units = np.array([1 / np.quantile(size[size > 0], 0.25) if size.any() else 1 for size in sizes.T])
        squashed = np.ma.masked_invalid(np.arcsinh(values * units))
        return cls(
            units, np.ma.filled(squashed.mean(axis=0), 0), 1 / (np.ma.filled(squashed.std(axis=0), 1) + 0.01)
        )

    def __call__(self, values: Array) -> Array:
        scaled = (np.arcsinh(values * self.units) - self.centres) * self.scales
        return np.where(np.isnan(scaled), 0, scaled.clip(-5, 5))
