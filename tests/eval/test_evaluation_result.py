import json
import re

import numpy as np
import polars as pl
import pytest
import pytrec_eval

from askwho.errors import InputError
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.evaluation import Evaluation
from askwho.eval.testset import TestSet
from askwho.eval.trec.run import Run
from askwho.eval.trec_eval import score

ODD_NAME = "_a/b $\\x$ <i>方法"


@pytest.fixture(scope="module")
def evaluation(simulated_posts):
    posts = simulated_posts.with_columns(
        author="member " + pl.col("author"), tags=pl.concat_list("tags", pl.lit("<script>$\\x$"))
    )
    tests = TestSet.build(posts)
    people = sorted(set(posts["author"]))
    random = np.random.default_rng(0)
    rankings = {
        "qrec": [list(true) for true in tests.answerers],
        "qrec-no-topics": [["nobody", *true] for true in tests.answerers],
        ODD_NAME: [random.permutation(people).tolist() for _ in tests.answerers],
    }
    return Evaluation(
        CommunityStatistics.of(posts),
        tests,
        {name: Run.from_ids(ids, 100) for name, ids in rankings.items()},
        "frozen",
    )


@pytest.fixture(scope="module")
def folder(evaluation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation") / "new"
    evaluation.write(folder)
    return folder


def test_it_is_a_mapping_with_a_table(evaluation):
    assert list(evaluation) == ["qrec", "qrec-no-topics", ODD_NAME]
    assert evaluation["qrec"]["mrr"] == 1
    assert evaluation.ablation == {"topics": {"mrr": 0.5, "hit@1": 1, "hit@5": 0, "hit@10": 0, "hit@100": 0}}
    assert evaluation.p_values["qrec-no-topics"]["hit@100"] == 1
    assert re.search(r"qrec-no-topics +0\.500 +0\.500-0\.500 +<0\.001", str(evaluation))


def test_json_files_hold_the_figures(evaluation, folder):
    assert json.loads((folder / "metrics.json").read_text()) == evaluation.metrics
    details = json.loads((folder / "details.json").read_text())
    assert details["test_questions"] == len(evaluation.tests)
    assert details["significance"]["against"] == "qrec"


def test_trec_eval_gives_the_same_figures_from_the_files(evaluation, folder):
    qrels = pytrec_eval.parse_qrel((folder / "qrels.txt").read_text().splitlines())
    [path] = folder.glob("_*.run")
    run = pytrec_eval.parse_run(path.read_text(encoding="utf-8").splitlines())
    oracle = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank", "success"}).evaluate(run)
    [scored] = score(folder / "qrels.txt", [path]).values()
    for ours, theirs in (("mrr", "recip_rank"), ("hit@10", "success_10")):
        assert evaluation[ODD_NAME][ours] == pytest.approx(np.mean([row[theirs] for row in oracle.values()]))
        assert evaluation[ODD_NAME][ours] == pytest.approx(scored[ours])


def test_report_is_self_contained_and_escapes_users_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 6
    assert "&lt;script&gt;$\\x$" in page
    assert "_a/b $\\x$ &lt;i&gt;方法</text>" in page
    assert not re.search(r'<script|<i>|<link|src=|href="[^#]|url\([^#]', page)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ranking", [[], ["helper"]])
def test_one_question_without_text_tags_or_scores(make_posts, tmp_path, ranking):
    rows = [
        ("q0", None, None, 0),
        ("a0", "q0", "helper", 1),
        ("q1", None, None, 5),
        ("a1", "q1", "helper", 6),
    ]
    posts = make_posts(rows)
    evaluation = Evaluation(
        CommunityStatistics.of(posts), TestSet.build(posts), {"only": Run.from_ids([ranking], 1)}, "replay"
    )
    evaluation.write(tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())["only"]
    assert metrics["mrr"] == len(ranking)
    assert metrics["loss_of_anarchy@1"] is None
    assert str(evaluation).startswith("1 test question from 2020-01-06")


@pytest.mark.parametrize(
    ("lists", "message"),
    [([[0, 0]], "twice"), ([[0, 2]], "outside"), ([[-1, 0]], "gap"), ([[0], [1]], "shape")],
)
def test_malformed_runs_are_refused(simulated_posts, lists, message):
    tests = TestSet.build(simulated_posts, sample=1)
    with pytest.raises(InputError, match=message):
        Evaluation(
            CommunityStatistics.of(simulated_posts),
            tests,
            {"mine": Run(["a", "b"], np.array(lists))},
            "frozen",
        )


def test_report_marks_only_significant_differences(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    row = re.search(r"<td>qrec-no-topics</td>(.*?)</tr>", page, re.DOTALL)[1]
    cells = [" ".join(cell.split()) for cell in re.findall(r"<td>([^<]*)", row)]
    assert cells == ["▼ 0.500", "&lt;0.001", "▼ 0.000", "1.000", "1.000", "1.000"]
