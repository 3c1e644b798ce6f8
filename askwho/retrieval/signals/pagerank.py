"""Random walk with restart on the asker-answerer graph, undirected and unweighted."""

from typing import Any, Protocol

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.structures.sparse import SIZE, MutablePostings, row_of

RESTART = 0.15


class PersonalisedPageRank(Protocol):
    def proximity(self, graph: MutablePostings, start: int) -> Array:
        """Each person's share of a walk that keeps returning to `start`, who has a neighbour."""


@kernel
def _push(graph: tuple, start: int, tolerance: float, per_link: float) -> Array:
    spans = graph[0]
    settled = np.zeros(len(spans), np.float32)
    # What each person has yet to pass on, less the amount at which that becomes worth doing.
    excess = np.zeros(len(spans), np.float32)
    seen = np.zeros(len(spans), np.bool_)
    queue = np.empty(len(spans) + 1, np.uint32)
    reached = np.empty(len(spans), np.uint32)
    queue[0], reached[0], seen[start] = start, start, True
    excess[start] = 1 - tolerance * spans[start, SIZE]
    head, tail, count = 0, 1, 1
    while head != tail:
        person = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        neighbours, _ = row_of(graph, person)
        threshold = f32(tolerance * len(neighbours))
        amount, excess[person] = excess[person] + threshold, -threshold
        settled[person] += RESTART * amount
        share = f32((1 - RESTART) * amount / len(neighbours))
        for other in neighbours:
            if not seen[other]:
                seen[other], reached[count], excess[other] = True, other, -tolerance * spans[other, SIZE]
                count += 1
            before = excess[other]
            excess[other] = after = before + share
            queue[tail] = other
            tail += (before < 0) & (after >= 0)
            tail = tail if tail < len(queue) else 0
    # What is left would spread much as a walk without restarts does: to everybody, by number of neighbours.
    left = 1.0
    for person in reached[:count]:
        settled[person] += RESTART * (excess[person] + tolerance * spans[person, SIZE])
        left -= settled[person]
    for person in reached[:count]:
        settled[person] += left * per_link * spans[person, SIZE]
    return settled


class ForwardPush:
    """Spreads the walk outwards only while much is left to spread, so its cost ignores the graph's size.

    Each share is off the exact one by at most `tolerance` times that person's number of neighbours.
    """

    def __init__(self, tolerance: float | None = None, spread_rest: bool = True) -> None:
        """By default the tolerance follows the graph's size, so as to find 95% of the exact top 100."""
        self.tolerance = tolerance
        self.spread_rest = spread_rest

    def proximity(self, graph: MutablePostings, start: int) -> Array:
        tolerance = self.tolerance or min(max(3 / graph.count, 2e-5), 1e-4)
        return _push(graph.arrays, start, tolerance, self.spread_rest / graph.count)


class Partitioned:
    """Solves each community of the graph directly, and iterates across the bridges between them.

    Links newer than the partition count as bridges, so it stays right as the graph grows.
    """

    def __init__(self, tolerance: float = 1e-8) -> None:
        self.tolerance = tolerance
        self._within: Any = None
        self._members = np.zeros(0, np.int64)
        self._links = 0

    def proximity(self, graph: MutablePostings, start: int) -> Array:
        from scipy import sparse
        from scipy.sparse.linalg import LinearOperator, cg

        rows, columns, _ = graph.cells()
        degrees = np.maximum(graph.sizes, 1).astype(float)
        links = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(degrees),) * 2)
        # With shares divided by degree the system is symmetric, which conjugate gradients need.
        system = sparse.diags_array(degrees) - (1 - RESTART) * links
        if len(rows) > 1.25 * self._links:
            self._partition(links, system)

        def solve_within(residual: Array) -> Array:
            solved = residual / degrees
            solved[self._members] = self._within.solve(residual[self._members])
            return solved

        restarts = np.zeros(len(degrees))
        restarts[start] = RESTART
        within = LinearOperator(system.shape, solve_within, dtype=float)
        per_degree, _ = cg(system, restarts, rtol=self.tolerance, M=within)
        return (per_degree * degrees).astype(np.float32)

    def _partition(self, links: Any, system: Any) -> None:
        import networkx
        from scipy import sparse
        from scipy.sparse.linalg import splu

        linked = networkx.Graph(zip(*(side.tolist() for side in links.nonzero()), strict=True))
        communities = [sorted(found) for found in networkx.community.louvain_communities(linked, seed=0)]
        self._members = np.concatenate(communities)
        blocks = sparse.block_diag([system[members][:, members] for members in communities], format="csc")
        self._within = splu(blocks, permc_spec="MMD_AT_PLUS_A")
        self._links = links.nnz
