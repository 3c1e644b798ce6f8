"""The three situations in which a question is ranked. Each has a reranker of its own.

A *fresh* question is new, and the index is up to date. A *waiting* one has gone unanswered for some hours,
so the people who answer at once have seen it and passed. A *stale* one is asked of an index that has had no
posts for unusually long, so what people did in its last hours says little.
"""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.query import Query

FRESH, WAITING, STALE = SITUATIONS = ("fresh", "waiting", "stale")
SHORTEST_WAIT = 3 * HOUR
# Training sees no staler index than this, so an older one is treated as this old.
LONGEST_STALENESS = 730 * DAY


class Staleness(Serialisable):
    """Decides whether an index is stale, from how long the community is usually quiet before a question.

    Args:
        gaps: For each training question, the seconds since the event before it.
    """

    def __init__(self, gaps: Array) -> None:
        gaps = gaps if len(gaps) else np.array([0, 12 * HOUR])
        self.shortest_gap, self.longest_gap = np.quantile(gaps, [0.01, 0.99]).tolist()
        self.threshold = max(2 * self.longest_gap, 6 * HOUR)

    def is_stale(self, query: Query) -> bool:
        """Return whether the query comes more than `threshold` seconds after the index's last post."""
        return query.time - query.index.clock > self.threshold

    def situation(self, query: Query) -> str:
        """Return the one of `SITUATIONS` that the query is in."""
        if query.waited >= SHORTEST_WAIT:
            return WAITING
        return STALE if self.is_stale(query) else FRESH

    def feature_time(self, query: Query) -> float:
        """Return the time as of which features are computed, so that ages stay in the range seen in training.

        It is the last post's time for a stale index, and otherwise the query's time, clipped to a usual gap.
        """
        clock = query.index.clock
        if self.is_stale(query):
            return clock
        return clock + min(max(query.time - clock, self.shortest_gap), self.longest_gap)
