"""Personalised PageRank (a random walk with restart) on the undirected, unweighted asker-answerer graph."""

from typing import Any, Protocol

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel, u64
from askwho.index.structures.sparse import SIZE, MutablePostings, PostingArrays, row_of

RESTART = 0.15


class PersonalisedPageRank(Protocol):
    """A solver of personalised PageRank."""

    def proximity(self, graph: MutablePostings, start: int, people: Array) -> Array:
        """Return these people's PageRank as float32, with restarts at `start`, who must have a neighbour."""


@kernel
def _push(
    graph: PostingArrays, start: int, people: Array, tolerance: float, per_edge: float, restart: float
) -> Array:
    """Push residuals until each is below `tolerance` times the degree, and return `people`'s estimates.

    `per_edge` is the share of the remaining residual that a reached person gets for each of their edges.
    """
    spans = graph.spans
    # Only the elements of people who have been seen are set, because clearing large arrays takes longer.
    seen, estimates = np.zeros(len(spans), np.bool_), np.empty(len(spans), np.float32)
    # Each person's residual, minus the threshold at which it is pushed. A person is queued on reaching 0.
    excess = np.empty(len(spans), np.float32)
    queue = np.empty(len(spans) + 1, np.uint32)
    reached = np.empty(len(spans), np.uint32)
    queue[0], reached[0], seen[start], estimates[start] = start, start, True, 0
    excess[start] = 1 - tolerance * spans[start, SIZE]
    head, tail, count = 0, 1, 1
    while head != tail:
        person = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        neighbours, _ = row_of(graph, person)
        threshold = f32(tolerance * len(neighbours))
        amount, excess[person] = excess[person] + threshold, -threshold
        estimates[person] += restart * amount
        share = f32((1 - restart) * amount / len(neighbours))
        for other in neighbours:
            if not seen[other]:
                seen[other], reached[count], excess[other] = True, other, -tolerance * spans[other, SIZE]
                estimates[other], count = 0, count + 1
            before = excess[other]
            excess[other] = after = before + share
            queue[tail] = other
            tail += (before < 0) & (after >= 0)
            tail = tail if tail < len(queue) else 0
    # The remaining residual would spread much as a walk without restarts does: in proportion to degree.
    remaining = 1.0
    for person in reached[:count]:
        estimates[person] += restart * (excess[person] + tolerance * spans[person, SIZE])
        remaining -= estimates[person]
    for person in reached[:count]:
        estimates[person] += remaining * per_edge * spans[person, SIZE]
    wanted = np.empty(len(people), np.float32)
    for place in range(len(people)):
        wanted[place] = estimates[u64(people[place])] if seen[u64(people[place])] else f32(0)
    return wanted


class ForwardPush:
    """The forward push algorithm of Andersen, Chung and Lang, which visits only the start's surroundings.

    Args:
        tolerance: An estimate is off by at most this times the person's degree. By default it follows the
            graph's size, so as to find 95% of the exact top 100.
        spread_residual: Share out the residual that was never pushed among the people reached, by degree.
        restart: The probability of a restart at each step.
    """

    def __init__(
        self, tolerance: float | None = None, spread_residual: bool = True, restart: float = RESTART
    ) -> None:
        self.restart = restart
        self.tolerance = tolerance
        self.spread_residual = spread_residual

    def proximity(self, graph: MutablePostings, start: int, people: Array) -> Array:
        tolerance = self.tolerance or min(max(3 / graph.count, 2e-5), 1e-4)
        per_edge = 1 / graph.count if self.spread_residual else 0.0
        return _push(graph.arrays, start, people, tolerance, per_edge, self.restart)


class Partitioned:
    """Conjugate gradients, preconditioned by an exact solution within each Louvain community.

    The partition only speeds up convergence, so the result stays right when the graph has grown since.
    """

    def __init__(self, tolerance: float = 1e-8, restart: float = RESTART) -> None:
        self.restart = restart
        self.tolerance = tolerance
        self._within: Any = None
        self._members = np.zeros(0, np.int64)
        self._edge_count = 0

    def proximity(self, graph: MutablePostings, start: int, people: Array) -> Array:
        from scipy import sparse
        from scipy.sparse.linalg import LinearOperator, cg

        rows, columns, _ = graph.cells()
        degrees = np.maximum(graph.sizes, 1).astype(float)
        links = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(degrees),) * 2)
        # With shares divided by degree the system is symmetric, which conjugate gradients need.
        system = sparse.diags_array(degrees) - (1 - self.restart) * links
        if len(rows) > 1.25 * self._edge_count:
            self._partition(links, system)

        def solve_within(residual: Array) -> Array:
            solved = residual / degrees
            solved[self._members] = self._within.solve(residual[self._members])
            return solved

        restarts = np.zeros(len(degrees))
        restarts[start] = self.restart
        within = LinearOperator(system.shape, solve_within, dtype=float)
        per_degree, _ = cg(system, restarts, rtol=self.tolerance, M=within)
        return (per_degree * degrees).take(people).astype(np.float32)

    def _partition(self, links: Any, system: Any) -> None:
        import networkx
        from scipy import sparse
        from scipy.sparse.linalg import splu

        linked = networkx.Graph(zip(*(side.tolist() for side in links.nonzero()), strict=True))
        communities = [sorted(found) for found in networkx.community.louvain_communities(linked, seed=0)]
        self._members = np.concatenate(communities)
        blocks = sparse.block_diag([system[members][:, members] for members in communities], format="csc")
        self._within = splu(blocks, permc_spec="MMD_AT_PLUS_A")
        self._edge_count = links.nnz
