"""The graph of contacts, with each person's clustering coefficient and ego-network measures over time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.community.data.event_counter import NOBODY

MEASURES = (
    "contacts",
    "clustering",
    "mean contacts of contacts",
    "mean clustering of contacts",
    "links in ego network",
    "links out of ego network",
    "neighbours of ego network",
)
# The graph is measured again each time that it has grown by this factor.
GROWTH = 1.1


class Adjacency(NamedTuple):
    """An undirected graph in CSR form.

    Attributes:
        starts: int64, (people + 1,). Where each person's neighbours start in `neighbours`.
        neighbours: int64, (2 * edges,). The neighbours of every person.
    """

    starts: Array
    neighbours: Array


@kernel
def _triangles(graph: Adjacency) -> Array:
    """Return the number of triangles at each person, as float64 of shape (people,).

    Each edge is visited from its end of higher degree, so that a hub's neighbours are scanned only once.
    """
    starts, neighbours = graph
    people = len(starts) - 1
    twice, marked = np.zeros(people), np.full(people, -1)
    for one in range(people):
        own = neighbours[starts[one] : starts[one + 1]]
        for other in own:
            marked[other] = one
        for other in own:
            if (starts[other + 1] - starts[other], other) < (len(own), one):
                for third in neighbours[starts[other] : starts[other + 1]]:
                    twice[one] += marked[third] == one
                    twice[other] += marked[third] == one
    return twice / 2


@kernel
def _ego_measures(graph: Adjacency, triangles: Array, clustering: Array, persons: Array) -> Array:
    """Compute `MEASURES` for some people. Somebody who is not in the graph gets zeros.

    Args:
        graph: The contacts.
        triangles: float64, (people,). The number of triangles at each person.
        clustering: float64, (people,). Each person's local clustering coefficient.
        persons: int64, (n,). The people to measure.

    Returns:
        float64, (n, len(MEASURES)).
    """
    starts, neighbours = graph
    out, marked = np.zeros((len(persons), len(MEASURES))), np.zeros(len(triangles), np.int32)
    for position, person in enumerate(persons):
        if not 0 <= person < len(triangles) or starts[person] == starts[person + 1]:
            continue
        own = neighbours[starts[person] : starts[person + 1]]
        marked[person] = mark = position + 1
        for other in own:
            marked[other] = mark
        degrees = clusterings = beyond = 0.0
        for other in own:
            degrees += starts[other + 1] - starts[other]
            clusterings += clustering[other]
            for third in neighbours[starts[other] : starts[other + 1]]:
                beyond += marked[third] != mark
                marked[third] = mark
        out[position, 0], out[position, 1] = len(own), clustering[person]
        out[position, 2], out[position, 3] = degrees / len(own), clusterings / len(own)
        out[position, 4] = len(own) + triangles[person]
        out[position, 5], out[position, 6] = degrees - len(own) - 2 * triangles[person], beyond
    return out


class ContactGraph:
    """An undirected graph between `ones` and `others`, in which an edge has the earliest of its `times`."""

    def __init__(self, ones: Array, others: Array, times: Array) -> None:
        kept = np.flatnonzero((ones != NOBODY) & (others != NOBODY) & (ones != others))
        kept = kept[np.argsort(times[kept], kind="stable")]
        low, high = np.minimum(ones, others)[kept], np.maximum(ones, others)[kept]
        first = np.sort(np.unique(low << 32 | high, return_index=True)[1])
        self._ends, self._times = (low[first], high[first]), times[kept][first]
        steps = (GROWTH ** np.arange(200)).astype(np.int64)
        self._sizes = np.unique(np.r_[0, steps])
        self._graph = lru_cache(1)(self._graph_of)

    def _graph_of(self, links: int) -> tuple[Adjacency, Array, Array]:
        low, high = (ends[:links] for ends in self._ends)
        owners = np.r_[low, high]
        degrees = np.bincount(owners)
        graph = Adjacency(np.r_[0, np.cumsum(degrees)], np.r_[high, low][np.argsort(owners)])
        triangles = _triangles(graph)
        return graph, triangles, 2 * triangles / np.maximum(degrees * (degrees - 1), 1)

    def measures(self, persons: Array, times: Array) -> dict[str, Array]:
        """Return each of `MEASURES` for each person, from the edges before that person's time.

        The graph is rebuilt only when it has grown by `GROWTH`, so up to a tenth of those edges may be
        missing. An infinite time gets the whole graph.
        """
        links = self._times.searchsorted(times)
        sizes = np.where(np.isinf(times), links, self._sizes[self._sizes.searchsorted(links, "right") - 1])
        out = np.empty((len(persons), len(MEASURES)))
        for size in set(sizes.tolist()):
            chosen = sizes == size
            distinct, positions = np.unique(persons[chosen], return_inverse=True)
            out[chosen] = _ego_measures(*self._graph(size), distinct)[positions]
        return dict(zip(MEASURES, out.T, strict=True))
