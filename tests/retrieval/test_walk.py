import networkx
import numpy as np
import pytest

from askwho.index.structures.sparse import MutablePostings
from askwho.retrieval.signals.pagerank import RESTART, ForwardPush, Partitioned


def as_rows(graph):
    rows = MutablePostings()
    rows.spans.grow_to(len(graph))
    one, other = np.array(graph.edges).T
    # Unequal values, since the walk is to ignore them.
    rows.add(np.r_[one, other], np.r_[other, one], 1 + np.r_[one, one] % 3)
    return rows


def exact(graph, start):
    shares = networkx.pagerank(graph, 1 - RESTART, {start: 1}, tol=1e-14, max_iter=1000)
    return np.array([shares[node] for node in range(len(graph))])


@pytest.fixture(params=range(3))
def graph(request):
    made = networkx.powerlaw_cluster_graph(600, 1 + request.param, 0.3, seed=request.param)
    made.add_nodes_from([600, 601])
    made.add_edge(602, 603)
    return made


@pytest.mark.parametrize("start", [0, 599, 602])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_push_is_within_its_stated_error(graph, start, tolerance):
    rows = as_rows(graph)
    shortfall = exact(graph, start) - ForwardPush(tolerance).proximity(rows, start, np.arange(len(graph)))
    assert (np.abs(shortfall) <= tolerance * rows.sizes + 1e-6).all()


def test_partition_is_exact_also_after_the_graph_grew(graph):
    walk = Partitioned()
    for start in (0, 599, 602):
        np.testing.assert_allclose(
            walk.proximity(as_rows(graph), start, np.arange(len(graph))), exact(graph, start), atol=1e-6
        )
        graph.add_edge(start, len(graph))
