"""The undirected graph of who has answered whom."""

from askwho.index.corpus.event_log import ANSWERED
from askwho.index.structures.sparse import MutablePostings
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.base import EventBatch, IndexState, View


class Graph(MutablePostings, View):
    """Adjacency lists. A person's row holds (other person, number of answers between the two)."""

    def __init__(self, index: IndexState) -> None:
        super().__init__(index.count_values((ANSWERED,), "asker", "author"))

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self.spans.grow_to(len(index.history.people))
        if len(batch.answered):
            edges = batch.answered.compress(batch.answered["asker"] != ABSENT)
            self.add(edges["asker"], edges["author"], edges["sign"])
            self.add(edges["author"], edges["asker"], edges["sign"])
