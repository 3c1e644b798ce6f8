"""A task's features as one matrix."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array

# Group -> feature -> its value for each case. Each name needs a sentence in `phrases`.
FeatureGroups = dict[str, dict[str, Array]]


class FeatureMatrix(NamedTuple):
    """Named features, with a row for each instance.

    Attributes:
        names: The name of each column.
        groups: The group of each column. A feature that two groups name belongs to the first.
        values: float32, (instances, features). A missing value is NaN.
    """

    names: list[str]
    groups: list[str]
    values: Array

    @classmethod
    def of(cls, groups: FeatureGroups) -> "FeatureMatrix":
        columns: dict[str, tuple[str, Array]] = {}
        for group, features in groups.items():
            for name, values in features.items():
                columns.setdefault(name, (group, values))
        owners, arrays = zip(*columns.values(), strict=True)
        return cls(list(columns), list(owners), np.array(arrays, np.float32).T)

    def absent(self) -> list[str]:
        """Return the names of the features that are missing in every row."""
        return [self.names[column] for column in np.flatnonzero(np.isnan(self.values).all(axis=0))]

    def columns(self, names: list[str]) -> "FeatureMatrix":
        position_of = {name: position for position, name in enumerate(self.names)}
        positions = [position_of[name] for name in names]
        return FeatureMatrix(
            names, [self.groups[position] for position in positions], self.values[:, positions]
        )

    def rows(self, chosen: Array) -> "FeatureMatrix":
        return self._replace(values=self.values[chosen])

    def varying(self) -> "FeatureMatrix":
        """Return the matrix without the features that are constant or always missing."""
        filled = np.nan_to_num(self.values, nan=-1e30)
        varies = (filled != filled[:1]).any(axis=0)
        return self.columns([name for name, kept in zip(self.names, varies, strict=True) if kept])


class Scaler(NamedTuple):
    """Applies arcsinh to compress heavy tails, and then standardises. A missing value becomes the mean."""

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
