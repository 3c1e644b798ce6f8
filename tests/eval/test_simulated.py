import polars as pl
import pytest

from askwho.sources.answers import counted_answers
from askwho.sources.simulated import EXAMPLE_QUESTIONS, simulate


def test_the_seed_decides_the_table():
    assert simulate(40, seed=3).equals(simulate(40, seed=3))
    assert not simulate(40, seed=3).equals(simulate(40, seed=4))


@pytest.mark.parametrize("questions", [1, 5, 200])
def test_it_is_a_valid_posts_table(questions):
    posts = simulate(questions)
    assert posts["parent_id"].null_count() == questions
    assert posts["id"].is_unique().all()
    assert posts["created_at"].dtype == pl.Datetime("ms", "UTC")
    assert posts["created_at"].is_sorted()
    assert posts["author_name"].str.contains(r"^member-\d{3}$").all()
    assert counted_answers(posts).height == posts.height - questions


def test_it_behaves_like_a_community(simulated_posts):
    answers = counted_answers(simulated_posts)
    per_person = answers["person"].value_counts(sort=True)["count"]
    assert per_person[: len(per_person) // 10].sum() > 0.3 * answers.height
    assert 0.8 < answers["question"].n_unique() / 600 < 0.95
    assert answers.filter("accepted")["question"].is_unique().all()
    tags = set(simulated_posts["tags"].explode())
    assert all(set(example_tags) <= tags for _, example_tags in EXAMPLE_QUESTIONS)
