"""Evaluation on one's own topics, qrels and pools."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pytrec_eval
from sklearn.metrics import average_precision_score, roc_auc_score

import askwho
from askwho.cli import main
from askwho.errors import InputError
from askwho.eval.collection.experiment import evaluate_collection
from askwho.eval.collection.measures import measure
from askwho.eval.trec_eval import score

TEXTS = {
    "ann lee": "yeast starter",
    "bob": "hops bitterness",
    "cy": "yeast hops barley",
    "di": "glass bottles",
}
TOPICS = {"1": "yeast starter", "2": "hops bitterness"}
QRELS = {"1": {"ann lee": 2, "cy": 1, "di": 0}, "2": {"bob": 0, "cy": 1, "di": 0}}
TREC_NAMES = {"map": "map", "mrr": "recip_rank", "p@5": "P_5", "ndcg@5": "ndcg_cut_5", "ndcg": "ndcg"}


@pytest.fixture(scope="module")
def router():
    return askwho.Router.fit(
        documents=pl.DataFrame({"id": list("abcd"), "author": list(TEXTS), "body": list(TEXTS.values())})
    )


def lists(evaluation, method):
    run = evaluation.runs[method]
    return [[run.people[person] for person in row if person >= 0] for row in run.lists]


@pytest.mark.parametrize("min_grade", [1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_measures_equal_trec_eval_and_scikit_learn(seed, min_grade):
    random = np.random.default_rng(seed)
    grades = {f"p{n}": int(random.integers(4)) for n in random.permutation(40)[:25]}
    people = [f"p{n}" for n in random.permutation(40)[: 3 * seed + 3]]
    scores = np.sort(random.integers(-3, 3, len(people)))[::-1].astype(float)
    ours = measure(people, scores, grades, [5], min_grade)
    for prefix in ("", "judged_only_"):
        evaluator = pytrec_eval.RelevanceEvaluator(
            {"q": grades}, set(TREC_NAMES.values()), min_grade, judged_docs_only_flag=bool(prefix)
        )
        theirs = evaluator.evaluate({"q": {person: -float(n) for n, person in enumerate(people)}})["q"]
        for name, their_name in TREC_NAMES.items():
            assert ours[prefix + name] == pytest.approx(theirs[their_name])
    truth = [grade >= min_grade for grade in grades.values()]
    judged = [scores[people.index(person)] if person in people else -9 for person in grades]
    assert ours["auc"] == pytest.approx(roc_auc_score(truth, judged))
    assert ours["tied_map"] == pytest.approx(average_precision_score(truth, judged))


def test_an_empty_list_scores_zero_and_chance():
    ours = measure([], np.zeros(0), {"a": 1, "b": 0}, [5], 1)
    assert (ours["map"], ours["ndcg"], ours["auc"]) == (0, 0, 0.5)


def test_the_command_writes_runs_that_score_the_same(router, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    router.save("index")
    (tmp_path / "topics").write_text("1\tyeast starter\n2\thops bitterness\n")
    (tmp_path / "qrels").write_text("1 0 ann%20lee 2\n1 0 cy 1\n1 0 di 0\n2 0 bob 0\n2 0 cy 1\n2 0 di 0\n")
    command = ["collection", "index", "topics", "qrels", "--methods", "bm25", "--json"]
    assert main([*command, "--out", "out"]) == 0
    printed = json.loads(capsys.readouterr().out)["bm25"]
    assert printed["map"] == 0.75
    rescored = score("qrels", "out/bm25.run")["bm25"]
    assert all(printed[name] == pytest.approx(rescored[name]) for name in ("map", "mrr", "p@5", "ndcg"))
    (tmp_path / "pool").write_text("1 Q0 di 1 1 x\n2 Q0 cy 1 1 x\n")
    assert main([*command, "--out", "pooled", "--pools", "pool"]) == 0
    assert json.loads(capsys.readouterr().out)["bm25"]["map"] == 0.5


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_frames_equal_dicts(router, frame):
    rows = [(int(topic), *judged) for topic, grades in QRELS.items() for judged in grades.items()]
    qrels = frame(dict(zip(("qid", "docno", "label"), map(list, zip(*rows, strict=True)), strict=True)))
    topics = frame({"qid": [1, 2], "query": list(TOPICS.values()), "body": [None, ""]})
    expected = evaluate_collection(router, TOPICS, QRELS, "judged", "bm25")
    assert evaluate_collection(router, topics, qrels, qrels, "bm25").metrics == expected.metrics
    assert lists(expected, "bm25") == [["ann lee", "cy", "di"], ["bob", "cy", "di"]]
    assert expected.notes == []


def test_a_users_method_gets_each_topic_and_its_ties_give_chance_auc(router):
    seen = []

    class Constant(askwho.Method):
        name = "constant"

        def scores(self, query):
            seen.append((query.id, query.title))
            return np.ones(query.index.slots)

    evaluation = evaluate_collection(router, TOPICS, QRELS, methods=Constant(), scores=True)
    assert evaluation["constant"]["auc"] == 0.5
    assert evaluation.runs["constant"].scores.tolist() == [[1] * 4] * 2
    assert seen == list(TOPICS.items())


def test_mismatches_are_noted_and_unknown_people_count_as_missed(router):
    qrels = {"1": {"ann lee": 1, "zed": 1, "di": -1}, "9": {"bob": 1}}
    evaluation = evaluate_collection(router, TOPICS, qrels, methods="bm25")
    assert [evaluation["bm25"][name] for name in ("topics", "map", "auc")] == [1, 0.5, None]
    for expected in ("never listed: 1 ('zed')", "means: 1 ('2')", "left out: 1 ('9')", "no AUC"):
        assert expected in "\n".join(evaluation.notes)
    assert "auc" in evaluation.table()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"topics": {"7": "yeast"}}, "none of the topics"),
        ({"topics": {"1": " "}}, "has no text"),
        ({"topics": pl.DataFrame({"id": [1], "words": ["yeast"]})}, "column is missing"),
        ({"topics": pl.DataFrame({"id": [1, 1], "title": ["a", "b"]})}, "appears twice"),
        ({"qrels": {"1": {"zed": 1}}}, "none of the relevant people"),
        ({"qrels": {"1": {"bob": 0.5}}}, "whole number"),
        ({"qrels": {"1": ["bob"]}}, "dict of grades"),
        ({"qrels": pd.DataFrame({"qid": [1, None], "docno": ["bob", "cy"], "label": 1})}, "row 2"),
        ({"pools": {"1": ["bob"]}}, "no pool for topic '2'"),
        ({"pools": {"1": ["x"], "2": ["y"]}}, "none of the pooled people"),
        ({"pools": {"1": "bob"}}, "list of people"),
        ({"min_grade": 3}, "nobody has a grade"),
        ({"depth": 0}, "above 0"),
        ({"methods": "bm25,bm25"}, "each once"),
    ],
)
def test_bad_input_is_refused(router, given, message):
    with pytest.raises(InputError, match=message):
        evaluate_collection(router, **{"topics": TOPICS, "qrels": QRELS} | given)
