"""Discourse's webhook, on a folder that was indexed from an export in which category 5 is public."""

import json
from itertools import count

import pytest
from test_service_hooks import signed

import askwho
from tests.support.discourse import STAFF, Discourse, ago

URL = "https://127.0.0.1/community"
ASKED = ago(1)
TOPIC = {"id": 50, "title": "Keg leaks", "created_at": ASKED, "last_posted_at": ASKED, "user_id": 40,
         "archetype": "regular", "category_id": 5, "tags": ["kegs"], "visible": True}  # fmt: skip
POST = {"id": 500, "topic_id": 50, "post_number": 1, "user_id": 40, "created_at": ASKED, "updated_at": ASKED,
        "cooked": "keg ring textzq", "topic_title": "Keg leaks", "category_id": 5}  # fmt: skip
REPLY = POST | {"id": 501, "post_number": 2, "user_id": 2, "cooked": "replyzq"}
DELIVERIES = count()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("discourse")
    with Discourse() as forum:
        for number in range(24):
            title = ("Keg ring leaks", "Yeast starter smells", "Mash temperature drops")[number % 3]
            tags, hours_ago = [] if number % 3 else ["kegs"], 400 - 10 * number
            topic = forum.ask(20 + number, title, hours_ago=hours_ago, tags=tags, closed=not number)
            forum.reply(topic, 1 + number % 3, f"{title}? Then wait.", hours_ago - 1)
        forum.ask(1, "Salaries", hours_ago=99, category_id=STAFF)
    askwho.Router.fit(askwho.read(forum.export(root / "topics"))).save(root / "index")
    return root / "index"


class Hook:
    def __init__(self, client):
        self.client = client

    def __call__(self, event, **payload):
        body = json.dumps(payload).encode()
        headers = {
            "X-Discourse-Event": event,
            "X-Discourse-Event-Id": str(next(DELIVERIES)),
            "X-Discourse-Instance": URL,
            "X-Discourse-Event-Signature": signed(body),
        }
        response = self.client.post("/v1/hooks/discourse", content=body, headers=headers)
        assert response.status_code == 200, response.text

    def ask(self, **fields):
        self("topic_created", topic=TOPIC | fields)
        self("post_created", post=POST | fields)

    def post(self, id):
        response = self.client.get(f"/v1/posts/{id}")
        return response.json() if response.is_success else None

    def is_routed(self, id="t50"):
        response = self.client.post("/v1/assignments", json={"question": id})
        return response.is_success and bool(response.json()["assigned"])


@pytest.fixture
def hook(serve):
    with serve(discourse_secret="secret") as client:
        yield Hook(client)


def test_a_topic_in_a_category_of_the_export_is_routed_and_linked_in_its_subfolder(hook):
    hook.ask()
    assert hook.post("t50")["url"] == f"{URL}/t/50/1"
    assert hook.is_routed()


@pytest.mark.parametrize(
    ("event", "payload"),
    [
        ("topic_edited", {"topic": TOPIC | {"archetype": "private_message", "category_id": None}}),
        ("post_edited", {"post": POST | {"topic_archetype": "private_message", "category_id": None}}),
        ("category_updated", {"category": {"id": 5, "read_restricted": True}}),
    ],
)
def test_what_becomes_private_is_erased_and_late_retries_do_not_restore_it(hook, folder, event, payload):
    hook.ask()
    hook("post_created", post=REPLY)
    hook(event, **payload)
    hook.ask()
    hook("post_created", post=REPLY)
    assert (hook.post("t50"), hook.post("p501"), hook.is_routed()) == (None, None, False)
    stored = (folder / "facts.sqlite").read_bytes()
    assert b"textzq" not in stored and b"replyzq" not in stored


def test_a_topic_returns_when_it_is_public_again(hook):
    hook.ask()
    hook("topic_edited", topic=TOPIC | {"archetype": "private_message", "category_id": None})
    hook("post_edited", post=POST | {"updated_at": ago(-0.001)})
    hook("topic_edited", topic=TOPIC)
    assert hook.post("t50")["body"] == POST["cooked"] and hook.is_routed()


