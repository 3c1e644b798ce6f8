"""The default method."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.ltr.explain import explain
from askwho.retrieval.ltr.first_stage import Candidates, candidates_for
from askwho.retrieval.ltr.reranker import Ranker
from askwho.retrieval.ltr.training import rehearse
from askwho.retrieval.query import Query


@kernel
def _with_the_rest(chances: Array, slots: Array, usual: int, first_stage: Array) -> Array:
    """Everybody else follows in the first stage's order, below the least likely candidate."""
    least, scores = f32(1), np.empty(len(first_stage), np.float32)
    for chance in chances:
        least = min(least, chance)
    factor = f32(0.99 * least / first_stage[slots[usual - 1]])
    for slot in range(len(scores)):
        scores[slot] = first_stage[slot] * factor
    for place, slot in enumerate(slots):
        scores[slot] = chances[place]
    return scores


class LearningToRank(Method):
    """Scores are chances of answering. One ranker serves an index that is up to date, another a stale one."""

    name = "router"

    def __init__(self, accepted_only: bool = False) -> None:
        self.accepted_only = accepted_only

    def fit(self, index: Index) -> None:
        import scipy.optimize  # noqa: F401 (loaded first, so that its BLAS is limited too)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
            self.pace, *courses = rehearse(index, self.accepted_only)
            self.fresh, self.stale = pool.map(Ranker, courses)

    def scored(self, query: Query) -> tuple[Candidates, Array]:
        """The candidates, and the ranker's score for each."""
        if self not in query.cache:
            candidates = candidates_for(query, self.pace.now(query))
            query.cache[self] = candidates, self.ranker(query).scores(candidates.features)
        return query.cache[self]

    def ranker(self, query: Query) -> Ranker:
        return self.stale if self.pace.is_stale(query) else self.fresh

    def scores(self, query: Query) -> Array:
        (slots, features, usual, first_stage, _), scores = self.scored(query)
        if not usual:
            return first_stage
        return _with_the_rest(self.ranker(query).chances(features, scores, usual), slots, usual, first_stage)

    def chances(self, scores: Array) -> Array:
        return scores

    def reasons(self, query: Query, slots: Array) -> list[list[str]]:
        return explain(query, *self.scored(query), self.ranker(query), slots)
