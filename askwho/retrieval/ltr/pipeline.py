"""The default method: select candidates, extract their features, rerank them and calibrate the scores."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.parallel import on_threads
from askwho.index.corpus.event_log import FIRST_ANSWERER
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.first_stage import Candidates, select_candidates
from askwho.retrieval.ltr.reranker import MIN_QUESTIONS, PENALTY, PENALTY_IN_A_SMALL_COMMUNITY, Reranker
from askwho.retrieval.ltr.situation import SITUATIONS
from askwho.retrieval.ltr.starting_ranker import load_rerankers
from askwho.retrieval.ltr.training import FROM_SCRATCH, fine_tuning_budget, replay_history
from askwho.retrieval.query import Query

# A community is small if it has fewer answered questions than this.
SMALL_COMMUNITY_QUESTIONS = 3000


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
        events = index.events[: index.refreshed]
        answered = int(events["sign"].sum(where=events["order"] == FIRST_ANSWERER, dtype=int))
        postings = int(index.history.posts.array["length"][events["row"]].astype(int) @ events["sign"])
        budget = FROM_SCRATCH if self.accepted_only else fine_tuning_budget(postings)
        penalty = PENALTY_IN_A_SMALL_COMMUNITY if answered < SMALL_COMMUNITY_QUESTIONS else PENALTY
        self.staleness, splits = replay_history(index, budget, self.accepted_only, self.seed)
        starting = load_rerankers()

        def train(situation: str) -> Reranker:
            split = splits[situation]
            if self.accepted_only and (questions := len(split.training.sizes)) >= MIN_QUESTIONS:
                # The starting ranker has learned who answers, which is another question.
                return Reranker.trained(split, min(round(1.5 * questions**0.5), 180), self.seed)
            return starting[situation].adapted_to(split, penalty, self.seed)

        self.rerankers = dict(zip(SITUATIONS, on_threads(train, SITUATIONS), strict=True))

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
