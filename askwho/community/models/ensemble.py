"""The default model: boosted trees and a logistic regression, mixed in log odds."""

from functools import cached_property
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Scaler, Table
from askwho.community.models.text_linear import Wording
from askwho.index.cache.serialisable import Serialisable

WORDING = "wording"
TREES_SHARE = 0.7
PENALTY_C = 0.03
# Communities drift, so the first case counts this much beside the last.
OLDEST_WEIGHT = 1 / 8
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.04,
    "num_leaves": 12,
    "min_data_in_leaf": 30,
    "min_sum_hessian_in_leaf": 1,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "lambda_l2": 10,
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Blend(Serialisable):
    def __init__(self, table: Table, words: Words | None, labels: Array) -> None:
        import lightgbm
        from sklearn.linear_model import LogisticRegression

        table = table.varying()
        self.names, values, self.wording = table.names, table.values, None
        said = np.zeros(len(labels))
        if words is not None:
            self.wording, said = Wording.fit(words, labels)
        values = np.column_stack([values, said])
        self.usual = np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), np.nan)
        self.units, self.centres, self.scales = scaler = Scaler.fit(values)
        weights = np.geomspace(OLDEST_WEIGHT, 1, len(labels))
        weights /= weights.mean()
        linear = LogisticRegression(C=PENALTY_C, solver="newton-cholesky").fit(
            scaler(values), labels, weights
        )
        self.weights, self.base = linear.coef_[0], float(linear.intercept_[0])
        rounds = int(np.clip(10 * np.sqrt(labels.sum()), 100, 400))
        self.trees = lightgbm.train(
            _SETTINGS, lightgbm.Dataset(values, labels, weight=weights), rounds
        ).model_to_string()

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)

    def inputs(self, table: Table, words: Words | None) -> Array:
        """The table's columns that it learned from, and the wording's score."""
        values = table.columns(self.names).values
        said = np.zeros(len(values)) if self.wording is None or words is None else self.wording.scores(words)
        return np.column_stack([values, said])

    def _linear_parts(self, inputs: Array) -> Array:
        return Scaler(self.units, self.centres, self.scales)(inputs) * self.weights

    def chances(self, inputs: Array) -> Array:
        trees = self._booster.predict(inputs, raw_score=True, num_threads=1)
        linear = self.base + self._linear_parts(inputs).sum(axis=1)
        return 1 / (1 + np.exp(-TREES_SHARE * trees - (1 - TREES_SHARE) * linear))

    def contributions(self, inputs: Array) -> Array:
        """Each input's part in the log odds, by Shapley values."""
        trees = self._booster.predict(inputs, pred_contrib=True, num_threads=1)[:, :-1]
        return TREES_SHARE * trees + (1 - TREES_SHARE) * self._linear_parts(inputs)
