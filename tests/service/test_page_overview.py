import time
from datetime import UTC, datetime

import pytest
from browser import DESKTOP, MARKUP, Page
from served import serving
from threads import FIVE_THREADS

from askwho import Router
from askwho._util.time import DAY, HOUR
from askwho.store.arms import Arms
from askwho.store.assignments import Assignments
from askwho.store.connection import Connection, record_sync, save_connection
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts
from askwho.store.queues import Notifications


@pytest.fixture
def facts(community_folder):
    return open_facts(Directory(community_folder))


def questions_of(facts, count):
    query = (
        "SELECT id, created_at / 1000.0 FROM posts WHERE parent_id IS NULL ORDER BY created_at DESC LIMIT ?"
    )
    return facts.database.run(query, count)


def test_one_new_question_leaves_the_backlog_and_the_judgement_of_topics(page):
    before = page.service.json("GET", "/v1/overview")
    assert before["topics"]["judged"] > 0
    post = {"id": "new", "title": "Zzz?", "author": "newcomer", "created_at": datetime.now(UTC).isoformat()}
    page.service.json("POST", "/v1/posts", post)
    page.open("#overview")
    page.shown("#thin-topics", before["topics"]["summary"])
    page.shown("#sync", "Not connected")
    page.shown(".stats .card", "1 from the last 7 days")
    page.shown(".stats a", f"{before['questions']['open'] + 1:,}").click()
    page.shown("#backlog-view")


def test_full_people_are_marked_in_words_and_listed_first(page, facts):
    listed = page.service.json("POST", "/v1/ask", {"title": "", "method": "active", "k": 3})["answerers"]
    free, full, over = listed
    for person, invitations, cap in ((free, 3, 9), (full, 1, 1), (over, 2, 1)):
        page.service.json("PUT", f"/v1/limits/{person['id']}", {"daily_cap": cap})
        for question, _ in questions_of(facts, 1 + invitations)[1:]:
            Assignments(facts).record(question, [person["id"]], time.time())
    page.open("#overview")
    page.shown(".stats", "2 people are full")
    rows = [" ".join(row.text.split()) for row in page.all("#load tbody tr")]
    assert rows[:3] == [
        f"{over['name']} 2 of 1 Over the cap 2",
        f"{full['name']} 1 of 1 Full 1",
        f"{free['name']} 3 of 9 3",
    ]


def test_a_failed_delivery_shows_its_cause_as_text(page, facts):
    ((question, _),), queue = questions_of(facts, 1), Notifications(facts.database)
    with facts.database.transaction():
        queue.add(question, None, time.time())
        (queued,) = queue.due(time.time() + 1)
        queue.retry(queued.id, time.time(), MARKUP)
        queue.abandon(queued.id, time.time())
    page.open("#overview")
    row = page.shown("#deliveries tbody tr", MARKUP).text
    assert "The fallback contact" in row and "Given up" in row and facts.post(question).title in row


def test_impact_has_its_verdict_and_charts_that_are_legible_on_a_phone(page, facts):
    page.open("#overview", DESKTOP)
    page.shown("#impact", "There is no holdout")
    with facts.database.transaction():
        for question, asked_at in questions_of(facts, 200):
            if not Arms(facts).holds_out(question, 0.5, asked_at):
                Assignments(facts).record(question, ["somebody"], asked_at)
    page.open("#overview")
    page.shown("#impact", page.service.json("GET", "/v1/impact")["summary"])
    charts = page.driver.find_elements("css selector", "#impact svg")
    assert [len(chart.find_elements("css selector", "polyline")) for chart in charts] == [2, 0]
    labels = page.driver.find_elements("css selector", "#impact text")
    assert min(label.rect["height"] for label in labels) >= 12


def test_a_small_community_and_the_age_of_its_last_sync(browser, tmp_path):
    Router.fit(FIVE_THREADS[:4]).save(tmp_path / "index")
    with serving(tmp_path / "index", "--no-retraining") as service:
        page = Page(browser, service)
        page.open("#overview")
        page.shown("#thin-topics", "There is too little to judge")
        page.shown("#waiting", "No question is waiting.")

        # The folder is marked as connected only now, so that the service does not pull anything.
        facts = open_facts(Directory(tmp_path / "index"))
        save_connection(facts, Connection(str(service.base_url), "discourse", {}, is_complete=True))
        record_sync(facts, time.time() - 3 * DAY - HOUR, None)
        page.open("#overview")
        assert "Out of date" in page.shown("#sync", "3 days ago").text
        record_sync(facts, time.time(), "the site answered 500")
        page.open("#overview")
        page.shown(".notice", "the site answered 500")
        assert "failed" in page.shown("#sync", "3 days ago").text
