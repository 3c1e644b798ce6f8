"""Lucene as a method, and as QRec's first stage."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.index.views.weighting import K1, B
from askwho.retrieval.base import Method
from askwho.retrieval.methods.lucene.anserini import LuceneIndex, java
from askwho.retrieval.methods.lucene.export import profile_texts, query_text
from askwho.retrieval.methods.qrec import QRec
from askwho.retrieval.query import Query
from askwho.retrieval.signals.pagerank import RESTART

DEPTH = 1000
SHORTLIST = 100


class Lucene(Method):
    """Lucene's BM25 for its best `depth` people, and 0 for the rest. It sees the profiles as of `fit`."""

    name = "lucene"

    def __init__(self, depth: int = DEPTH, k1: float = K1, b: float = B) -> None:
        # Starting Java now reports a missing installation before a long build, not after it.
        java()
        self.depth, self.k1, self.b = depth, k1, b

    def fit(self, index: Index) -> None:
        self._profiles = LuceneIndex(profile_texts(index), self.k1, self.b)

    def scores(self, query: Query) -> Array:
        index = query.index
        # The people in `query.only` may be anywhere in Lucene's list, and the asker must not use up a rank.
        wanted = min(self.depth + 1, index.slots) if query.only is None else index.slots
        slots, found = map(np.array, self._profiles.search(query_text(query), wanted))
        eligible = slots != index.slot(query.asker)
        if query.only is not None:
            eligible &= np.isin(slots, query.only)
        best = np.flatnonzero(eligible)[: self.depth]
        scores = np.zeros(index.slots, np.float32)
        scores[slots[best].astype(np.int64)] = found[best]
        return scores


class QRecOverLucene(QRec):
    """QRec's scores for Lucene's best `depth` people, and 0 for the rest."""

    def __init__(
        self,
        walk: str = "push",
        reputation: bool = False,
        depth: int = SHORTLIST,
        restart: float = RESTART,
        k1: float = K1,
        b: float = B,
    ) -> None:
        super().__init__(walk=walk, reputation=reputation, restart=restart)
        self.name = "qrec-lucene"
        self.first_stage = Lucene(depth, k1, b)

    def fit(self, index: Index) -> None:
        super().fit(index)
        self.first_stage.fit(index)

    def scores(self, query: Query) -> Array:
        return np.where(self.first_stage.scores(query) > 0, super().scores(query), np.float32(0))
