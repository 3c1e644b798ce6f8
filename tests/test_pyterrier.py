"""Methods and evaluations in the real PyTerrier."""

from dataclasses import replace

import pandas as pd
import polars as pl
import pytest

import askwho
from askwho.sources import Posts
from askwho.sources.simulated import simulate

pt = pytest.importorskip("pyterrier")

from askwho.pyterrier import Retriever, candidates, qrels, run, topics  # noqa: E402


@pytest.fixture(scope="module")
def posts():
    """A community in which one person's undated self-description repeats the last questions."""
    table = askwho.read(simulate(questions=200))
    person = table.drop_nulls("parent_id")["author"].drop_nulls()[0]
    about = " ".join(table["title"].drop_nulls().tail(40))
    people = pl.DataFrame([{"id": person, "about": about}], table.side.people.schema)
    return Posts.wrap(table, replace(table.side, people=people), table.summary, checked=True)


@pytest.fixture(scope="module")
def evaluation(posts):
    return askwho.evaluate(posts, ["bm25", "active"], protocol="frozen")


@pytest.fixture(scope="module")
def router(posts, evaluation):
    return askwho.Router.fit(posts, until=evaluation.tests.cut)


@pytest.mark.parametrize("method", ["bm25", "active"])
def test_an_experiment_gives_the_figures_of_the_frozen_protocol(method, router, evaluation):
    systems = [Retriever(router, method, own_scores=False), run(evaluation, method)]
    table = pt.Experiment(systems, topics(evaluation), qrels(evaluation), ["recip_rank"], validate="error")
    assert table["name"][0] == f"askwho({method})"
    assert table["recip_rank"].tolist() == pytest.approx([evaluation[method]["mrr"]] * 2)


def test_reranking_pools_gives_the_figure_of_eval(posts, router):
    pooled = askwho.evaluate(posts, ["bm25"], protocol="frozen", candidates=5)
    system = pt.Transformer.from_df(candidates(pooled)) >> Retriever(router, "bm25", own_scores=False)
    table = pt.Experiment([system], topics(pooled), qrels(pooled), ["recip_rank"])
    assert table["recip_rank"][0] == pytest.approx(pooled["bm25"]["mrr"])


def test_a_bare_query_gets_the_people_and_scores_of_ask(router):
    found, asked = Retriever(router, num_results=3).search("dense loaf"), router.ask("dense loaf", k=3)
    assert list(found.columns) == ["qid", "query", "docno", "score", "rank"]
    assert (found["docno"].tolist(), found["rank"].tolist()) == (asked.ids, [0, 1, 2])
    assert found["score"].tolist() == pytest.approx(asked.scores.tolist())


def test_reranking_keeps_columns_drops_the_asker_and_puts_strangers_last(router):
    best, second, third = router.ask("", k=3, method="active").ids
    pool = ["stranger", third, best, second]
    given = pd.DataFrame({"qid": "1", "query": "", "asker": float(second), "docno": pool, "note": pool})
    found = Retriever(router, "active", num_results=1)(given)
    assert found["docno"].tolist() == found["note"].tolist() == [best, third, "stranger"]
    assert found["score"][2] < found["score"][1]


def test_a_users_method_sees_the_topic_in_a_pipeline(router, evaluation):
    seen = []

    class Words(askwho.Method):
        def scores(self, query):
            seen.append((query.id, query.title))
            return query.content

    asked = topics(evaluation).head(2)
    found = (Retriever(router, "active") % 4 >> Retriever(router, Words()))(asked)
    assert seen == list(zip(asked["qid"], asked["query"], strict=True))
    assert len(found) == 8


def test_a_router_that_knows_the_future_is_refused(posts, evaluation):
    with pytest.raises(askwho.InputError, match="until=CUT"):
        Retriever(askwho.Router.fit(posts), "active")(topics(evaluation))


def test_bad_input_is_named(router, evaluation):
    with pytest.raises(askwho.InputError, match="appears twice"):
        Retriever(router)(pd.DataFrame({"qid": ["1", "1"], "query": ["a", "b"]}))
    with pytest.raises(pt.validate.InputValidationError):
        Retriever(router)(pd.DataFrame({"qid": ["1"]}))
    with pytest.raises(askwho.InputError, match="bm25, active"):
        run(evaluation, "router")
    with pytest.raises(askwho.InputError, match="candidates="):
        candidates(evaluation)
