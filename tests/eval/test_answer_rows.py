"""An evaluation that takes a large table in parts gives what it gives for the table in one."""

import polars as pl
from polars.testing import assert_frame_equal

from askwho.eval import answer_rows, dataset_stats, question_groups
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.testset import TestSet
from askwho.sources import chunks


def test_parts_change_nothing(simulated_posts, monkeypatch):
    def figures():
        return TestSet.build(simulated_posts, candidates=5), CommunityStatistics.of(simulated_posts)

    tests, community = figures()
    size = simulated_posts.height // 5
    for module in answer_rows, question_groups, chunks:
        monkeypatch.setattr(module, "SLICE_ROWS", size)
    monkeypatch.setattr(dataset_stats, "_ANSWERS_AT_ONCE", size)
    monkeypatch.setattr(dataset_stats, "_POSTS_AT_ONCE", size)
    tests_in_parts, community_in_parts = figures()
    assert (tests_in_parts.answerers, tests_in_parts.pools) == (tests.answerers, tests.pools)
    assert_frame_equal(tests_in_parts.questions, tests.questions)
    assert_frame_equal(tests_in_parts.groups, tests.groups)
    assert community_in_parts.summary == community.summary


def test_questions_take_their_text_from_another_version(simulated_posts):
    tests = TestSet.build(simulated_posts, sample=10)
    edited = tests.with_text_from(simulated_posts.with_columns(title=pl.col("id")))
    assert_frame_equal(edited.questions, tests.questions.with_columns(title=pl.col("id")))
