from collections import Counter
from datetime import UTC, date, datetime

import polars as pl
import pytest

from askwho.errors import InputError
from askwho.eval.testset import TestSet
from askwho.sources.answers import counted_answers

HISTORY = [("q0", None, "asker", 0), ("a0", "q0", "old", 0.5)]


def test_only_answers_that_count_are_true(make_posts):
    rows = [
        *HISTORY,
        ("late", "q0", "old2", 11),
        ("q1", None, "asker", 10),
        ("own", "q1", "asker", 10.1),
        ("ownerless", "q1", None, 10.2),
        ("early", "q1", "early", 9),
        ("second", "q1", "new", 10.4),
        ("first", "q1", "new", 10.3),
        ("q2", None, None, 12),
        ("same-moment", "q2", "old", 12),
        ("q3", None, "asker", 13),
        ("only-own", "q3", "asker", 14),
        ("orphan", "missing", "old", 14),
    ]
    posts = make_posts(
        rows,
        score=[{"first": 2, "second": 9}.get(row[0]) for row in rows],
        accepted=[row[0] in ("second", "only-own") for row in rows],
    )
    tests = TestSet.build(posts, "2020-01-11")
    assert tests.questions["id"].to_list() == ["q1", "q2"]
    assert tests.answerers == [{"new": 2}, {"old": None}]
    assert tests.pools is None
    assert TestSet.build(posts, "2020-01-11", truth="accepted").answerers == [{"new": 2}]


def test_default_cut_is_the_midnight_after_four_fifths_of_the_questions(make_posts):
    rows = [(f"q{day}", None, "asker", day + 0.5) for day in range(10)]
    rows += [(f"a{day}", f"q{day}", "old", day + 0.6) for day in range(10)]
    undated = pl.DataFrame({"id": list("uvwxyz")})
    tests = TestSet.build(pl.concat([make_posts(rows), undated], how="diagonal"))
    assert tests.cut == datetime(2020, 1, 9, tzinfo=UTC)
    assert len(tests) == 2


@pytest.mark.parametrize(
    "cut", ["2024-03-01", "2024-03-01T01:00+01:00", date(2024, 3, 1), datetime(2024, 3, 1)]
)
def test_cut_is_read_as_utc(simulated_posts, cut):
    assert TestSet.build(simulated_posts, cut).cut == datetime(2024, 3, 1, tzinfo=UTC)


def test_sample_is_seeded_and_in_time_order(simulated_posts):
    one, again, other = (TestSet.build(simulated_posts, sample=30, seed=seed) for seed in (1, 1, 2))
    assert len(one) == 30
    assert one.questions["created_at"].is_sorted()
    assert one.questions.equals(again.questions)
    assert not one.questions.equals(other.questions)
    assert len(TestSet.build(simulated_posts, sample=10**6)) == len(TestSet.build(simulated_posts))


@pytest.mark.parametrize("size", [2, 5, 20])
def test_pools_hide_the_answerers_among_active_people(simulated_posts, size):
    tests = TestSet.build(simulated_posts, candidates=size)
    counts = Counter(counted_answers(simulated_posts).filter(pl.col("created_at") < tests.cut)["person"])
    least = sorted(counts.values(), reverse=True)[max(len(counts) // 10, size)]
    for asker, true, pool in zip(tests.questions["author"], tests.answerers, tests.pools, strict=True):
        assert len(set(pool)) == len(pool) == max(size, len(true))
        assert set(true) <= set(pool)
        assert asker not in pool
        assert all(counts[person] >= least for person in pool if person not in true)
    assert not all(pool[0] in true for true, pool in zip(tests.answerers, tests.pools, strict=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": "2019-01-01"}, "later --cut"),
        ({"cut": "2021-01-01"}, "earlier --cut"),
        ({"cut": "1/2/2020"}, "--cut.*day-first or month-first"),
        ({"truth": "accepted"}, "--truth any"),
        ({"truth": "best"}, "any or accepted"),
        ({"sample": 0}, "--sample"),
        ({"candidates": 1}, "--candidates"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_bad_options_name_the_fix(make_posts, options, message):
    posts = make_posts([*HISTORY, ("q1", None, "asker", 5), ("a1", "q1", "old", 6)])
    with pytest.raises(InputError, match=message):
        TestSet.build(posts, **options)


@pytest.mark.parametrize("rows", [[], HISTORY[:1]])
def test_a_community_without_answers_is_refused(make_posts, rows):
    with pytest.raises(InputError, match="no question has an answer"):
        TestSet.build(make_posts(rows))


@pytest.mark.parametrize(
    ("community", "cut", "count"),
    [
        ("physics", "2018-06-01", 3608),
        ("travel", "2017-03-01", 2778),
        ("onstartups", "2013-01-01", 1190),
        ("r-help", "2005-09-01", 2682),
        ("slicer", "2024-03-01", 2872),
    ],
)
def test_real_communities_have_the_reference_number_of_questions(shared_data, community, cut, count):
    path = shared_data / "communities" / f"{community}.parquet"
    posts = pl.read_parquet(path, columns=["id", "parent_id", "author", "created_at"])
    assert len(TestSet.build(posts, cut)) == count
