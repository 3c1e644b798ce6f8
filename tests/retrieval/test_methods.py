"""The contract that every method keeps, a user's own included."""

import numpy as np
import pytest
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho import InputError, Router
from askwho.assignment.limits import Preferences
from askwho.cli.options import METHODS
from askwho.retrieval import base
from askwho.retrieval.methods.baselines import Bm25
from askwho.retrieval.methods.qrec import QRec, order_targets
from askwho.retrieval.methods.registry import NAMES
from askwho.sources.simulated import EXAMPLE_QUESTIONS

TITLE = EXAMPLE_QUESTIONS[0][0]


class Newest(askwho.Method):
    name = "newest"

    def scores(self, query):
        return np.arange(query.index.slots)


@pytest.fixture(params=[*NAMES, Newest()], ids=lambda method: getattr(method, "name", method))
def method(request):
    return request.param


@pytest.fixture(scope="module")
def tiny():
    return Router.fit(FIVE_THREADS)


@pytest.mark.parametrize(
    "asked",
    [
        {"title": TITLE},
        {"title": "zxqv wvvx", "tags": ["no-such-tag"], "asker": "nobody"},
        {"title": "the of and"},
        {"title": "?!... <>"},
        {"title": ""},
        {"title": "nul\0 and \ud800", "body": "long " * 200_000},
        {"title": TITLE, "at": "1999-01-01"},
        {"title": TITLE, "at": "2090-01-01"},
    ],
    ids=["plain", "unknown", "stop words", "punctuation", "empty", "long", "long before", "long after"],
)
def test_any_question_gets_a_full_repeatable_list(router, method, asked):
    found = router.ask(**asked, k=7, method=method)
    scores = [person.score for person in found]
    assert len(set(found.ids)) == 7
    assert np.isfinite(scores).all() and scores == sorted(scores, reverse=True)
    assert all(person.reasons and person.name for person in found)
    assert found == router.ask(**asked, k=7, method=method)


def test_the_asker_and_the_denied_are_never_listed(router, method):
    everybody = router.ask(TITLE, k=10**12, method=method).ids
    first, second, last = everybody[0], everybody[1], everybody[-1]
    assert len(everybody) == router.index.slots
    found = router.ask(TITLE, asker=first, exclude=[second], k=10**6, method=method)
    assert set(found.ids) == set(everybody[2:])
    assert router.ask(TITLE, only=f"{last},{first},{second}", exclude=second, method=method).ids == [
        first,
        last,
    ]
    assert not router.ask(TITLE, only=[], method=method)


def test_asking_many_equals_asking_each(router, method):
    asker = router.ask(TITLE, method=method).ids[0]
    rows = [{"title": title, "tags": tags, "author": asker} for title, tags in EXAMPLE_QUESTIONS]
    each = [router.ask(row["title"], tags=row["tags"], asker=asker, method=method) for row in rows]
    assert router.ask_many(rows, method=method) == each


@pytest.mark.parametrize("k", [3, 10**6])
def test_a_batch_of_many_parts_equals_asking_each(router, posts, monkeypatch, k):
    monkeypatch.setattr(base, "_SCORES_AT_ONCE", 7 * router.index.slots)
    away, muted = router.ask(TITLE, method="bm25").ids[:2]
    limits = {away: Preferences(opt_out=True), muted: Preferences(muted_tags=EXAMPLE_QUESTIONS[0][1])}
    monkeypatch.setattr(router, "preferences", limits)
    rows = posts.drop_nulls("title").head(300).select("title", "tags", "author").to_dicts()
    rows += [{"title": "", "tags": None, "author": "a newcomer"}]
    each = [router.ask(row["title"], None, row["tags"], row["author"], k=k, method="bm25") for row in rows]
    found = router.ask_many(rows, k, "bm25")
    assert [(people.ids, people.scores.tolist()) for people in found] == [
        (people.ids, people.scores.tolist()) for people in each
    ]


def test_a_batch_uses_the_scores_of_a_subclass(router):
    class Worst(Bm25):
        def scores(self, query):
            return -super().scores(query)

    (found,) = router.ask_many([{"title": TITLE}], method=Worst())
    assert found.ids == router.ask(TITLE, method=Worst()).ids != router.ask(TITLE, method="bm25").ids


def test_five_threads_are_enough(tiny, method):
    assert set(tiny.ask("Flat beer", asker="a", method=method).ids) == {"brewer", "vintner"}


@pytest.mark.parametrize("method", [None, "qrec", "tfidf", "bm25", "plsa"])
def test_the_subject_decides(tiny, method):
    assert tiny.ask("My lager is flat", tags=["carbonation"], at=hour(99), method=method)[0].id == "brewer"
    assert tiny.ask("A wine that suits fish", at=hour(99), method=method)[0].id == "vintner"


def test_recent_halves_in_thirty_days_and_white_lets_people_rest():
    posts = [question("q", "a", 0, "yeast"), answer("1", "q", "old", 0), answer("2", "q", "new", 720)]
    router = Router.fit([*posts, question("p", "a", 1, "hops"), answer("3", "p", "other", 2)])
    scores = {person.id: person.score for person in router.ask("", at=hour(720), method="recent")}
    assert (scores["new"], scores["old"]) == pytest.approx((1, 0.5))
    rested = router.ask("yeast", at=hour(720 + 40 / 60), method="white")
    assert rested.ids[:2] == ["old", "new"]
    assert rested[1].score / rested[0].score == pytest.approx(1 - 1 / np.e)


def test_tied_answerers_share_the_mean_target():
    assert order_targets(np.array([1.0, 2.0, 2.0])) == pytest.approx([1, 5 / 12, 5 / 12])


@pytest.mark.parametrize("settings", [{"walk": "partition"}, {"shortlist": 15}])
def test_qrecs_options_keep_its_best_people(router, settings):
    other = QRec(**settings)
    other.fit(router.index)
    asker = router.ask(TITLE, method="active")[3].id
    assert (
        router.ask(TITLE, asker=asker, k=3, method=other).ids
        == router.ask(TITLE, asker=asker, k=3, method="qrec").ids
    )


def test_reputation_comes_from_dated_votes(shared_data):
    dump = askwho.read(shared_data / "formats/stackexchange/economics-2012")
    by_votes = askwho.evaluate(dump, ["qrec", "random"], activity="reputation")
    assert by_votes["qrec"]["mrr"] > 2 * by_votes["random"]["mrr"]
    assert by_votes["qrec"] != askwho.evaluate(dump, ["qrec"])["qrec"]
    with pytest.raises(InputError, match="dated votes"):
        Router.fit(FIVE_THREADS, activity="reputation")


def test_bad_requests_name_their_cause(tiny):
    with pytest.raises(InputError, match="nobody to ask"):
        Router.fit([question("q", "a", 0, "Anyone?"), answer("r", "q", "a", 1)])
    with pytest.raises(InputError, match="choose from"):
        tiny.ask("x", method="magic")
    with pytest.raises(InputError, match="k is 0"):
        tiny.ask("x", k=0)


def test_experts_and_person(tiny):
    assert tiny.experts("wine").ids == ["vintner", "a"]
    brewer = tiny.person("brewer")
    assert (brewer.answers, brewer.tags, brewer.last_active) == (2, ["carbonation"], hour(3))
    with pytest.raises(InputError, match="no answered question"):
        tiny.experts("cider")
    with pytest.raises(InputError, match="nobody has"):
        tiny.person("stranger")


def test_the_help_names_every_built_in_method():
    assert set(NAMES) <= set(METHODS.replace(",", " ").split())
