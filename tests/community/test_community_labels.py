"""The labels and features whose values can be worked out by hand, and the report's escaping."""

import numpy as np
import polars as pl
import pytest

import askwho
from askwho import community
from askwho.community.data.dataset import Dataset
from askwho.community.evaluation import metrics
from askwho.community.tasks.answers import Answers
from askwho.community.tasks.reception import badly_received


def thread(**columns):
    """A question with four replies: by somebody else, by the asker, by nobody, and by a third person."""
    posts = {
        "id": list("12345"),
        "parent_id": [None, *"1111"],
        "author": ["a", "b", "a", None, "c"],
        "created_at": [f"2020-01-0{day}" for day in range(1, 6)],
        "score": [0, -1, 0, 0, 2],
        "accepted": [None, False, False, True, False],
    }
    return askwho.read(pl.DataFrame(posts | columns))


@pytest.mark.parametrize(
    ("deleted_at", "bad", "labels"),
    [(None, [1, 1, 0, 0], [1, np.nan, np.nan, 0]), ("2020-02-01", [1, 0, 0, 1], [1, np.nan, np.nan, 1])],
)
def test_badly_received_answers_with_and_without_deletions(deleted_at, bad, labels):
    dataset = Dataset(thread(deleted_at=[None] * 4 + [deleted_at]))
    found = badly_received(dataset, ~np.isnan(dataset.deleted), dataset.score, dataset.accepted)
    assert found[1:].tolist() == bad
    np.testing.assert_equal(Answers().instances(dataset).labels, labels)


def test_every_reply_is_judged_but_only_some_are_answers_to_others():
    dataset = Dataset(thread())
    assert dataset.is_answer.tolist() == [False, True, True, True, True]
    assert dataset.is_eligible_reply.tolist() == [False, True, False, False, True]


def test_a_missing_score_ranks_last():
    labels, scores = np.array([1, 0, 0]), np.array([-5, np.nan, 1])
    assert metrics.auc(labels, scores) == 0.5


def test_the_report_shows_users_text_as_text(tmp_path):
    posts = thread(title=["<script>x</script>", *[None] * 4], url=["javascript:x"] * 5)
    community.report(posts, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page
    assert "<script>" not in page
    assert "javascript:" not in page
    assert "Not available: this source has no questions with `views`" in page


def test_the_bootstrap_scores_tied_instances_as_scikit_learn_does():
    # With every score equal, each resample is the sample itself.
    found = metrics.ranking(np.repeat([1, 0], [25, 75]), np.zeros(100))
    assert (found["auc"], found["average_precision"]) == (0.5, 0.25)
    assert (found["auc_interval"], found["average_precision_interval"]) == ([0.5, 0.5], [0.25, 0.25])
