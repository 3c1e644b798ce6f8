import pytest
from threads import FIVE_THREADS, hour, question

import askwho
from askwho.assignment.backlog import open_questions
from askwho.index.analysis.explanations import is_explanation
from askwho.index.build import build_index
from askwho.index.corpus.event_log import DOCUMENTED, live_events

STEPS = (
    " Kveik ferments warm. Pitch a little kveik, keep it at 35 degrees, and dry the slurry afterwards." * 3
)
TUTORIAL = question("t", "farmer", 10, "Brewing with kveik", body="I would like to share my method." + STEPS)


@pytest.mark.parametrize(
    ("title", "opening", "expected"),
    [
        ("Kveik", "I’d like to share my method, see https://example.org/?page=2", True),
        ("[Tutorial] Kveik", "", True),
        ("Kveik", "Хочу поделиться рецептом.", True),
        ("Kveik", "", False),
        ("How to brew with kveik", "", False),
        ("[Tutorial] Kveik", "Is step two right?", False),
        ("Kveik?", "I would like to share my method.", False),
        ("【教程】Kveik", "这样对吗？", False),
        ("Kveik", "I want to share a folder, but it does not work.", False),
    ],
)
def test_only_a_post_that_offers_something_and_asks_nothing_is_an_explanation(title, opening, expected):
    assert is_explanation(title, opening + STEPS) == expected


def documented(index):
    return index.history.people.take(live_events(index.events, DOCUMENTED)["author"])


def test_an_explanation_is_evidence_for_its_author_and_stays_a_question():
    index = build_index(askwho.read([*FIVE_THREADS, TUTORIAL]))
    assert documented(index) == ["farmer"]
    assert [question.id for question in open_questions(index)] == ["q5", "t"]
    assert askwho.Router.fit([*FIVE_THREADS, TUTORIAL]).experts("kveik").ids[0] == "farmer"


def test_the_evidence_follows_edits_and_deletion():
    router = askwho.Router.fit(FIVE_THREADS)
    steps = [
        ({}, ["farmer"]),
        ({"body": "Does it work?"}, []),
        ({}, ["farmer"]),
        ({"deleted_at": hour(20)}, []),
    ]
    for hours, (fields, authors) in enumerate(steps, 11):
        router.update([TUTORIAL | fields | {"updated_at": hour(hours)}])
        assert documented(router.index) == authors


def test_forgetting_the_author_removes_the_evidence(tmp_path):
    askwho.Router.fit([*FIVE_THREADS, TUTORIAL]).save(tmp_path / "index")
    askwho.forget(tmp_path / "index", "farmer")
    assert documented(askwho.Router.load(tmp_path / "index").index) == []
