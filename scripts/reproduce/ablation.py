"""Measures the router without each group of features, under replay.

To save time, all variants are trained once, at the cut, on the same last 8,000 questions. They are trained
from scratch, because the starting ranker has learned from every group.
"""

from functools import cache

import numpy as np
from communities import cut_and_posts, markdown, parser
from threadpoolctl import threadpool_limits

import askwho
from askwho.retrieval.ltr.examples import Split
from askwho.retrieval.ltr.features.base import GROUPS
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.features.schema import WIDTH, group_columns
from askwho.retrieval.ltr.first_stage import select_candidates
from askwho.retrieval.ltr.pipeline import LearningToRank, Reranked
from askwho.retrieval.ltr.reranker import Reranker
from askwho.retrieval.ltr.situation import FRESH, STALE, WAITING
from askwho.retrieval.ltr.training import FROM_SCRATCH, replay_history

TREES = 80


@cache
def replay_once(index):
    """All variants train on the same examples."""
    return replay_history(index, FROM_SCRATCH._replace(answered={FRESH: 8000, WAITING: 0, STALE: 0}))


class Without(LearningToRank):
    """The router with one group's features set to zero, in training and ranking, on the same candidates."""

    def __init__(self, group: str | None) -> None:
        super().__init__()
        self.name = f"without {group}" if group else "all features"
        self.mask = np.ones(WIDTH, np.float32)
        if group:
            self.mask[group_columns(group)] = 0

    def fit(self, index) -> None:
        self.staleness, splits = replay_once(index)
        masked = (part._replace(features=part.features * self.mask) for part in splits[FRESH])
        self.reranker = Reranker.trained(Split(*masked), TREES)

    def rerank(self, query) -> Reranked:
        if Without not in query.cache:
            candidates = select_candidates(query, self.staleness.feature_time(query))
            query.cache[Without] = candidates, extract_features(query, candidates)
        candidates, features = query.cache[Without]
        features = features * self.mask
        return Reranked(candidates, features, self.reranker, self.reranker.scores(features))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    threadpool_limits(1)
    results = {}
    for name in options.only:
        cut, posts = cut_and_posts(options.folder, name)
        variants = [Without(group) for group in (None, *GROUPS)]
        evaluation = askwho.evaluate(posts, variants, cut=cut, retraining=False)
        results[name] = {method: metrics["mrr"] for method, metrics in evaluation.items()}
        replay_once.cache_clear()
    print(markdown("mrr", results))
