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

    def __init__(self, most_active: Array) -> None:
        self.most_active = most_active

    def scores(self, query: Query) -> Array:
        ranks = np.unique(super().scores(query), return_inverse=True)[1]
        ranks[self.most_active[self.most_active < len(ranks)]] -= len(ranks)
        return ranks
