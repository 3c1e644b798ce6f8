import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import askwho
from askwho import InputError, community
from askwho.community import Model
from askwho.community.data.dataset import Dataset
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.tasks import TASKS
from askwho.index.build import posts_before
from askwho.sources import Posts


def with_side(posts, **tables):
    side = {
        name: pl.concat([getattr(posts.side, name), table], how="diagonal_relaxed")
        for name, table in tables.items()
    }
    return Posts.wrap(posts, replace(posts.side, **side), posts.summary, checked=True)


@pytest.fixture(scope="module")
def voted(judged):
    kind = pl.when(pl.col("score") < 0).then(pl.lit("down")).otherwise(pl.lit("up"))
    day = (pl.col("created_at") + timedelta(days=1)).dt.truncate("1d")
    return with_side(judged, votes=judged.select(post_id="id", kind=kind, created_at=day))


@pytest.mark.parametrize("name", TASKS)
def test_features_know_nothing_later_and_nothing_undated(voted, name):
    task, timestamp = TASKS[name](), voted["created_at"][len(voted) // 2]
    whole = Dataset(voted)
    undated = pl.col("score", "views", "accepted").shuffle(0)
    early = Dataset(askwho.read(posts_before(voted, timestamp).with_columns(undated)))
    instances = task.instances(whole)
    instances = instances.select(instances.times < timestamp.timestamp())
    assert len(instances.keys) > 10
    one, other = (
        FeatureMatrix.of(task.features(dataset, instances.keys, instances.times))
        for dataset in (whole, early)
    )
    differing = ~np.isclose(one.values, other.values, equal_nan=True).all(axis=0)
    assert not np.compress(differing, one.names).tolist()


@pytest.mark.parametrize("name", ["answers", "difficult", "moderation"])
def test_forward_tests_on_the_future_and_finds_what_was_planted(judged, name):
    found = community.evaluate(name, judged)
    predictions = found.predictions
    assert found["auc"] == pytest.approx(roc_auc_score(predictions["label"], predictions["score"]))
    assert found["auc"] > max(0.75, found["baseline"]["auc"] - 0.03)
    assert predictions["id"].is_unique().all()
    if name in ("answers", "moderation"):
        kind = judged.filter(pl.col("parent_id").is_null() == (name == "moderation"))
        assert predictions["id"].to_list() == kind["id"][len(kind) * 4 // 5 :].to_list()


def test_experts_are_predicted_for_the_next_period(judged):
    found = community.evaluate("experts", judged)
    later = judged.filter("accepted", pl.col("created_at") >= datetime.fromisoformat(found["cut"]))
    best = found.predictions["id"].replace_strict(*later["author"].value_counts(), default=0)
    assert (best > best.std(ddof=0)).to_list() == found.predictions["label"].cast(bool).to_list()
    assert roc_auc_score(found.predictions["label"], found.predictions["score"]) > 0.85


def test_the_test_periods_labels_do_not_reach_the_model(judged):
    found = community.evaluate("answers", judged)
    later = pl.col("id").is_in(found.predictions["id"].implode())
    flipped = community.evaluate(
        "answers", judged.with_columns(pl.when(later).then(-pl.col("score")).otherwise("score"))
    )
    assert flipped.predictions["score"].equals(found.predictions["score"])
    assert flipped["auc"] == pytest.approx(1 - found["auc"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("answers", {"classifier": "tree"}),
        ("struggling", {"classifier": "svm", "answers": 4, "share": 0.5}),
        ("struggling", {"classifier": "logistic", "answers": 4, "share": 0.5, "feedback": False}),
        ("difficult", {"classifier": "adaboost"}),
        ("experts", {"classifier": "forest", "basis": 2}),
    ],
)
def test_the_paper_protocol_is_balanced_and_explained(judged, name, options):
    found = community.evaluate(name, judged, "paper", folds=2, **options)
    assert found["test_cases"] == 2 * found["test_positives"] == np.sum(found["confusion"])
    assert found["accuracy"] > 0.7
    assert sum(found["importance"].values()) == pytest.approx(1)
    assert "ours" not in found["groups"] and len(found["groups"]) >= 2


def test_stars_are_the_top_of_their_first_year_and_have_baselines(judged):
    slow = askwho.read(
        judged.with_columns(pl.from_epoch(pl.col("created_at").dt.epoch("ms") * 4 - 5 * 10**12, "ms"))
    )
    found = community.evaluate("stars", slow, "paper", top=25, weeks=12, folds=2)
    assert found["auc"] > 0.7 > found["rivals"]["random"]["auc"] and found["rivals"]["arima"]["auc"] > 0.6
    in_first_year = pl.col("created_at") < pl.col("created_at").min() + timedelta(days=365)
    earned = slow.group_by(id="author").agg(pl.col("score").filter(in_first_year).sum().alias("earned"))
    stars, others = (
        found.predictions.filter(label=label).join(earned, on="id")["earned"] for label in (1, 0)
    )
    assert stars.min() > others.max()


def test_too_few_positives_give_no_figure_and_missing_labels_are_named(judged):
    found = community.evaluate("struggling", judged)
    assert found["auc"] is found["baseline"]["auc"] is None and "Too few" in repr(found)
    with pytest.raises(InputError, match="no answers with `score`"):
        community.evaluate("answers", judged.with_columns(score=None))
    with pytest.raises(InputError, match="no question has the tag"):
        community.evaluate("experts", judged, tag="nowhere")


@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize("name", TASKS)
def test_a_tiny_community_gets_a_note_or_a_clear_error(judged, name, rows):
    few = judged.head(rows)
    try:
        assert all(
            community.evaluate(name, few, protocol)["auc"] is None for protocol in ("forward", "paper")
        )
        assert "Too few" in Model.fit(name, few).findings().notes[0]
    except InputError as error:
        assert "this source has no" in str(error)


def test_deletions_replace_the_stand_in(judged):
    assert "stand-in" in community.evaluate("answers", judged.head(50))["label"]
    deleted = judged.with_columns(deleted_at=pl.when(pl.col("score") < 0).then("created_at"), score=None)
    found = community.evaluate("answers", deleted)
    assert "stand-in" not in found["label"] and found["auc"] > 0.9


def test_side_tables_fill_in_absent_features(judged):
    people = judged["author"].unique().sort()
    rich = with_side(
        judged.head(900),
        people=pl.DataFrame({"id": people, "grade": 3, "device": "Android phone", "warnings": 1}),
        friendships=pl.DataFrame({"person": people[:2], "friend": people[2:4]}),
    )
    bare, filled = (
        community.evaluate("answers", posts, "paper", classifier="tree", folds=2)
        for posts in (judged.head(900), rich)
    )
    assert {"author's grade", "author's warnings", "author's device is mobile"} <= set(bare["absent"])
    assert filled["absent"] == []
    assert Dataset(rich, True).contacts.measures(np.arange(99), np.full(99, np.inf))["contacts"].max() <= 1


def test_people_who_already_struggle_are_listed_first(judged):
    found = Model.fit("struggling", judged).findings(k=5)
    assert all(int(finding.id) % 4 == 0 for finding in found) and len(found) == 5
    assert "answers were badly received" in found[0].reasons[0]


def test_a_saved_model_judges_new_posts_with_their_history(judged, tmp_path):
    past, later = judged.head(5000), judged.slice(5000, 60)
    model = Model.fit("answers", past)
    model.save(tmp_path / "model")
    found = Model.load(tmp_path / "model").findings(later, k=100)
    assert found == model.findings(judged.head(5060), k=100)
    answers = later.drop_nulls("parent_id")
    assert {finding.id for finding in found} == set(answers["id"])
    post = answers.filter(id=found[0].id).row(0, named=True)
    draft = model.knowing(later).check(
        **{name: post[name] for name in ("body", "author", "parent_id", "created_at")}
    )
    assert (draft.score, draft.reasons) == (pytest.approx(found[0].score), found[0].reasons)
    with pytest.raises(InputError, match="not empty"):
        model.save(tmp_path / "model")


def test_another_communitys_posts_are_judged_without_this_ones_history(judged):
    model, other = (
        Model.fit("answers", judged.head(1500)),
        judged.head(400).with_columns(pl.col("created_at") + timedelta(days=900)),
    )
    assert len(model.knowing(other).dataset.table) == 400


@pytest.mark.parametrize(
    ("network", "optimiser", "inputs"),
    [("mlp", "adam", "both"), ("lstm", "rmsprop", "vectors"), ("lstm", "adam", "language")],
)
def test_the_networks_learn(judged, network, optimiser, inputs):
    pytest.importorskip("torch")
    options = {"classifier": network, "optimiser": optimiser, "inputs": inputs}
    assert community.evaluate("moderation", judged.head(1800), **options)["auc"] > 0.9


def test_grammar_comes_from_spacy():
    pytest.importorskip("en_core_web_sm")
    from askwho.community.features.syntax import grammar_of

    found = grammar_of(["What is the capital of California?", "run"], True)
    assert found["has entity GPE"].tolist() == found["has part of speech WP"].tolist() == [1, 0]
    assert (
        found["has parent relation pobj"].tolist()
        == found["has grandparent relation prep"].tolist()
        == [1, 0]
    )


def test_gold_labels_are_tested_on_and_never_trained_on(judged, tmp_path):
    questions = judged.head(1200).filter(pl.col("parent_id").is_null())
    opposite = pl.when(pl.col("closed_at").is_null()).then(pl.lit("Poor")).otherwise(pl.lit("good"))
    questions.select(Id="id", Label=opposite).write_csv(tmp_path / "gold.csv", separator=";")
    (tmp_path / "vectors.txt").write_text("3 2\nplz 1 0\nhelp 1 1\nthe -1 0\n")
    options = {
        "classifier": "logistic",
        "inputs": "vectors",
        "vectors": str(tmp_path / "vectors.txt"),
        "folds": 2,
    }
    assert (
        community.evaluate("moderation", questions, "paper", gold=str(tmp_path / "gold.csv"), **options)[
            "auc"
        ]
        < 0.1
    )
    (tmp_path / "gold.csv").write_text("id,label\n1,maybe\n")
    with pytest.raises(InputError, match="line 2"):
        community.evaluate("moderation", questions, gold=str(tmp_path / "gold.csv"))


def test_the_grid_leaves_out_what_the_source_cannot_label(judged):
    cells = community.evaluate_grid("difficult", judged, classifier="tree", folds=2, tag="baking")
    assert [settings for settings, _ in cells] == [{"basis": 1}, {"basis": 1, "train_share": 0.1}]
    assert cells[1][1]["test_cases"] > 2 * cells[1][1]["test_positives"]


def test_the_commands(judged, askwho_command, tmp_path):
    hostile = pl.col("title") + "<script>\x1b[2J"
    askwho.write(
        judged.head(2000).with_columns(title=hostile, url=pl.lit("javascript:alert(1)")),
        source := tmp_path / "posts.parquet",
    )
    (tmp_path / "draft.txt").write_text("plz help!!!\nplz help!!! my cake")
    listed = askwho_command("community", "moderation", source, "--model", tmp_path / "model").stdout
    assert "chance" in listed and "\x1b" not in listed
    draft = askwho_command(
        "community", "moderation", "--model", tmp_path / "model", "--draft", tmp_path / "draft.txt", "--json"
    )
    assert json.loads(draft.stdout)["findings"][0]["chance"] > 0.5
    figures = json.loads(
        askwho_command("community", "answers", source, "--evaluate", "--json", "--out", tmp_path).stdout
    )
    predictions = pl.read_csv(tmp_path / "predictions.csv")
    assert figures["auc"] == pytest.approx(roc_auc_score(predictions["label"], predictions["score"]))
    assert (
        "needs --evaluate"
        in askwho_command("community", "stars", source, "--protocol", "paper", status=2).stderr
    )

    community.report(source, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<h2") == 6 and "<svg" in page and "&lt;script&gt;" in page
    assert "<script" not in page and "javascript:" not in page
