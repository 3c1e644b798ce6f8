"""The baseline that an evaluation with pools always has, since it wins without reading the question."""

import numpy as np

from askwho._util.arrays import Array
from askwho.retrieval.methods.baselines import Recent
from askwho.retrieval.query import Query


class NotMostActive(Recent):
    """Lists first whoever is not among the most active, and orders each of the two groups by recency.

    A pool is filled up from the most active people, so anybody else in it must be a true answerer.

    Args:
        most_active: The slots of the people whom pools are filled up from.
    """

    name = "not-most-active"
    score_type = np.float64

    def __init__(self, most_active: Array) -> None:
        self.most_active = most_active

    def scores(self, query: Query) -> Array:
        scores = super().scores(query).astype(np.float64)
        scores[self.most_active[self.most_active < len(scores)]] -= np.ptp(scores) + 1
        return scores
