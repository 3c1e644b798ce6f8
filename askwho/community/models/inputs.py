"""The input of the papers' classifiers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array


class ClassifierInputs(NamedTuple):
    """What a classifier reads. Either `features` or `sequences` may have no columns.

    Attributes:
        features: Floats, (instances, features).
        sequences: int64, (instances, words). Rows of `vectors`, padded with 0.
        vectors: Floats, (vocabulary + 1, dimensions). The word embeddings, of which the first is zero.
    """

    features: Array
    sequences: Array
    vectors: Array

    def rows(self, chosen: Array) -> "ClassifierInputs":
        return ClassifierInputs(self.features[chosen], self.sequences[chosen], self.vectors)

    def mean_vectors(self) -> Array:
        total = np.zeros((len(self.sequences), self.vectors.shape[1]))
        for position in self.sequences.T:
            total += self.vectors[position]
        return total / np.maximum((self.sequences > 0).sum(axis=1, keepdims=True), 1)


Scorer = Callable[[ClassifierInputs], Array]
