"""The rows that a new store keeps in memory are those that it would read."""

import random

import pytest

from askwho.store.database import Database
from askwho.store.facts import Facts
from askwho.store.schema import COMMENTS, Comment
from askwho.store.written_rows import WrittenRows


def put(facts, rows, **options):
    with facts.database.transaction():
        facts.put(COMMENTS, rows, **options)


@pytest.fixture
def stores(tmp_path):
    """A store that keeps its rows, and another connection to it that does not."""
    rng, kept = random.Random(0), Facts(Database(tmp_path / "facts.sqlite", create=True))
    times = [None, *range(10)]
    rows = [Comment(f"c{n}", "q", "ann", rng.choice(times), absent=int(n % 7 == 0)) for n in range(100)]
    kept.written = WrittenRows()
    put(kept, rows[:60], are_new=True)
    put(kept, rows[60:], are_new=True)
    return kept, Facts(Database(tmp_path / "facts.sqlite"))


def scan(facts, start=0, end=100):
    return list(facts.scan_by_time(COMMENTS, facts.last_change, start, end))


def test_kept_rows_equal_the_stored_ones_and_are_not_read(stores, monkeypatch):
    kept, plain = stores
    monkeypatch.setattr(kept, "select", None)
    for start, end in (0, 100), (3, 4), (2, 7):
        assert scan(kept, start, end) == scan(plain, start, end) != []


@pytest.mark.parametrize("writer", [0, 1], ids=["the same connection", "another"])
def test_a_replaced_row_is_not_given_from_memory(stores, writer):
    edited = scan(stores[0])[0]._replace(body="edited")
    put(stores[writer], [edited])
    assert edited in scan(stores[0])
    assert scan(stores[0]) == scan(stores[1])
