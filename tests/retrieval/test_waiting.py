"""Questions that have waited, documents as features, and the starting ranker."""

import numpy as np
import pytest
from threads import FIVE_THREADS, START, answer, hour, question

import askwho
from askwho import InputError, Router
from askwho.assignment.backlog import open_questions
from askwho.retrieval.ltr.features.schema import ROW, WIDTH
from askwho.retrieval.ltr.situation import FRESH
from askwho.retrieval.ltr.starting_ranker import load_rerankers
from askwho.retrieval.query import Query

HOUR = 3600


def features_by_person(router, query):
    reranked = router.method().rerank(query)
    ids = router.index.history.ids_of(reranked.candidates.slots)
    return dict(zip(ids, np.frombuffer(reranked.features, ROW), strict=True))


@pytest.fixture(scope="module")
def two_speeds():
    """One person answers three questions in four at once. Another picks up the rest after two days."""
    posts = []
    for number in range(400):
        person, delay = ("quick", 0.5) if number % 4 else ("patient", 48)
        posts.append(question(f"q{number}", f"asker{number}", 7 * number, "Flat beer"))
        posts.append(answer(f"a{number}", f"q{number}", person, 7 * number + delay))
    return posts


def test_a_question_that_has_waited_goes_to_whoever_answers_late(two_speeds):
    posts = [
        *two_speeds,
        question("open", "new", 2800, "Flat beer"),
        question("last", "newer", 2830, "Flat beer"),
    ]
    router = Router.fit(posts)
    waiting = next(
        asked for asked in open_questions(router.index, time=router.index.clock) if asked.id == "open"
    )
    assert router.answerers(waiting.query(router.index), 1).ids == ["patient"]
    assert router.ask("Flat beer", at=hour(2831), k=1).ids == ["quick"]


def test_after_tests_the_questions_that_waited_and_knows_only_what_came_before_that_hour(two_speeds):
    class Clock(askwho.Method):
        def scores(self, query):
            posts = query.index.posts()
            lead = query.ranked_at - posts["created_at"].max()
            waited = query.ranked_at - query.created_at
            seen.append((waited.total_seconds(), lead.total_seconds(), query.id in posts["parent_id"]))
            return np.zeros(query.index.slots)

    seen = []
    evaluation = askwho.evaluate(two_speeds, ["router", Clock(), "recent"], after=24)
    assert all(int(id[1:]) % 4 == 0 for id in evaluation.tests.questions["id"]) and len(seen) == 20
    assert all(waited == 24 * HOUR and lead > 0 and not answers for waited, lead, answers in seen)
    assert evaluation["router"]["mrr"] > 0.95 > 0.55 > evaluation["recent"]["mrr"]
    assert "after 24 hours" in evaluation.table()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"after": 48}, "smaller --after"),
        ({"after": -1}, "hours"),
        ({"after": 1, "protocol": "frozen"}, "replay"),
    ],
)
def test_an_impossible_wait_is_refused(two_speeds, options, cause):
    with pytest.raises(InputError, match=cause):
        askwho.evaluate(two_speeds, "recent", **options)


def test_the_features_of_a_waiting_question():
    later = [
        answer("late", "q1", "vintner", 20),
        answer("remark", "q5", "vintner", 22, body="+1"),
        answer("own", "q5", "b", 30),
    ]
    router = Router.fit(FIVE_THREADS + later)
    (waiting,) = open_questions(router.index, time=router.index.clock)
    rows = features_by_person(router, waiting.query(router.index))
    vintner, brewer = rows["vintner"], rows["brewer"]
    age = vintner["since_late_answer"]
    assert 10 * HOUR <= age < 12 * HOUR and brewer["since_late_answer"] == 1e9
    assert vintner["late_answers"].tolist() == pytest.approx(
        [2 ** (-age / 24 / HOUR / days) for days in (4, 45)]
    )
    names = "waited", "thread_comments", "commented", "late_share", "answers_meanwhile"
    assert [vintner[name] for name in names] == pytest.approx([21 * HOUR, 1, 1, 1.5 / 5, 1])
    assert [brewer[name] for name in names] == pytest.approx([21 * HOUR, 1, 0, 0.5 / 4, 0])


def test_the_features_of_expert_search_and_documents():
    paper = {"id": "d", "author": "chemist", "created_at": hour(9), "title": "Gluten in cider and perry"}
    router = Router.fit(FIVE_THREADS, documents=[paper])
    query = Query.from_text(router.index, "gluten cider", time=START.timestamp() + 9 * HOUR)
    rows, found = features_by_person(router, query), query.expertise
    chemist, slot = rows["chemist"], router.index.slot(router.index.person("chemist"))
    *expected, best_match = found.sums_of(slot).tolist()
    assert chemist["expert_scores"].tolist() == expected and min(expected) > 0
    assert chemist["expert_shares"].tolist() == [1, 1, 1] and not rows["brewer"]["expert_shares"].any()
    assert (chemist["has_evidence"], rows["brewer"]["has_evidence"]) == (1, 0)
    assert (chemist["best_match"], chemist["specificity"]) == pytest.approx((best_match, found.specificity))
    assert chemist["evidence_prior"] == pytest.approx(0.1 + 0.1 + 0.105)
    assert (chemist["document_shares"][-1], chemist["document_weight"]) == pytest.approx((1 / 1.3, 1 / 6))


@pytest.mark.parametrize("dates", [{}, {"created_at": START}], ids=["undated", "dated"])
def test_documents_alone_route_by_subject(dates):
    subjects = ["volcano lava eruption", "glacier ice moraine", "desert dune erosion", "coral reef lagoon"]
    papers = [
        {"id": f"{number}.{copy}", "author": subject.split()[0], "title": subject, **dates}
        for number, subject in enumerate(subjects)
        for copy in range(3)
    ]
    router = Router.fit(documents=papers)
    for subject in subjects:
        best = router.ask(f"A question on {subject.partition(' ')[2]}")[0]
        assert best.id == subject.split()[0] and 0.01 < best.chance < 1


def test_the_starting_ranker_alone_beats_the_first_stage(posts, monkeypatch):
    monkeypatch.setattr("askwho.retrieval.ltr.reranker.MIN_QUESTIONS", 10**9)
    shipped = askwho.evaluate(posts, "router")["router"]["mrr"]
    monkeypatch.setattr(
        "askwho.retrieval.ltr.mlp.Mlp.predict", lambda _, rows: np.zeros(len(rows), np.float32)
    )
    monkeypatch.setattr("askwho.retrieval.ltr.lambdamart.QuickScorer.predict", lambda _, rows: 0)
    assert shipped > askwho.evaluate(posts, "router")["router"]["mrr"]


def test_the_starting_ranker_finds_its_features_in_other_columns():
    reranker, order = load_rerankers()[FRESH], np.random.default_rng(0).permutation(WIDTH + 3)[:WIDTH]
    features = np.random.default_rng(1).random((20, WIDTH), np.float32)
    moved = np.ones((20, WIDTH + 3), np.float32)
    moved[:, order] = features
    np.testing.assert_array_equal(
        reranker.trees.reading(order).predict(moved), reranker.trees.predict(features)
    )
    wider = reranker.mlp.reading(order, WIDTH + 3)
    np.testing.assert_allclose(wider.predict(moved), reranker.mlp.predict(features), atol=1e-3)
