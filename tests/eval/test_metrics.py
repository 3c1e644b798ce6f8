from collections import Counter
from datetime import UTC, datetime
from statistics import fmean

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.eval.dataset_stats import CommunityStatistics, answer_lift
from askwho.eval.metrics import gini, log_log_slope, measure
from askwho.eval.testset import TestSet
from askwho.eval.trec.run import Run
from askwho.sources.answers import counted_answers

PEOPLE = [f"p{number}" for number in range(16)]
people = st.sampled_from(PEOPLE)
cases = st.lists(
    st.tuples(
        st.lists(people, unique=True, max_size=12),
        st.dictionaries(people, st.none() | st.integers(-3, 9), min_size=1, max_size=4),
    ),
    min_size=1,
    max_size=8,
)


def metrics_of(rankings, answerers, depth):
    tests = TestSet(datetime(2020, 1, 1, tzinfo=UTC), pl.DataFrame({"id": range(len(rankings))}), answerers)
    return measure(Run.from_ids(rankings, depth), tests, set(PEOPLE)).metrics


def test_a_worked_example():
    metrics = metrics_of([["p0", "p1"], ["p0", "p2"]], [{"p1": 2, "p3": 8}, {"p1": 0}], depth=2)
    assert metrics == pytest.approx(
        {
            "mrr": 0.25,
            "hit@1": 0,
            "hit@2": 0.5,
            "loss_of_anarchy@2": 0.75,
            "load_slope@2": None,
            "load_gini@2": (15 * 2 + 13 * 0.5 + 11 * 0.5) / (16 * 3),
            "busiest_share@2": 2 / 3,
            "overload@2": (-0.75 - 1) / 2,
            "load_to_others@2": 2.5 / 3,
        }
    )


@given(cases)
def test_metrics_equal_their_definitions(case):
    rankings, answerers = zip(*case, strict=True)
    first = [next((rank for rank, p in enumerate(ids, 1) if p in true), np.inf) for ids, true in case]
    expected = {"mrr": fmean(1 / rank for rank in first)}
    expected |= {f"hit@{k}": fmean(rank <= k for rank in first) for k in (1, 5, 10, 12)}
    answered = Counter(person for true in answerers for person in true)
    for depth in (10, 12):
        load, losses = dict.fromkeys(PEOPLE, 0), []
        for ids, true in case:
            for rank, person in enumerate(ids[:depth], 1):
                load[person] += 1 / rank
            if (best := max(score or 0 for score in true.values())) > 0:
                losses.append(1 - max([0, *(true.get(p) or 0 for p in ids[:depth])]) / best)
        total = sum(load.values())
        differences = sum(abs(one - other) for one in load.values() for other in load.values())
        others = sum(load[p] for p in PEOPLE if p not in answered)
        expected |= {
            f"loss_of_anarchy@{depth}": fmean(losses) if losses else None,
            f"overload@{depth}": fmean((load[p] - real) / real for p, real in answered.items()),
            f"load_gini@{depth}": differences / (2 * len(PEOPLE) * total) if total else None,
            f"busiest_share@{depth}": max(load.values()) / total if total else None,
            f"load_to_others@{depth}": others / total if total else None,
        }
    metrics = metrics_of(rankings, answerers, depth=12)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_slope_recovers_the_exponent_of_a_power_law():
    quantiles = (np.arange(50_000) + 0.5) / 50_000
    assert log_log_slope(1 / quantiles) == pytest.approx(-2, abs=0.05)
    assert log_log_slope(np.ones(9)) is None
    assert gini(np.ones(9)) == 0


def test_answer_lift_equals_a_count_over_every_person_and_tag(simulated_posts):
    # Whole days make ties in time, which must not count as "before".
    posts = simulated_posts.head(400).with_columns(pl.col("created_at").dt.truncate("1d"))
    questions = posts.filter(pl.col("parent_id").is_null())
    tags_of = dict(questions.select("id", "tags").iter_rows())
    answers = counted_answers(posts).select("question", "person", "created_at").rows()
    outcomes = {True: [], False: []}
    for question, asker, asked_at in questions.select("id", "author", "created_at").iter_rows():
        earlier = [(q, person) for q, person, at in answers if at < asked_at and person != asker]
        true = {person for q, person, _ in answers if q == question}
        for tag in tags_of[question]:
            familiar = {person for q, person in earlier if tag in tags_of[q]}
            for person in {person for _, person in earlier}:
                outcomes[person in familiar].append(person in true)
    assert answer_lift(posts) == pytest.approx(fmean(outcomes[True]) / fmean(outcomes[False]))
    assert answer_lift(posts.drop("tags")) is None


def test_question_length_leaves_out_markup(make_posts):
    rows = [("q", None, "asker", 0), ("a", "q", "helper", 1)]
    posts = make_posts(rows, title=["Two words", None], body=['<p class="x">is 1 < 2?</p>', "Yes"])
    assert CommunityStatistics.of(posts).summary["median_question_words"] == 6
