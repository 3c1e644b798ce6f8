"""Untidy callers, other writers and failures beside the service."""

import json
import time

import pytest
from test_service_hooks import POST, TOPIC, from_discourse

import askwho
from askwho import Limits, Router
from askwho.assignment.backlog import OpenQuestion
from askwho.assignment.limits import Preferences
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.retrieval.query import Query
from askwho.service.config import Config
from askwho.store.directory import Directory
from askwho.store.erasure import erase_person

TITLE = "Why is my sourdough loaf dense?"


def backlog(size):
    return [OpenQuestion(f"w{n}", "", "", lambda index: Query.from_text(index, TITLE)) for n in range(size)]


@pytest.mark.parametrize("empty", ["", float("nan")])
def test_a_row_with_empty_cells_is_taken_whatever_its_content_type(serve, new_question, empty):
    cells = dict.fromkeys(["parent_id", "author", "body", "score", "accepted", "updated_at"], empty)
    with serve(limits=Limits(needs_evidence=False, min_chance=0)) as client:
        reply = client.post("/v1/posts", content=json.dumps(new_question(id="q", title=1984, **cells)))
        assert len(reply.json()["assigned"]) == 3
        assert {client.get("/v1/posts/q").json()[name] for name in cells} == {None}
        assert "not JSON" in client.post("/v1/posts", content="{").json()["detail"]


def test_a_muted_tag_holds_without_its_spaces_and_to_the_end_of_time(serve):
    asked = {"title": TITLE, "tags": ["baking"], "k": 1000, "at": "9999-12-31T23:59:59.999999"}
    with serve() as client:
        best, *others = client.post("/v1/ask", json=asked).json()["answerers"]
        client.put(f"/v1/limits/{best['id']}", json={"muted_tags": [" Baking"]})
        left = client.post("/v1/ask", json=asked).json()["answerers"]
    assert {person["id"] for person in left} == {person["id"] for person in others}


def test_a_received_post_that_an_update_deleted_is_given_back_as_deleted(serve, folder, new_question):
    question = new_question(id="q", parent_id=None, created_at="2024-07-01")
    with serve() as client:
        client.post("/v1/posts", json=question)
        other = Router.load(folder)
        other.update(question | {"deleted_at": "2024-07-02"})
        other.save(folder)
        assert client.get("/v1/posts/q").json()["deleted_at"] == "2024-07-02T00:00:00Z"


@pytest.mark.parametrize(("own", "expected"), [(None, 2), (4, 4)])
def test_a_backlog_gives_nobody_more_than_the_service_would(serve, folder, router, own, expected):
    best = router.ask(TITLE).ids[0]
    with serve(limits=Limits(3, 2)) as client:
        client.put(f"/v1/limits/{best}", json={"daily_cap": own})
    with router.assigning(folder, backlog(6), Limits(people={best: Preferences(9)})) as assigned:
        assert sum(best in people.ids for people in assigned.values()) == expected


def test_somebody_whom_only_the_facts_have_forgotten_is_not_asked(folder, router):
    best = router.ask(TITLE).ids[0]
    erase_person(Directory(folder).connect(), best)
    with router.assigning(folder, backlog(1)) as assigned:
        assert best not in assigned["w0"].ids + Router.load(folder).ask(TITLE).ids


def test_forgetting_holds_through_hooks_rebuilds_and_copies(serve, posts, folder, new_question, tmp_path):
    small = Router.fit(posts.head(60))
    small.save(folder)
    with serve(discourse_secret="secret") as client:
        for post in ({"id": "q", "author": "3", "title": "titlezq"}, {"parent_id": "q", "author": "helper"}):
            client.post("/v1/posts", json=new_question(created_at="2025-01-01", **post))
        askwho.forget(folder, 3)
        receipts = from_discourse(client, "post_created", post=POST | {"topic_title": "titlezq"})
        receipts += from_discourse(client, "topic_created", topic=TOPIC | {"title": "titlezq"})
        assert [receipt["outcome"] for receipt in receipts] == ["ignored"] * 2
        assert client.post("/v1/assignments", json={"question": "t8"}).status_code == 409
        assert b"titlezq" not in (folder / "facts.sqlite").read_bytes()
        small.save(tmp_path / "elsewhere")
        small.save(folder)
        assert client.get("/v1/people/helper").json()["answers"] == 1
    Router.load(folder).save(tmp_path / "copy")
    assert len(Directory(tmp_path / "copy").connect().forgotten()) == 1


def test_a_question_that_fails_does_not_hold_up_the_others(folder, new_question, monkeypatch):
    dispatcher = Dispatcher(LiveIndex(str(folder)), Config(str(folder)))
    for delay, id in enumerate(["bad", "good"], 1):
        with dispatcher.live.writing():
            dispatcher.receive(new_question(id=id, parent_id=None), time.time(), delay)
    query = dispatcher.query
    monkeypatch.setattr(dispatcher, "query", lambda id, now: 1 / 0 if id == "bad" else query(id, now))
    dispatcher.follow_up(time.time() + 5)
    assert len(dispatcher.assignees("good")) == 3 and len(dispatcher.follow_ups) == 2
