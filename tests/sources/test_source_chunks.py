"""Tables that are held in several chunks, or handled in slices, read as small ones do."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import askwho
from askwho.sources import chunks

COUNT = 50


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(chunks, "SLICE_ROWS", 7)


@pytest.fixture
def table():
    return pl.DataFrame(
        {
            "id": [f"p{n}" for n in range(COUNT)],
            "parent_id": [f"p{n - n % 5}" if n % 5 else None for n in range(COUNT)],
            "author": [f"u{n % 4}" for n in range(COUNT)],
            "created_at": [f"2024-01-01 00:{n // 2:02}:00" for n in range(COUNT)],
            "body": [f"the text of post number {n}" for n in range(COUNT)],
            "tags": [None if n % 5 else [f"t{n}"] for n in range(COUNT)],
        }
    )


def read_in_chunks(table, tmp_path):
    table.write_parquet(tmp_path / "posts.parquet", row_group_size=9)
    return askwho.read(tmp_path / "posts.parquet")


def test_all_columns_are_cut_at_the_same_rows(table, tmp_path):
    posts = read_in_chunks(table, tmp_path)
    assert posts["body"].n_chunks() > 1
    assert {tuple(column.chunk_lengths()) for column in posts} == {tuple(posts["body"].chunk_lengths())}


def test_rows_out_of_order_are_sorted_and_ties_keep_their_order(table, tmp_path):
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    expected = shuffled.sort("created_at", maintain_order=True).drop("created_at")
    assert_frame_equal(read_in_chunks(shuffled, tmp_path)[expected.columns], expected)


def test_a_late_chunk_is_cleaned_and_replaces_an_early_row(table, tmp_path):
    edit = table.head(1).with_columns(id=pl.lit("\u00a0p0"), tags=pl.lit([" new", ""]))
    posts = read_in_chunks(pl.concat([table, edit]), tmp_path)
    assert posts.height == COUNT
    assert posts.filter(id="p0")["tags"].to_list() == [["new"]]


def test_draining_yields_every_post_and_keeps_none(table, tmp_path):
    posts = read_in_chunks(table, tmp_path)
    whole, parts = pl.DataFrame(posts), list(posts.drain(20))
    assert [part.height for part in parts] == [20, 20, 10]
    assert_frame_equal(pl.concat(parts), whole)
    assert posts.width == 0
    assert posts.summary.counts["questions"] == 10


def test_rows_are_copied_in_the_order_given(table):
    rows = pl.Series([49, 7, 0, 6, 21], dtype=pl.UInt32)
    assert_frame_equal(chunks.copy_of_rows(table, rows), table[rows])


def test_values_are_replaced_across_slices(table):
    expected = table["tags"].to_list()
    expected[49], expected[7], expected[8] = ["a"], ["b", "c"], ["d"]
    rows, values = pl.Series([49, 7, 8], dtype=pl.UInt32), pl.Series([["a"], ["b", "c"], ["d"]])
    assert chunks.with_values_at(table["tags"], rows, values).to_list() == expected
