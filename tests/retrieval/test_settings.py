"""The numeric settings reach the models, are checked, and are saved with an index."""

import shutil

import networkx
import numpy as np
import pytest

import askwho
from askwho.errors import InputError
from askwho.retrieval.methods.registry import make_method
from askwho.retrieval.query import Query
from askwho.retrieval.settings import Settings


def scores(router, name, **settings):
    method = make_method(name, Settings(**settings))
    method.fit(router.index)
    return method.scores(Query.from_row(router.index, router.index.history.question_rows.array[-1]))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("bm25", {"k1": 0.9}),
        ("bm25", {"b": 0.4}),
        ("plsa", {"seed": 1}),
        ("plsa", {"topics": 5}),
        ("router", {"seed": 2**40}),
    ],
)
def test_a_setting_changes_the_scores(router, name, setting):
    assert not np.allclose(scores(router, name), scores(router, name, **setting))


@pytest.mark.parametrize("walk", ["push", "partition"])
def test_the_restart_agrees_with_networkx(router, walk):
    graph = router.index.graph
    rows, columns, _ = graph.cells()
    start = int(rows[0])
    links = networkx.Graph(zip(rows.tolist(), columns.tolist(), strict=True))
    expected = networkx.pagerank(links, 0.5, {start: 1}, tol=1e-12)
    found = make_method("qrec", Settings(walk=walk, restart=0.5))._pagerank.proximity(
        graph, start, np.arange(len(graph.sizes))
    )
    np.testing.assert_allclose(found[list(expected)], list(expected.values()), atol=0.01)


def test_the_seed_reaches_the_topic_model_of_an_evaluation(posts):
    first, again, other = (
        askwho.evaluate(posts[:600], "lda", protocol="frozen", seed=seed).runs["lda"].lists
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_settings_survive_a_rebuild(posts, tmp_path):
    chosen = {"k1": 1, "b": 0.4, "topics": np.int64(7), "restart": 0.3, "seed": 3, "shortlist": 5}
    fitted = askwho.Router.fit(posts[:400], **chosen)
    fitted.save(tmp_path / "index")
    for _ in ("from the cache", "rebuilt"):
        loaded = askwho.Router.load(tmp_path / "index")
        assert loaded.settings == Settings(**chosen)
        assert loaded.index.topics.exp_elog_beta.shape[1] == 7
        assert np.array_equal(loaded.index.topics.exp_elog_beta, fitted.index.topics.exp_elog_beta)
        assert len(loaded.ask(posts["title"][0], method="qrec", k=3)) == 3
        shutil.rmtree(loaded.cached.directory.cache)


def test_stored_settings_may_lack_keys_or_a_usable_seed():
    assert Settings.stored({"truth": "accepted", "seed": -1}) == Settings(truth="accepted")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("k1", -1),
        ("k1", "1"),
        ("b", float("nan")),
        ("topics", 2.5),
        ("topics", 1),
        ("restart", 0),
        ("seed", -1),
    ],
)
def test_a_bad_value_is_refused(name, value):
    with pytest.raises(InputError, match=f"^{name} is .*: use a"):
        Settings(**{name: value})
