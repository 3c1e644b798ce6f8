"""The default model: a weighted mean of the log odds of gradient-boosted trees and logistic regression."""

from functools import cached_property
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.features.matrix import FeatureMatrix, Scaler
from askwho.community.models.bag_of_words import BagOfWordsModel
from askwho.index.structures.serialisable import Serialisable

TEXT_FEATURE = "wording"
TREES_SHARE = 0.7
PENALTY_C = 0.03
# Communities drift, so the oldest instance has this weight relative to the newest.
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


class Ensemble(Serialisable):
    """A classifier that is trained when it is constructed.

    Args:
        matrix: The features of the training instances, oldest first.
        words: Their texts, from which a bag-of-words model makes one more feature, or None.
        labels: 1 or 0 for each instance.
    """

    def __init__(self, matrix: FeatureMatrix, words: HashedTexts | None, labels: Array) -> None:
        import lightgbm
        from sklearn.linear_model import LogisticRegression
        from threadpoolctl import threadpool_limits

        matrix = matrix.varying()
        self.names, values, self.text_model = matrix.names, matrix.values, None
        text_scores = np.zeros(len(labels))
        if words is not None:
            self.text_model, text_scores = BagOfWordsModel.fit(words, labels)
        values = np.column_stack([values, text_scores])
        self.medians = np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), np.nan)
        self.units, self.centres, self.scales = scaler = Scaler.fit(values)
        weights = np.geomspace(OLDEST_WEIGHT, 1, len(labels))
        weights /= weights.mean()
        # The Hessian is small, and BLAS threads that wait for a busy core make it many times slower.
        with threadpool_limits(1):
            linear = LogisticRegression(C=PENALTY_C, solver="newton-cholesky")
            linear.fit(scaler(values), labels, weights)
        self.weights, self.base = linear.coef_[0], float(linear.intercept_[0])
        rounds = int(np.clip(10 * np.sqrt(labels.sum()), 100, 400))
        self.trees = lightgbm.train(
            _SETTINGS, lightgbm.Dataset(values, labels, weight=weights), rounds
        ).model_to_string()

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)

    def inputs(self, matrix: FeatureMatrix, words: HashedTexts | None) -> Array:
        """Return the columns that the model was trained on, followed by the bag-of-words score."""
        values = matrix.columns(self.names).values
        text_scores = (
            np.zeros(len(values))
            if self.text_model is None or words is None
            else self.text_model.scores(words)
        )
        return np.column_stack([values, text_scores])

    def _linear_parts(self, inputs: Array) -> Array:
        return Scaler(self.units, self.centres, self.scales)(inputs) * self.weights

    def probabilities(self, inputs: Array) -> Array:
        trees = self._booster.predict(inputs, raw_score=True, num_threads=1)
        linear = self.base + self._linear_parts(inputs).sum(axis=1)
        return 1 / (1 + np.exp(-TREES_SHARE * trees - (1 - TREES_SHARE) * linear))

    def contributions(self, inputs: Array) -> Array:
        """Return each input's Shapley value in log odds, in the shape of `inputs`."""
        trees = self._booster.predict(inputs, pred_contrib=True, num_threads=1)[:, :-1]
        return TREES_SHARE * trees + (1 - TREES_SHARE) * self._linear_parts(inputs)
