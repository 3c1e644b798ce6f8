import copy
import pickle

import polars as pl
import pytest

from askwho.sources import read
from askwho.sources.schema import REQUIRED_COLUMNS

TEAMS = pl.DataFrame({"author": ["7", "8"], "team": ["a", "b"]})
DERIVED = {
    "unique": lambda posts: posts.unique(),
    "drop_nulls": lambda posts: posts.drop_nulls("author"),
    "reverse": lambda posts: posts.reverse(),
    "top_k": lambda posts: posts.top_k(2, by="created_at"),
    "slicing": lambda posts: posts[:2],
    "select": lambda posts: posts.select(REQUIRED_COLUMNS),
    "drop": lambda posts: posts.drop("body"),
    "rename": lambda posts: posts.rename({"body": "text"}),
    "join": lambda posts: posts.join(TEAMS, on="author"),
    "vstack": lambda posts: posts.head(1).vstack(pl.DataFrame(posts).tail(1)),
    "sql": lambda posts: posts.sql("select * from self limit 2"),
    "lazy": lambda posts: posts.lazy().filter(pl.col("id") != "2").join(TEAMS.lazy(), on="author").collect(),
    "group_by": lambda posts: posts.group_by("author").head(1),
    "lazy group_by": lambda posts: posts.lazy().group_by("author").tail(1).collect(),
    "map_groups": lambda posts: posts.group_by("author").map_groups(lambda group: group.head(1)),
    "groups": lambda posts: next(iter(posts.group_by("author")))[1],
    "partition_by": lambda posts: posts.partition_by("author")[0],
    "partitions by key": lambda posts: posts.partition_by("author", as_dict=True)[("7",)],
    "iter_slices": lambda posts: next(posts.iter_slices(2)),
    "deepcopy": copy.deepcopy,
    "pickle": lambda posts: pickle.loads(pickle.dumps(posts.unique())),
}


@pytest.fixture
def tea(tmp_path):
    rows = "1,,7,2024-01-02,Bitter\n2,1,8,2024-01-03,Cool it\n"
    (tmp_path / "tea.csv").write_text("id,parent_id,author,created_at,body\n" + rows)
    (tmp_path / "tea.people.csv").write_text("id,name\n7,Ann\n8,Bo\n")
    return read(tmp_path / "tea.csv")


@pytest.mark.parametrize("how", DERIVED)
def test_a_derived_frame_keeps_the_side_tables(tea, how):
    derived = DERIVED[how](tea)
    assert derived.side.people["name"].to_list() == ["Ann", "Bo"]
    assert read(derived).side.people.equals(tea.side.people)


def test_a_frame_that_holds_no_posts_is_a_plain_one(tea):
    for frame in tea.select("id"), tea[["id"]], tea.drop("id"), tea.group_by("author").len():
        assert type(frame) is pl.DataFrame


def test_methods_that_work_in_place_still_do(tea):
    assert tea.extend(tea.head(1)) is tea
    tea.drop_in_place("views")
    assert (tea.height, "views" in tea.columns, tea.side.people.height) == (3, False, 2)


def test_renamed_columns_are_still_recognised(tea):
    assert read(tea.rename({"body": "text"}))["body"].equals(tea["body"])
    assert read(tea.rename({"body": "said"}), columns={"body": "said"})["body"].equals(tea["body"])
