"""What a user reads about a person: reasons, passages, dates and notes."""

import json
import pickle
import time
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl
import pytest
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho import Router
from askwho.cli import main
from askwho.retrieval.evidence import NO_TOPIC
from askwho.retrieval.methods.registry import NAMES
from askwho.retrieval.query import current_time
from askwho.retrieval.snippets import MAX_SNIPPET, sentences_of, snippet

BODY = (
    "<p>Welcome!</p><p>"
    + "Nice to see you here. " * 15
    + "</p><p>A <b>widget</b> frees nitrogen &amp; foam.</p>"
)
POSTS = [
    question("q1", "a", 0, "What does a widget do?") | {"url": "https://example.org/q1"},
    answer("r1", "q1", "brewer", 1) | {"body": BODY},
    question("q2", "b", 2, "Which wine suits fish?"),
    answer("r2", "q2", "vintner", 3) | {"body": None},
    question("q3", "brewer", 50, "Where to buy hops?"),
]


def day(hours):
    return f"{hour(hours):%Y-%m-%d}"


@pytest.fixture(scope="module")
def small():
    return Router.fit(POSTS)


@pytest.mark.parametrize("method", NAMES)
def test_every_method_cites_what_matches_and_says_where_nothing_does(small, method):
    found = {person.id: person for person in small.ask("Nitrogen widget", asker="a", method=method)}
    assert found["brewer"].reasons == [
        f'answered "What does a widget do?" ({day(1)})',
        f"1 answer in all, last active {day(50)}",
        "has exchanged 1 answer with the asker",
    ]
    assert [reason.kind for reason in found["brewer"].evidence] == ["topic", "activity", "asker"]
    assert found["vintner"].reasons[0] == NO_TOPIC.text
    assert not any(reason.posts for reason in found["vintner"].evidence)


def test_a_cited_post_has_its_best_sentence_or_else_the_title(small):
    assert asdict(small.experts("nitrogen widget")[0].evidence[0].posts[0]) == {
        "id": "r1",
        "title": "What does a widget do?",
        "url": "https://example.org/q1",
        "date": day(1),
        "passage": "A widget frees nitrogen & foam.",
    }
    assert small.experts("wine")[0].evidence[0].posts[0].passage == "Which wine suits fish?"


def test_the_store_is_read_only_for_evidence(small, monkeypatch):
    reads = []
    monkeypatch.setattr(small.cached.facts, "current", lambda table, ids: reads.extend(ids) or {})
    (best,) = small.ask("widget", k=1, method="bm25")
    assert best.reasons and not reads
    assert pickle.loads(pickle.dumps(best)).evidence == best.evidence and reads == ["r1"]


def test_a_method_may_give_its_reasons_as_texts(small):
    class Plain(askwho.Method):
        def scores(self, query):
            return query.content

        def reasons(self, query, slots):
            return [["is kind"] for _ in slots]

    best = small.ask("widget", method=Plain()).as_json()["answerers"][0]
    assert (best["reasons"], best["evidence"]) == (
        ["is kind"],
        [{"kind": "other", "text": "is kind", "posts": []}],
    )


@pytest.mark.parametrize(
    ("answers", "hours_apart", "asked", "is_habit"),
    [(20, 24, 0, True), (19, 24, 0, False), (20, 24, 8, False), (20, 0.1, 0, False), (24, 25, 0, False)],
)
def test_a_habit_takes_many_answers_on_many_days_at_these_hours(answers, hours_apart, asked, is_habit):
    posts = [question(f"q{n}", "a", n * hours_apart, "yeast") for n in range(answers)]
    posts += [answer(f"r{n}", f"q{n}", "b", n * hours_apart + 1) for n in range(answers)]
    (person,) = Router.fit(posts).ask("yeast", at=hour(720 + asked), method="active")
    assert any(reason.kind == "timing" for reason in person.evidence) == is_habit


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>Use <a href='x'>this</a>.</p><script>no()</script><!-- no -->Ok", ["Use this.", "Ok"]),
        (
            "## Steps\n> quoted\n- run **`make`**, e.g. [so](https://x.y) ![i](y)",
            ["Steps", "run make, e.g. so"],
        ),
        ("A vector<int> with\na<b\x1b and &lt;b&gt;", ["A vector<int> with a<b and <b>"]),
    ],
)
def test_sentences_lose_their_markup(body, expected):
    assert sentences_of(body) == expected


