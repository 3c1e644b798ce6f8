"""Labels that mean what they say, and reasons that are plain and true."""

import json
import re

import numpy as np
import polars as pl
import pytest

import askwho
from askwho import community
from askwho.community import Model
from askwho.community.data.dataset import Dataset
from askwho.community.explain import sentence
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.phrases import phrase_of
from askwho.community.tasks import TASKS
from askwho.eval.report import charts
from askwho.sources.simulated import simulate

CLOSED = "2024-02-01T10:00:00Z"


def labels_of(task, posts):
    return TASKS[task]().instances(Dataset(posts)).labels


def github(path, *extras):
    issues = [
        {
            "url": f"https://github.com/acme/app/issues/{number}",
            "number": number,
            "title": "It crashes",
            "body": "On start.",
            "author": {"login": f"user{number}"},
            "createdAt": f"2024-01-0{number}T10:00:00Z",
            "comments": [],
            **extra,
        }
        for number, extra in enumerate(extras, 1)
    ]
    (path / "issues.json").write_text(json.dumps(issues))
    return askwho.read(path / "issues.json")


def test_github_is_labelled_by_the_reason_for_closing(tmp_path):
    reasons = [
        {"closedAt": CLOSED, "stateReason": why} for why in ("COMPLETED", "NOT_PLANNED", "DUPLICATE", "")
    ]
    posts = github(tmp_path, *reasons, reasons[0] | {"active_lock_reason": "spam"}, {})
    np.testing.assert_equal(labels_of("moderation", posts), [0, 1, 1, np.nan, 1, 0])
    findings = Model.fit("moderation", posts).findings()
    assert "not planned" in findings.label
    assert [finding.id for finding in findings] == ["acme/app#6"]
    assert not Dataset(posts).has_votes


def test_github_without_reasons_is_refused_and_the_report_names_the_repository(tmp_path):
    posts = github(tmp_path, {"closedAt": CLOSED}, {})
    with pytest.raises(askwho.InputError, match=r"closed mostly means solved.*stateReason"):
        Model.fit("moderation", posts)
    community.report(posts, tmp_path / "report.html")
    assert "<h1>Community health: acme/app</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_jira_is_labelled_by_its_resolution(tmp_path):
    issues = [
        {
            "key": f"APP-{number}",
            "fields": {
                "summary": "It crashes",
                "created": f"2024-01-0{number}T10:00:00.000+0000",
                "reporter": {"name": "ann"},
                "resolution": {"name": name},
                "resolutiondate": "2024-02-01T10:00:00.000+0000",
            },
        }
        for number, name in enumerate(["Fixed", "Won't Do", "Incomplete", "Later"], 1)
    ]
    (tmp_path / "issues.json").write_text(json.dumps({"issues": issues}))
    np.testing.assert_equal(labels_of("moderation", askwho.read(tmp_path / "issues.json")), [0, 1, 1, np.nan])


def test_stars_go_by_answers_where_every_score_is_zero(judged):
    unscored = askwho.read(judged.with_columns(score=0))
    assert TASKS["stars"]().label(Dataset(judged)).endswith("by score")
    assert "by answers to other people" in TASKS["stars"]().label(Dataset(unscored))
    assert labels_of("stars", unscored).sum() > 0


def test_quiet_months_do_not_make_many_questions_difficult():
    days = np.datetime64("2010-01-01", "ms") + np.arange(400) * np.timedelta64(10, "D")
    views = np.random.default_rng(0).lognormal(5, 1.5, 400).astype(int)
    table = pl.DataFrame(
        {"id": range(400), "parent_id": None, "author": "a", "created_at": days, "views": views}
    )
    assert 0 < labels_of("difficult", askwho.read(table)).mean() < 0.2
    assert np.isnan(labels_of("difficult", askwho.read(table.head(20)))).all()


@pytest.mark.parametrize("name", TASKS)
def test_every_feature_has_a_plain_sentence(judged, name):
    task, dataset = TASKS[name](), Dataset(askwho.read(judged.head(1500)))
    instances = task.instances(dataset).select(slice(5))
    matrix = FeatureMatrix.of(task.features(dataset, instances.keys, instances.times))
    features = [each for each, group in zip(matrix.names, matrix.groups, strict=True) if group != "grammar"]
    assert [feature for feature in features if phrase_of(name, feature) is None] == []
    for feature in features:
        stated = phrase_of(name, feature)[0]
        for value in 0, 1:
            said = sentence(name, feature, {stated: value}, {stated: 1 - value})
            assert re.fullmatch(r"[A-Z0-9][^{}:]+\.", said), feature
            assert not re.search("clustering|ego |Z-score|Flesch|ARI", said)


def test_a_reason_says_which_part_of_the_post_it_is_about():
    mark = "ends in a question mark"
    assert "last sentence" in sentence("moderation", mark, {mark: 0}, {mark: 1}, "Why?\nTell me.")
    length = {"characters": 4}, {"characters": 40}
    assert sentence("difficult", "characters", *length, "Why?") == "The title has 4 characters (usually 40)."
    assert sentence("answers", "characters", *length, "x" * 20_000).startswith("Going by its first 10,000")


def test_an_answer_that_is_one_code_block_is_called_that(judged):
    question = judged.filter(pl.col("parent_id").is_null())["id"][-1]
    draft = Model.fit("answers", judged).check(body="<pre><code>print(1)</code></pre>", parent_id=question)
    assert "The post is only code, with no explanation." in draft.reasons
    assert not any("characters" in reason for reason in draft.reasons)


def test_the_evaluation_report_names_its_community_and_its_charts_fit_a_phone(tmp_path):
    simulate(questions=300).write_parquet(tmp_path / "gardening.parquet")
    askwho.evaluate(tmp_path / "gardening.parquet", methods=["bm25"]).write(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<h1>askwho evaluation: gardening</h1>" in page
    widths = re.findall(r'<svg[^>]* width="([\d.]+)pt"', f"{page}{charts.bars({'a': 1}, 'b')}")
    # Labels are 9 units high, and a phone leaves the chart 358 px.
    assert len(widths) > 3 and 9 * 358 / max(map(float, widths)) >= 10
