"""A user's own method: what it can reach, and what becomes of its scores."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho import InputError, Router
from askwho.retrieval.ltr.features.schema import COLUMN_NAMES

CUT = 24 * 10


def community():
    """Forty threads, twelve hours apart. Each is answered after three hours, every fourth by a newcomer."""
    posts, documents = [], []
    for number in range(40):
        author = f"new{number}" if number % 4 == 0 else f"regular{number % 3}"
        posts.append(question(f"q{number}", "asker", 12 * number, f"yeast {number}", body=f"text {number}"))
        posts.append(answer(f"a{number}", f"q{number}", author, 12 * number + 3, body="Proof it.", score=9))
        documents.append(
            {"id": f"d{number}", "author": "writer", "created_at": hour(12 * number + 2), "title": "A paper"}
        )
    return posts, pl.DataFrame(documents)


class Recorder(askwho.Method):
    name = "recorder"

    def __init__(self):
        self.seen = []

    def scores(self, query):
        index = query.index
        people = index.history.ids_of(np.arange(index.slots))
        self.seen.append((query, query.ranked_at, index.posts(), index.documents(), people))
        with pytest.raises(IndexError):
            index.history.ids_of([index.slots])
        return query.signal("recent")


class Fixed(askwho.Method):
    name = "fixed"

    def __init__(self, score):
        self.score = score

    def scores(self, query):
        return self.score(np.arange(query.index.slots))


@pytest.mark.parametrize("options", [{}, {"after": 2.5}, {"protocol": "frozen"}], ids=str)
def test_a_method_is_given_all_of_the_past_and_nothing_else(options):
    (posts, documents), recorder = community(), Recorder()
    table = askwho.read(posts, documents=documents)
    result = askwho.evaluate(table, [recorder, "recent"], cut=hour(CUT), **options)
    assert len(recorder.seen) == 20
    for number, (query, ranked_at, known, papers, people) in enumerate(recorder.seen, 20):
        assert (query.id, query.title, query.body) == (f"q{number}", f"yeast {number}", f"text {number}")
        assert ranked_at - query.created_at == timedelta(hours=options.get("after", 0))
        is_past = pl.col("created_at") < (result.tests.cut if "protocol" in options else ranked_at)
        assert known["id"].to_list() == table.filter(is_past)["id"].to_list()
        assert papers["id"].to_list() == table.side.documents.filter(is_past)["id"].to_list()
        assert not {"score", "accepted", "views"} & set(known.columns)
        written = pl.concat(frame.select("author", "slot").drop_nulls() for frame in (known, papers))
        assert dict(written.iter_rows()) == {person: slot for slot, person in enumerate(people)}
    assert result["recorder"]["mrr"] == result["recent"]["mrr"]


def test_a_method_cannot_reach_the_index_through_a_public_name():
    recorder = Recorder()
    Router.fit(FIVE_THREADS).ask("yeast", method=recorder)
    index = recorder.seen[0][0].index
    for view in (index, index.history):
        public = {name for name in dir(view) if not name.startswith("_")}
        assert public == {"documents", "history", "ids_of", "posts", "slots"}


def test_a_router_gives_a_method_the_question_and_the_updated_posts():
    posts, documents = community()
    recorder, router = Recorder(), Router.fit(posts, documents=documents)
    router.ask("A title", "A body", tags="Yeast", asker="regular1", method=recorder)
    router.update([posts[7] | {"deleted_at": hour(600)}, question("late", "asker", 600, "Late")])
    router.ask_many([{"id": 7, "title": "Another"}], method=recorder)
    (first, _, before, papers, _), (second, _, after, *_) = recorder.seen
    assert (first.id, first.title, first.body) == (None, "A title", "A body")
    assert (first.tags, first.author) == (["yeast"], "regular1")
    assert (second.id, second.title) == ("7", "Another")
    assert set(before["id"]) ^ set(after["id"]) == {"a3", "late"}
    assert papers.select("id", "author", "title").equals(documents.drop("created_at"))


@pytest.mark.parametrize("score", [lambda slots: 1e-200 * (slots + 1), lambda slots: 1 + 1e-12 * slots])
def test_scores_that_differ_only_in_64_bits_keep_their_order(score):
    router = Router.fit(community()[0])
    people = router.ask("yeast", k=99, method=Fixed(score))
    slots = np.arange(router.index.slots)[::-1]
    assert list(people.ids) == router.index.history.ids_of(slots)
    assert list(people.scores) == list(score(slots))


def test_nan_is_refused_and_minus_infinity_leaves_somebody_out():
    router = Router.fit(community()[0])
    with pytest.raises(InputError, match=r"fixed: scores\(\) gave NaN for 1 of 13 people"):
        router.ask("yeast", method=Fixed(lambda slots: np.where(slots == 2, np.nan, 1.0)))
    assert len(router.ask("yeast", method=Fixed(lambda slots: np.where(slots < 2, 1.0, -np.inf)))) == 2


def test_changing_a_signal_in_place_spoils_no_other_method():
    class Spoiler(askwho.Method):
        name = "spoiler"

        def scores(self, query):
            scores = query.content
            scores += np.arange(len(scores))
            return scores

    posts = community()[0]
    alone, beside = (askwho.evaluate(posts, [*first, "tfidf"]) for first in ([], [Spoiler()]))
    assert np.array_equal(alone.runs["tfidf"].lists, beside.runs["tfidf"].lists)


def test_runs_can_keep_the_methods_own_scores(tmp_path):
    method = Fixed(lambda slots: 1e-200 * (slots + 1))
    askwho.evaluate(community()[0], [method], cut=hour(CUT), scores=True).write(tmp_path)
    lines = [line.split() for line in (tmp_path / "fixed.run").read_text().splitlines()]
    assert [float(line[4]) for line in lines if line[0] == "q20"] == [1e-200 * n for n in range(8, 0, -1)]


def test_pools_always_come_with_the_rule_that_reads_no_question():
    posts = []
    for number in range(60):
        author = "rare" if number == 0 or number >= 55 else f"busy{number % 5}"
        posts += [question(f"q{number}", "asker", 24 * number, "yeast")]
        posts += [answer(f"a{number}", f"q{number}", author, 24 * number + 1)]
    result = askwho.evaluate(posts, "active", cut=hour(24 * 55), candidates=4)
    assert result["not-most-active"]["mrr"] == 1
    assert result["active"]["mrr"] < 0.5


@pytest.mark.parametrize(("row", "cause"), [({"text": "yeast"}, "has 'text'"), ("yeast", "is a str")])
def test_ask_many_refuses_a_row_whose_text_it_would_miss(row, cause):
    with pytest.raises(InputError, match=f"question 2 .*{cause}"):
        Router.fit(FIVE_THREADS).ask_many([{"title": "yeast", "views": 3}, row])


def test_ask_many_takes_tags_as_one_string():
    recorder = Recorder()
    Router.fit(FIVE_THREADS).ask_many([{"tags": "baking"}], method=recorder)
    assert recorder.seen[0][0].tags == ["baking"]


def test_questions_are_grouped_by_wait_topic_and_answerer():
    posts = []
    for number in range(20):
        posts += [question(f"q{number}", "asker", number, "yeast", tags=["common"])]
        posts += [answer(f"a{number}", f"q{number}", f"p{number % 10}", number + 1)]
    for id, tags, author, wait in [
        ("x", ["common"], "p1", 25),
        ("y", ["common", "z"], "new", 1),
        ("z", [], "p2", 24),
    ]:
        posts += [question(id, "asker", 48, "yeast", tags=tags), answer(f"a{id}", id, author, 48 + wait)]
    groups = askwho.evaluate(posts, "active", cut=hour(48)).tests.groups
    assert groups.rows() == [(True, False, False), (False, True, True), (False, None, False)]


def test_a_method_gets_the_routers_candidates_and_features():
    class Candidates(askwho.Method):
        name = "candidates"

        def scores(self, query):
            frames.append(query.features())
            scores = np.full(query.index.slots, -np.inf)
            scores[frames[0]["slot"]] = 1
            return scores

    frames, router = [], Router.fit(community()[0])
    assert set(router.ask("yeast", k=99, method=Candidates()).ids) == set(router.ask("yeast", k=99).ids)
    assert frames[0].columns == ["slot", *COLUMN_NAMES]
