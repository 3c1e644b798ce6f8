"""Features of a candidate's place in the asker-answerer graph, as seen from the asker."""

from askwho._util.arrays import Array
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.ltr.features.base import Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query
from askwho.retrieval.signals.pagerank import ForwardPush

PAGERANK = ForwardPush(tolerance=2e-4, spread_residual=False)


@extractor(
    Feature("pagerank", "asker", "Their personalised PageRank, with restarts at the asker."),
    Feature("exchanges", "asker", "The answers between them and the asker, in either direction."),
)
def graph(out: Array, query: Query, candidates: Candidates) -> None:
    if query.asker == ABSENT:
        return
    contacts, exchanges = query.index.graph[query.asker]
    if not len(contacts):
        return
    out["pagerank"] = PAGERANK.proximity(query.index.graph, query.asker, candidates.persons)
    found = contacts.searchsorted(candidates.persons)
    is_contact = contacts.take(found, mode="clip") == candidates.persons
    out["exchanges"] = exchanges.take(found, mode="clip") * is_contact
