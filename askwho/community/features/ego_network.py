"""Clustering and ego-network measures, as the graph stood before a moment."""

from functools import lru_cache

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.community.data.event_counts import NOBODY

MEASURES = (
    "contacts",
    "clustering",
    "mean contacts of contacts",
    "mean clustering of contacts",
    "links in ego network",
    "links out of ego network",
    "neighbours of ego network",
)
# The graph is measured anew each time that it has grown by this factor.
GROWTH = 1.1


@kernel
def _triangles(starts: Array, neighbours: Array) -> Array:
    """Each link is tried from its busier end, whose neighbours are marked, so a hub is scanned once."""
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
def _ego_measures(
    starts: Array, neighbours: Array, triangles: Array, clustering: Array, persons: Array
) -> Array:
    out, marked = np.zeros((len(persons), len(MEASURES))), np.zeros(len(triangles), np.int32)
    for place, person in enumerate(persons):
        if not 0 <= person < len(triangles) or starts[person] == starts[person + 1]:
            continue
        own = neighbours[starts[person] : starts[person + 1]]
        marked[person] = mark = place + 1
        for other in own:
            marked[other] = mark
        degrees = clusterings = beyond = 0.0
        for other in own:
            degrees, clusterings = (
                degrees + starts[other + 1] - starts[other],
                clusterings + clustering[other],
            )
            for third in neighbours[starts[other] : starts[other + 1]]:
                beyond += marked[third] != mark
                marked[third] = mark
        out[place, 0], out[place, 1] = len(own), clustering[person]
        out[place, 2], out[place, 3] = degrees / len(own), clusterings / len(own)
        out[place, 4] = len(own) + triangles[person]
        out[place, 5], out[place, 6] = degrees - len(own) - 2 * triangles[person], beyond
    return out


class Contacts:
    """An undirected graph whose links are dated by their first use."""

    def __init__(self, ones: Array, others: Array, times: Array) -> None:
        kept = np.flatnonzero((ones != NOBODY) & (others != NOBODY) & (ones != others))
        kept = kept[np.argsort(times[kept], kind="stable")]
        low, high = np.minimum(ones, others)[kept], np.maximum(ones, others)[kept]
        first = np.sort(np.unique(low << 32 | high, return_index=True)[1])
        self._ends, self._times = (low[first], high[first]), times[kept][first]
        steps = (GROWTH ** np.arange(200)).astype(np.int64)
        self._sizes = np.unique(np.r_[0, steps])
        self._graph = lru_cache(1)(self._graph_of)

    def _graph_of(self, links: int) -> tuple[Array, Array, Array, Array]:
        low, high = (ends[:links] for ends in self._ends)
        owners = np.r_[low, high]
        degrees = np.bincount(owners)
        starts, neighbours = np.r_[0, np.cumsum(degrees)], np.r_[high, low][np.argsort(owners)]
        triangles = _triangles(starts, neighbours)
        return starts, neighbours, triangles, 2 * triangles / np.maximum(degrees * (degrees - 1), 1)

    def measures(self, persons: Array, times: Array) -> dict[str, Array]:
        """At infinity the graph is whole; at other times it may lack its latest tenth."""
        links = self._times.searchsorted(times)
        sizes = np.where(np.isinf(times), links, self._sizes[self._sizes.searchsorted(links, "right") - 1])
        out = np.empty((len(persons), len(MEASURES)))
        for size in set(sizes.tolist()):
            chosen = sizes == size
            distinct, places = np.unique(persons[chosen], return_inverse=True)
            out[chosen] = _ego_measures(*self._graph(size), distinct)[places]
        return dict(zip(MEASURES, out.T, strict=True))
