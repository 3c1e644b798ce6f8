import logging
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from askwho.errors import InputError
from askwho.sources import Posts, read, read_questions
from askwho.sources.schema import POSTS_SCHEMA


def post(id, parent=None, day=1, **more):
    return {"id": id, "parent_id": parent, "author": "ann", "created_at": f"2024-01-{day:02}", **more}


def test_every_column_is_there_and_ties_keep_their_order():
    posts = read([post("late", day=2), post("z"), post("a")])
    assert dict(posts.schema) == POSTS_SCHEMA
    assert posts["id"].to_list() == ["z", "a", "late"]


def test_the_later_update_wins_and_then_the_later_row():
    posts = read(
        [post(1, body="new", updated_at="2024-03-01"), post(2, body="first")],
        [post(1, body="old", updated_at="2024-02-01"), post(1, body="unedited"), post(2, body="second")],
    )
    assert posts["body"].to_list() == ["new", "second"]
    assert posts.summary.skipped["replaced by a later row with the same id"].count == 3


def test_replies_point_at_their_question_however_deep():
    posts = read([post(0, 0), *(post(n, n - 1) for n in range(1, 300))])
    assert posts["parent_id"].to_list() == [None] + ["0"] * 299


def test_circles_are_skipped_and_orphans_kept():
    posts = read([post("a", "b"), post("b", "a"), post("c", "gone"), post("d", "c")])
    assert posts.select("id", "parent_id").rows() == [("c", "gone"), ("d", "gone")]
    assert posts.summary.skipped["replies whose parents form a circle"].count == 2
    assert posts.summary.noted["answers whose question is missing"].first_place.endswith("row 3")


def test_skipped_rows_are_logged_once(caplog):
    with caplog.at_level(logging.INFO, "askwho"):
        posts = read([post(1), post(None), post(3, created_at=None)])
        assert read(posts) is posts
        assert read(posts.head(1)).height == 1
    assert len(caplog.records) == 1
    assert "skipped 1: no created_at (first: the list of posts, row 3)" in caplog.text


def test_changed_posts_are_checked_again():
    posts = read([post(1), post(2, day=2)])
    assert read(posts.sort("id", descending=True))["id"].to_list() == ["1", "2"]
    assert read(pl.concat([posts, posts])).height == 2
    posts[1, "id"] = "1"
    assert read(posts).height == 1
    posts = read([post(1)])
    assert read(posts.extend(posts.clone())).height == 1


def test_posts_can_be_pickled():
    copy = pickle.loads(pickle.dumps(read([post(1)])))
    assert isinstance(copy, Posts)
    assert read(copy) is copy
    assert copy.summary.counts["questions"] == 1


def test_pandas_floats_gaps_and_index_read_like_clean_rows():
    frame = pd.DataFrame(
        {
            "ID": [1, 2],
            "Parent ID": [np.nan, 1.0],
            "author": [7, "bo"],
            "createdAt": pd.to_datetime(["2024-01-01 01:00", "2024-01-02 01:00"]).tz_localize("CET"),
            "tags": [np.array(["c++", "r"]), None],
            "score": [np.nan, 3.0],
        }
    )
    clean = [post("1", author="7", tags=["c++", "r"]), post("2", "1", 2, author="bo", score=3)]
    assert_frame_equal(read(frame.set_index("ID")), read(clean))


@pytest.mark.parametrize(
    "tags", ["a|c++", "|a|c++|", "<a><c++>", "a, c++", '["a","c++"]', "['a' 'c++']", "{a,c++}"]
)
def test_tag_spellings(tags):
    assert read(post(1, tags=tags))["tags"].to_list() == [["a", "c++"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([{"id": 1, "parent": None}], "no column parent_id, author, created_at .found: 'id', 'parent'"),
        ([post(1), post(2, score="many")], "row 2: score 'many'"),
        ([post(1, score="1.000")], "not a plain whole number"),
        ([post(1, accepted="maybe")], "accepted 'maybe'"),
        ([post(1, ID=2)], "both mean id"),
        (pl.DataFrame([post(4.1)]), "store ids as text"),
        (pl.DataFrame([post([1])]), "column id holds List"),
        ([post(1, author={"login": "ann"})], "row 1: author holds an object"),
        (pl.DataFrame([post(1, tags=[{"name": "a"}])]), "tags holds nested"),
        (42, "cannot read posts from int"),
        ("no-such-file.csv", "no such file"),
        (__file__, "not a format that askwho reads"),
    ],
)
def test_bad_input_is_named(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_questions_need_only_an_id_and_text():
    questions = read_questions([{"id": 2, "title": "Why?"}, {"id": 1, "body": "How?"}])
    assert questions.select("id", "created_at").rows() == [("2", None), ("1", None)]
    assert read_questions(questions) is questions
    with pytest.raises(InputError, match="created_at is empty"):
        read(questions)
    with pytest.raises(InputError, match="no column title"):
        read_questions([{"id": 1}])
