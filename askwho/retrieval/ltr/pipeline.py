"""The default method: select candidates, extract their features, rerank them and calibrate the scores."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.ltr.examples import Split
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.first_stage import Candidates, select_candidates
from askwho.retrieval.ltr.reranker import MIN_QUESTIONS, PENALTY, PENALTY_IN_A_SMALL_COMMUNITY, Reranker
from askwho.retrieval.ltr.situation import FRESH, SITUATIONS
from askwho.retrieval.ltr.starting_ranker import load_rerankers
from askwho.retrieval.ltr.training import replay_history
from askwho.retrieval.query import Query

# A community is small if it has fewer training questions than this.
SMALL_COMMUNITY_QUESTIONS = 2000


class Reranked(NamedTuple):
    """One query's candidates, with their features, the reranker that was used and its scores."""

    candidates: Candidates
    features: Array  # float32 (candidates, WIDTH)
    reranker: Reranker
    scores: Array  # float32 (candidates,)


class LearningToRank(Method):
    """Scores each person with their chance of answering.

    It has a reranker for each situation: the starting ranker, corrected by the community's own history.

    Args:
        accepted_only: Learn to predict whose answer is accepted, instead of who answers.
        seed: The seed for sampling the examples and for training the trees and the network.
    """

    name = "router"

    def __init__(self, accepted_only: bool = False, seed: int = 0) -> None:
        self.seed = seed
        self.accepted_only = accepted_only

    def fit(self, index: Index) -> None:
        import scipy.optimize  # noqa: F401 (loaded first, so that its BLAS is limited too)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
            self.staleness, splits = replay_history(index, self.accepted_only, seed=self.seed)
            starting = load_rerankers()
            is_small = len(splits[FRESH].training.sizes) < SMALL_COMMUNITY_QUESTIONS
            penalty = PENALTY_IN_A_SMALL_COMMUNITY if is_small else PENALTY
            trained = pool.map(lambda name: self._train(starting[name], splits[name], penalty), SITUATIONS)
            self.rerankers = dict(zip(SITUATIONS, trained, strict=True))

    def _train(self, starting: Reranker, split: Split, penalty: float) -> Reranker:
        questions = len(split.training.sizes)
        if self.accepted_only and questions >= MIN_QUESTIONS:
            # The starting ranker has learned who answers, which is another question.
            return Reranker.trained(split, rounds=min(round(1.5 * questions**0.5), 180), seed=self.seed)
        return starting.adapted_to(split, penalty, self.seed)

    def rerank(self, query: Query) -> Reranked:
        """Run both stages. The result is cached on the query."""
        if self not in query.cache:
            candidates = select_candidates(query, self.staleness.feature_time(query))
            features = extract_features(query, candidates)
            reranker = self.rerankers[self.staleness.situation(query)]
            query.cache[self] = Reranked(candidates, features, reranker, reranker.scores(features))
        return query.cache[self]

    def scores(self, query: Query) -> Array:
        candidates, features, reranker, scores = self.rerank(query)
        if not candidates.depth:
            return candidates.scores
        chances = reranker.calibration.chances(features, scores, candidates.depth)
        # Everybody else follows in the first stage's order, below the least likely candidate.
        cutoff = candidates.scores.item(candidates.slots[candidates.depth - 1])
        everybody = candidates.scores * np.float32(0.99 * chances.item(chances.argmin()) / cutoff)
        everybody[candidates.slots] = chances
        return everybody

    def chances(self, scores: Array) -> Array:
        return scores
