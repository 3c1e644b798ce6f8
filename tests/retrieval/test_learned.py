import numpy as np
import polars as pl
import pytest
from threads import answer, question

import askwho
from askwho import Router
from askwho.retrieval.ltr.lambdamart import QuickScorer, train_lambdamart
from askwho.retrieval.ltr.training import FROM_SCRATCH, replay_history
from askwho.sources.simulated import EXAMPLE_QUESTIONS, simulate

SIMPLE = ["active", "recent", "bm25", "qrec"]


def test_quickscorer_predicts_as_lightgbm_does(router):
    split = replay_history(router.index, FROM_SCRATCH)[1]["fresh"]
    booster = train_lambdamart(split.training, split.training.offsets, rounds=20)
    features = split.held_out.features
    assert np.isfinite(features).all()
    expected = booster.predict(features, raw_score=True)
    assert expected.std() > 0.1
    np.testing.assert_allclose(QuickScorer.of(booster).predict(features), expected, atol=1e-5)


def day_only(posts):
    return posts.with_columns(pl.col("created_at").dt.truncate("1d"))


@pytest.mark.parametrize(
    ("questions", "prepare", "options"),
    [(900, None, {}), (900, day_only, {}), (900, None, {"protocol": "frozen"}), (120, None, {})],
    ids=["fresh", "day-only dates", "stale", "small"],
)
def test_it_is_never_clearly_worse_than_a_simple_method(questions, prepare, options):
    posts = askwho.read(simulate(questions))
    evaluation = askwho.evaluate(prepare(posts) if prepare else posts, ["router", *SIMPLE], **options)
    assert evaluation["router"]["mrr"] > 0.95 * max(evaluation[method]["mrr"] for method in SIMPLE)


def test_it_learns_a_pattern_that_the_first_stage_cannot_see():
    """Four people share the day in shifts. Text and activity say nothing about who is on duty."""
    posts, random = [], np.random.default_rng(0)
    for number, start in enumerate(np.cumsum(random.integers(5, 29, 600)).tolist()):
        posts.append(question(f"q{number}", f"asker{number}", start, "Flat beer"))
        posts.append(answer(f"a{number}", f"q{number}", f"shift{start % 24 // 6}", start + 0.5))
    evaluation = askwho.evaluate(posts, ["router", "recent"])
    assert evaluation["recent"]["mrr"] < 0.65
    assert evaluation["router"]["mrr"] > 0.85


def chances_and_outcomes(seed):
    posts = askwho.read(simulate(1500, seed))
    known = len(posts) * 3 // 4
    router, later = Router.fit(posts.head(known)), posts.tail(-known)
    answered = set(later.select("parent_id", "author").iter_rows())
    for place, post in enumerate(later.iter_rows(named=True)):
        if post["parent_id"] is None:
            router.update(later.slice(max(place - 40, 0), min(place, 40)))
            found = router.ask(post["title"], post["body"], post["tags"], post["author"], post["created_at"])
            yield from zip(
                found.chances, [(post["id"], person) in answered for person in found.ids], strict=True
            )


def test_chances_match_how_often_people_answer():
    chances, outcomes = np.array([pair for seed in range(3) for pair in chances_and_outcomes(seed)]).T
    for part in np.array_split(np.argsort(chances), 3):
        assert chances[part].mean() == pytest.approx(outcomes[part].mean(), rel=0.25)


def test_it_says_when_nobody_is_likely_to_answer(router, posts):
    (title, tags), at = EXAMPLE_QUESTIONS[0], posts["created_at"][-1]
    found = router.ask(title, tags=tags, at=at, k=60)
    assert found.note is None
    assert "Nobody is likely" in router.ask(title, tags=tags, at=at, only=found.ids[-5:]).note


def test_accepted_truth_prefers_whoever_gets_accepted():
    posts = []
    for number in range(300):
        posts.append(question(f"q{number}", f"asker{number}", 10 * number, "Flat beer"))
        posts.append(answer(f"a{number}", f"q{number}", "quick", 10 * number + 1, accepted=False))
        if number % 2:
            posts.append(answer(f"b{number}", f"q{number}", "right", 10 * number + 2, accepted=True))
    assert Router.fit(posts).ask("Flat beer")[0].id == "quick"
    assert Router.fit(posts, truth="accepted").ask("Flat beer")[0].id == "right"


def test_thin_topics():
    posts = []
    for number in range(4):
        for tag, person, day in (
            ("wine", "vintner", 300),
            ("mead", "gone", 0),
            ("beer", f"brewer{number}", 300),
        ):
            posts.append(question(f"{tag}{number}", "asker", 24 * day, "Help", tags=[tag]))
            posts.append(answer(f"re-{tag}{number}", f"{tag}{number}", person, 24 * day + 1))
    assert {cover.topic: cover.id for cover in Router.fit(posts).thin_topics()} == {
        "wine": "vintner",
        "mead": None,
    }
