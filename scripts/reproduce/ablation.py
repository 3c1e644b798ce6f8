"""Measures the router without each group of features, under replay.

To save time, all variants are trained once, at the cut, on the same last 8,000 questions.
"""

from functools import cache

import numpy as np
from communities import cut_and_posts, markdown, parser
from threadpoolctl import threadpool_limits

import askwho
from askwho.retrieval.ltr import training as examples
from askwho.retrieval.ltr.features.schema import GROUPS, WIDTH, columns_of
from askwho.retrieval.ltr.first_stage import candidates_for
from askwho.retrieval.ltr.pipeline import LearningToRank
from askwho.retrieval.ltr.reranker import Ranker

examples.MAX_FRESH, examples.MAX_STALE = 8000, 0
rehearse = cache(examples.rehearse)


class Without(LearningToRank):
    """The group's features are zero, in training and in use. The candidates stay the same."""

    def __init__(self, group: str | None) -> None:
        self.name = f"without {group}" if group else "all features"
        self.kept = np.ones(WIDTH, np.float32)
        self.kept[columns_of(group) if group else []] = 0

    def fit(self, index) -> None:
        if not hasattr(self, "fresh"):
            self.pace, course, _ = rehearse(index, False)
            masked = (part._replace(features=part.features * self.kept) for part in course)
            self.fresh = self.stale = Ranker(examples.Course(*masked))

    def scored(self, query):
        if not query.cache:
            query.cache["shared"] = candidates_for(query, self.pace.now(query))
        found = query.cache["shared"]
        found = found._replace(features=found.features * self.kept)
        return found, self.fresh.scores(found.features)


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    threadpool_limits(1)
    results = {}
    for name in options.only:
        cut, posts = cut_and_posts(options.folder, name)
        evaluation = askwho.evaluate(posts, [Without(group) for group in (None, *GROUPS)], cut=cut)
        results[name] = {method: metrics["mrr"] for method, metrics in evaluation.items()}
        rehearse.cache_clear()
    print(markdown("mrr", results))
