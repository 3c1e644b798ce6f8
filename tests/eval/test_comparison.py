import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pytrec_eval
from markdown_it import MarkdownIt
from scipy import stats

from askwho.cli import main
from askwho.errors import InputError
from askwho.eval.comparison import compare
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.evaluation import Evaluation
from askwho.eval.report.html import render_report
from askwho.eval.testset import TestSet
from askwho.eval.trec.io import write_qrels, write_run
from askwho.eval.trec.run import Run

QRELS = pl.DataFrame({"question": range(20), "person": "a", "relevance": 1})
RIGHT = pl.DataFrame({"question": range(20), "person": "a", "score": 1.0})


@pytest.fixture(scope="module")
def evaluation(simulated_posts):
    posts = simulated_posts.with_columns(author="100% " + pl.col("author"))
    tests = TestSet.build(posts)
    people, random = sorted(set(posts["author"])), np.random.default_rng(0)
    rankings = {
        "second": [["nobody", *true] for true in tests.answerers],
        "random": [random.permutation(people).tolist() for _ in tests.answerers],
        "silent": [[] for _ in tests.answerers],
    }
    runs = {name: Run.from_ids(ids, 100) for name, ids in rankings.items()}
    return Evaluation(CommunityStatistics.of(posts), tests, runs, "frozen")


def test_an_evaluation_and_its_files_give_the_same_figures(evaluation, tmp_path, capsys):
    ids, qrels, run = evaluation.tests.questions["id"], tmp_path / "qrels.txt", tmp_path / "outside.run"
    write_qrels(qrels, ids, evaluation.tests.answerers)
    write_run(run, ids, evaluation.runs["random"], "x")
    result = compare(evaluation, run)
    assert list(result) == ["second", "random", "silent", "outside"]
    assert result["outside"] == result["random"]
    assert result["random"]["mrr"] == pytest.approx(evaluation["random"]["mrr"])
    assert result["silent"]["mrr"] == 0
    main(["compare", str(qrels), str(run), "--json", "--per-question", str(tmp_path / "each.csv")])
    assert json.loads(capsys.readouterr().out)[0]["mean"] == result["random"]["mrr"]
    assert pl.read_csv(tmp_path / "each.csv").height == len(ids)


def test_graded_frames_agree_with_trec_eval_and_scipy():
    random = np.random.default_rng(0)
    pairs = pd.DataFrame([(f"q{q}", f"p{p}") for q in range(30) for p in range(15)], columns=["qid", "docno"])
    qrels = pairs.assign(label=random.choice([0, 0, 0, 1, 2], len(pairs)))
    runs = {name: pairs.assign(score=random.integers(5, size=len(pairs)) / 2) for name in "ab"}

    def nested(frame):
        return {q: dict(rows.iloc[:, 1:].itertuples(index=False)) for q, rows in frame.groupby("qid")}

    oracle = pytrec_eval.RelevanceEvaluator(nested(qrels), {"ndcg"})
    a, b = ([row["ndcg"] for row in oracle.evaluate(nested(run)).values()] for run in runs.values())
    summary = compare(qrels, runs, metrics="nDCG", baseline="b").summary
    assert summary["mean"].to_list() == pytest.approx([np.mean(b), np.mean(a)])
    assert summary["p"].to_list() == [None, pytest.approx(stats.ttest_rel(a, b).pvalue)]


def test_a_run_gains_nothing_by_lacking_questions():
    result = compare(QRELS, {"whole": RIGHT, "part": RIGHT.tail(5)}, metrics=["mrr"])
    assert result.missing == {"whole": 0, "part": 15}
    assert result.per_question.filter(method="part")["mrr"].to_list() == [0] * 15 + [1] * 5
    assert "| whole | **1.000** | 0 |\n| part | 0.250 ▼ | 15 |" in result.markdown()


def test_names_stay_text():
    name = "[a](b) \\| *c* <i> `d` &amp; \\"
    markdown = compare(QRELS, {name: RIGHT, "x\ny": RIGHT}).markdown()
    page = MarkdownIt().enable("table").render(markdown)
    assert page.count("[a](b) \\| *c* &lt;i&gt; `d` &amp;amp; \\") == 2
    assert ">x y</td>" in page
    latex = compare(QRELS, {"[1]_a--b & 5% \\input{x}": RIGHT, "b": RIGHT}).latex()
    assert latex.count(r"{[}1{]}\_a-{}-b \& 5\% \textbackslash{}input\{x\}") == 2


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([], {}, "no runs"),
        ([3], {}, "cannot read int"),
        (["a.run", "a.run"], {}, "two runs"),
        ([RIGHT.drop("score")], {}, "no score column"),
        ([RIGHT.with_columns(score=float("nan"))], {}, "row 1: the score is missing"),
        ([RIGHT.with_columns(question=1)], {}, "row 2: a appears twice"),
        ([RIGHT.with_columns(pl.col("question") + 99)], {}, "none of its questions"),
        ([RIGHT.with_columns(pl.col("question") / 1)], {}, "text or whole numbers"),
        ([RIGHT], {"metrics": "f1"}, "no metric"),
        ([RIGHT], {"baseline": "z"}, "not a run"),
    ],
)
def test_bad_input_is_refused(runs, options, message):
    with pytest.raises(InputError, match=message):
        compare(QRELS, *runs, **options)


def regrouped(evaluation, groups):
    tests = replace(evaluation.tests, groups=groups)
    return Evaluation(evaluation.community, tests, evaluation.runs, "frozen")


def test_the_breakdown_averages_within_each_group(evaluation):
    place = pl.int_range(len(evaluation.tests))
    groups = pl.select(waiting=place < 30, rare_topic=pl.lit(None, pl.Boolean), outside_top_ten=place == 0)
    grouped = regrouped(evaluation, groups)
    rows = grouped.breakdown.filter(method="random", metric="mrr")
    values = grouped.per_question.filter(method="random")["mrr"]
    assert rows["group"].to_list() == ["waiting", "not_waiting", "outside_top_ten", "not_outside_top_ten"]
    assert rows["mean"][:3].to_list() == pytest.approx([values[:30].mean(), values[30:].mean(), values[0]])
    assert grouped.details()["breakdown"][0]["questions"] == 30
    page = render_report(grouped)
    assert "<th>waiting</th><th>outside top ten</th>" in page
    assert f"▼ {values[:30].mean():.3f}" in " ".join(page.split())


def test_a_test_set_without_groups_has_no_breakdown(evaluation):
    assert regrouped(evaluation, None).breakdown.is_empty()