def test_an_unknown_category_is_held_without_replies_until_it_is_known_to_be_public(hook):
    for _ in range(2):  # A held question does not make its category known.
        hook.ask(category_id=STAFF)
        hook("post_created", post=REPLY | {"category_id": STAFF})
        assert hook.post("t50") and not hook.is_routed() and hook.post("p501") is None
    hook("category_updated", category={"id": STAFF, "read_restricted": False})
    hook("topic_edited", topic=TOPIC | {"category_id": STAFF})
    assert hook.is_routed()


def test_a_topic_that_moves_to_an_unknown_category_is_no_longer_evidence(hook):
    hook.ask()
    hook("post_created", post=REPLY)
    hook("topic_edited", topic=TOPIC | {"category_id": STAFF})
    assert hook.post("p501") is None and not hook.is_routed()


@pytest.mark.parametrize(
    "fields",
    [{"visible": False}, {"archived": True}, {"archetype": "banner"}, {"assigned_to_user": {"id": 2}}],
)
def test_a_hold_lasts_through_an_edit_until_the_topic_says_otherwise(hook, fields):
    hook.ask()
    hook("topic_edited", topic=TOPIC | fields)
    hook("post_edited", post=POST | {"updated_at": ago()})
    assert not hook.is_routed()
    hook("topic_edited", topic=TOPIC)
    assert hook.is_routed()


def test_events_keep_an_exported_topics_closing_tags_and_category_name(hook):
    before = hook.post("t1")
    hook("post_edited", post=POST | {"topic_id": 1, "id": 1, "updated_at": ago()})
    after = hook.post("t1")
    assert after["body"] == POST["cooked"] and after["closed_at"] == before["closed_at"] is not None
    assert after["tags"] == ["kegs", "category-5", "category:support"]
    hook("topic_edited", topic=TOPIC | {"id": 1, "tags": ["taps"]})
    assert hook.post("t1")["tags"] == ["taps", "category-5", "category:support"]


@pytest.mark.parametrize("fields", [{"post_type": 4}, {"topic_id": 51, "post_number": 1}])
def test_a_reply_that_is_made_a_whisper_or_split_off_stops_counting(hook, fields):
    hook.ask()
    hook("post_created", post=REPLY)
    assert not hook.is_routed()
    hook("post_edited", post=REPLY | fields | {"updated_at": ago()})
    assert hook.post("p501") is None and hook.is_routed()
    assert bool(hook.post("t51")) == ("topic_id" in fields)


@pytest.mark.parametrize("first_attempt_arrives", [False, True])
def test_a_retried_deletion_does_not_undo_a_recovery(hook, first_attempt_arrives):
    deleted = REPLY | {"updated_at": ago(0.5), "deleted_at": ago(0.5)}
    hook.ask()
    hook("post_created", post=REPLY)
    if first_attempt_arrives:
        hook("post_destroyed", post=deleted)
        assert hook.post("p501")["deleted_at"]
    hook("post_recovered", post=REPLY | {"updated_at": ago(0.4)})
    hook("post_destroyed", post=deleted)
    assert (hook.post("p501")["deleted_at"], hook.post("p501")["body"]) == (None, "replyzq")


def test_a_recovered_topic_gets_its_text_back(hook):
    hook.ask()
    hook("topic_destroyed", topic=TOPIC)
    hook("topic_recovered", topic=TOPIC)
    hook("post_recovered", post=POST)
    assert hook.post("t50")["body"] == POST["cooked"]


def test_a_solution_can_be_withdrawn(hook):
    hook.ask()
    for event, is_accepted in (("accepted_solution", True), ("unaccepted_solution", False)):
        hook(event, solved=REPLY)
        assert hook.post("p501")["accepted"] is is_accepted