def test_a_snippet_of_an_endless_sentence_is_bounded_and_has_the_term(small):
    analyser = small.index.history.analyser
    weights = dict.fromkeys(analyser.analyse("widget").keys.tolist(), 1.0)
    found = snippet("and so on " * 200 + "widgets " + "and so on " * 200, analyser, weights)
    assert "widgets" in found and len(found) <= MAX_SNIPPET


@pytest.mark.parametrize(("age", "step"), [(7200, 600), (3 * 86400, 3600)])
def test_the_default_time_is_now_rounded_down_but_not_before_the_last_post(small, monkeypatch, age, step):
    monkeypatch.setattr(small.index, "clock", time.time() - age)
    assert current_time(small.index) % step == 0 and 0 <= time.time() - current_time(small.index) < step + 1
    monkeypatch.setattr(small.index, "clock", time.time() + 5)
    assert current_time(small.index) == small.index.clock


def test_an_old_index_says_so(small):
    assert f"The index ends on {day(50)}" in small.ask("widget").note
    assert small.ask_many([{"title": "widget"}])[0].note == small.ask("widget").note
    assert small.ask("widget", at=hour(60), method="bm25").note is None
    fresh = [post | {"created_at": datetime.now(UTC)} for post in FIVE_THREADS]
    assert Router.fit(fresh).ask("stout", method="bm25").note is None


def test_commands_show_passages_and_write_evidence(small, tmp_path, capsys, caplog):
    folder, questions = str(tmp_path / "index"), tmp_path / "new.jsonl"
    Router.fit(POSTS).save(folder)
    caplog.set_level("INFO", "askwho")
    main(["experts", folder, "nitrogen widget"])
    printed = capsys.readouterr()
    assert "> A widget frees nitrogen & foam.\n          https://example.org/q1" in printed.out
    assert "The index ends on" in caplog.text and "The index ends on" not in printed.out
    questions.write_text(json.dumps({"id": "new", "title": "Nitrogen widget"}))
    for name in ("out.jsonl", "out.csv"):
        main(["run", folder, str(questions), "--method", "bm25", "--out", str(tmp_path / name)])
    expected = small.ask("Nitrogen widget", method="bm25").as_json()["answerers"][0]["evidence"]
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["evidence"] == expected
    assert json.loads(pl.read_csv(tmp_path / "out.csv")["evidence"][0]) == expected


def test_a_profile_has_whole_words_and_categories_by_name():
    posts = [
        question("q1", "a", 0, "Textures") | {"tags": ["category-12"]},
        question("q2", "a", 1, "A textur") | {"tags": ["category-12", "category:support"]},
    ]
    person = Router.fit([*posts, answer("r1", "q1", "b", 2), answer("r2", "q2", "b", 3)]).person("b")
    assert (person.tags, person.words[0]) == (["support"], "textures")


def test_a_thread_that_mentions_the_subject_in_passing_gives_way_to_one_that_is_about_it():
    posts = [
        question("q1", "a", 0, "Farewell", body="I leave my widget behind."),
        answer("r1", "q1", "b", 1, body="We will miss you at the brewery.", score=50, accepted=True),
        question("q2", "a", 2, "A broken widget"),
        answer("r2", "q2", "b", 3, body="Chill the can so that the widget fills."),
    ]
    assert [post.id for post in Router.fit(posts).experts("widget")[0].evidence[0].posts] == ["r2"]


def test_documents_are_worded_as_such_and_dated_only_if_they_have_a_date():
    rows = [
        {"id": "d1", "author": "ann", "title": "Yeast", "body": "Hello. " * 50 + "Krausen is foam."},
        {"id": "d2", "author": "bob", "title": "Krausen", "created_at": hour(24)},
    ]
    found = {
        person.id: person
        for person in Router.fit(askwho.read(POSTS, documents=rows)).ask("krausen", method="active")
    }
    assert found["ann"].reasons == ['wrote "Yeast"', "1 document in all"]
    assert found["bob"].reasons == [
        f'wrote "Krausen" ({day(24)})',
        f"1 document in all, last active {day(24)}",
    ]
    (post,) = found["ann"].evidence[0].posts
    assert (post.id, post.date, post.passage) == ("d1", None, "Krausen is foam.")


def test_a_thread_that_explains_a_subject_is_quoted_from_its_post(monkeypatch):
    monkeypatch.setattr("askwho.index.corpus.batch.is_explanation", lambda title, body: title == "A guide")
    router = Router.fit([*POSTS, question("guide", "ann", 9, "A guide", body="Krausen is foam.")])
    (post,) = router.experts("krausen")[0].evidence[0].posts
    assert (post.id, post.passage) == ("guide", "Krausen is foam.")
