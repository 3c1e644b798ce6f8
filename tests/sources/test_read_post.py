from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askwho
from askwho.sources.reader import read_post
from askwho.store.frames import rows_of
from askwho.store.rows import post_of
from askwho.store.schema import POSTS

texts = st.none() | st.sampled_from(["7", "7.0", " a", "system", "NULL", "a,b", "a\0b"]) | st.text(max_size=4)
zones = st.sampled_from([None, UTC, timezone(timedelta(hours=-5, minutes=-30))])
times = st.datetimes(datetime(1960, 1, 1), datetime(2030, 1, 1), timezones=zones).map(datetime.isoformat)
rows = st.fixed_dictionaries(
    {"id": st.sampled_from(["7", "a/b#1"]), "parent_id": texts, "author": texts, "created_at": times},
    optional=dict.fromkeys(["title", "body", "author_name", "url"], texts)
    | dict.fromkeys(["updated_at", "closed_at", "deleted_at"], times)
    | {"tags": st.lists(texts, max_size=2), "score": st.integers(-9, 2**40), "accepted": st.booleans()},
)


@settings(max_examples=60)
@given(rows)
def test_one_post_becomes_the_row_that_a_table_of_it_would(row):
    table = askwho.read(row)
    assert read_post(row) == table.row(0, named=True)
    assert [post_of(read_post(row))] == list(rows_of(POSTS, table))


def test_a_post_is_normalised():
    post = read_post({"id": 7, "author": "renovate[bot]", "created_at": "31/01/2024", "tags": "a| b"})
    assert (post["id"], post["parent_id"], post["author"], post["tags"]) == ("7", None, None, ["a", "b"])
    assert post["created_at"] == datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize("missing", ["id", "created_at"])
def test_a_post_needs_an_id_and_a_time(missing):
    with pytest.raises(askwho.InputError, match=f"{missing} is empty"):
        read_post({"id": "7", "created_at": "2024-01-31", missing: None})
