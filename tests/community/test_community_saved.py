import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import askwho
from askwho import InputError
from askwho.cli import main
from askwho.community import Model
from askwho.community.data.dataset import Dataset
from askwho.community.data.post_batch import PostBatch
from askwho.community.drafts import read_draft
from askwho.community.tasks import TASKS

IS_QUESTION = pl.col("parent_id").is_null()


@pytest.fixture(scope="module")
def past(judged):
    return judged.head(600)


@pytest.fixture(scope="module")
def model(past):
    return Model.fit("answers", past)


def test_an_answer_that_arrives_late_is_new(past, model):
    late = past.drop_nulls("parent_id").slice(50, 1).with_columns(id=pl.lit("late"))
    assert [finding.id for finding in model.findings(late)] == ["late"]


def test_another_community_is_announced(past, model, caplog):
    with caplog.at_level("INFO", "askwho"):
        model.knowing(past.with_columns(pl.col("created_at") + timedelta(days=9)))
    assert "another community" in caplog.text


def test_a_model_of_titles_ignores_the_bodies_of_new_posts(judged, past):
    model, later = Model.fit("moderation", past.with_columns(body=None)), judged.slice(600, 30)
    assert model.findings(later) == model.findings(later.with_columns(body=None))
    knowing = model.knowing(later)
    assert knowing.check("Why?", "plz help!!!") == knowing.check("Why?")


def test_a_text_file_is_an_answers_body(past, model, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (folder := tmp_path / "link").symlink_to("empty")
    model.save(folder)
    (draft := tmp_path / "draft.txt").write_text("plz help!!!\nidk")
    command = ["community", "answers", "--model", str(folder), "--draft", str(draft), "--json"]
    assert main(command) == 2 and "--parent" in capsys.readouterr().err
    assert main([*command, "--parent", past["id"][0]]) == 0
    expected = model.check(body="plz help!!!\nidk", parent_id=past["id"][0])
    assert json.loads(capsys.readouterr().out)["findings"][0]["score"] == expected.score
    assert expected.name == "plz help!!! idk"

    next(folder.glob("*/posts.parquet")).write_bytes(b"PAR1")
    with pytest.raises(InputError, match="train again"):
        Model.load(folder)


@pytest.mark.parametrize("field", [{"tags": 1.5}, {"author": 8.0}, {"parent_id": [1]}, {"created_at": 0}])
def test_a_drafts_odd_field_is_named(field, tmp_path):
    (path := tmp_path / "draft.json").write_text(json.dumps({"title": "Why?"} | field))
    with pytest.raises(InputError, match=f"`{next(iter(field))}`"):
        read_draft(path)


def test_an_answer_without_its_question_borrows_no_tags(past):
    dataset = Dataset(
        askwho.read(
            [
                past.drop_nulls("parent_id").head(1).with_columns(parent_id=pl.lit("gone")),
                past.filter(IS_QUESTION).tail(1),
            ]
        )
    )
    assert not PostBatch.of(dataset, np.array([0])).tags[0]


def test_deletions_label_answers_where_only_questions_have_scores(past):
    posts = past.with_columns(
        deleted_at=pl.when(pl.col("score") < 0).then("created_at"), score=pl.when(IS_QUESTION).then("score")
    )
    assert set(TASKS["answers"]().instances(Dataset(askwho.read(posts))).labels) == {0, 1}


def test_a_list_that_cannot_be_ranked_says_so(past):
    bare = past.head(30).with_columns(title=None, body=None)
    assert "could not be ranked" in Model.fit("moderation", bare).findings().notes[-1]
