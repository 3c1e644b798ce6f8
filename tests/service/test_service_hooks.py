import hashlib
import hmac
import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlencode

import pytest

from askwho import Limits
from askwho.sources.formats.github.webhook import github_rows

NOW = datetime.now(UTC).isoformat()
ISSUE = {
    "html_url": "https://github.com/Example/Bread/issues/5",
    "title": "A dense sourdough loaf",
    "body": "It never rises.",
    "labels": [{"name": "baking"}],
    "user": {"login": "Asker", "type": "User"},
    "created_at": NOW,
}
COMMENT = {
    "html_url": f"{ISSUE['html_url']}#issuecomment-9",
    "body": "Feed it.",
    "user": {"login": "helper"},
    "created_at": NOW,
}
POST = {"id": 70, "topic_id": 8, "post_number": 1, "user_id": 3, "cooked": "<p>It never rises.</p>",
        "topic_title": "A dense loaf", "category_id": 2, "created_at": NOW, "updated_at": NOW}  # fmt: skip
TOPIC = {
    "id": 8,
    "title": "A dense loaf",
    "tags": ["baking"],
    "user_id": 3,
    "created_at": NOW,
    "last_posted_at": NOW,
}


def signed(body, secret="secret"):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def from_github(client, event, payload, delivery="1", secret="secret", form=False):
    body = (urlencode({"payload": json.dumps(payload)}) if form else json.dumps(payload)).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery,
        "X-Hub-Signature-256": signed(body, secret),
    }
    return client.post("/v1/hooks/github", content=body, headers=headers | {"Host": "tunnel.example"})


def from_discourse(client, event, **payload):
    body = json.dumps(payload).encode()
    headers = {"X-Discourse-Event": event, "X-Discourse-Instance": "https://forum.example"}
    reply = client.post(
        "/v1/hooks/discourse", content=body, headers=headers | {"X-Discourse-Event-Signature": signed(body)}
    )
    assert reply.status_code == 200, reply.text
    return reply.json()["posts"]


def test_github_events_are_verified_and_taken_once(serve):
    with serve(github_secret="secret", token="sesame") as client:
        client.headers["Authorization"] = "Bearer sesame"
        opened = {"action": "opened", "issue": ISSUE}
        assert from_github(client, "issues", opened, secret="guess").status_code == 401
        assert client.post("/v1/hooks/discourse", json={}).status_code == 403
        (receipt,) = from_github(client, "issues", opened, form=True).json()["posts"]
        assert receipt["id"] == "example/bread#5" and len(receipt["assigned"]) == 3
        assert from_github(client, "issues", opened, form=True).json() == {"redelivery": True, "posts": []}
        for action, still_open in (("created", 0), ("deleted", 1)):
            from_github(client, "issue_comment", {"action": action, "issue": ISSUE, "comment": COMMENT})
            assert client.get("/v1/questions").json()["total"] == still_open
        assert client.get(f"/v1/posts/{quote('example/bread#5.9')}").json()["deleted_at"]
        assert from_github(client, "ping", {}).json()["posts"] == []
        assert (
            from_github(client, "issues", {"issue": ISSUE | {"pull_request": {"url": ""}}}).json()["posts"]
            == []
        )
        assert from_github(client, "issues", {"issue": 5}).status_code == 422


def test_a_hook_uses_the_ids_of_its_site_in_the_index():
    sites = [("other", "", "other:", "other:", ""), ("github.com", "", "github.com:", "github.com:", "")]
    _, reply = github_rows("issue_comment", {"issue": ISSUE, "comment": COMMENT}, sites, NOW)
    assert (reply["parent_id"], reply["author"]) == ("github.com:example/bread#5", "github.com:helper")


@pytest.mark.parametrize("order", [1, -1])
def test_discourse_joins_a_topics_tags_with_its_posts_text(serve, order):
    with serve(discourse_secret="secret") as client:
        from_discourse(client, "category_created", category={"id": 2, "read_restricted": False})
        for event, payload in [("topic_created", {"topic": TOPIC}), ("post_created", {"post": POST})][
            ::order
        ]:
            from_discourse(client, event, **payload)
        held = client.get("/v1/posts/t8").json()
        assert (held["body"], held["tags"], held["url"]) == (
            POST["cooked"],
            ["baking", "category-2"],
            "https://forum.example/t/8/1",
        )
        assert (
            from_discourse(
                client, "post_created", post=POST | {"id": 71, "topic_archetype": "private_message"}
            )
            == []
        )
        for event, topic, still_open in (
            ("topic_destroyed", TOPIC, 0),
            ("topic_recovered", TOPIC, 1),
            ("topic_closed_status_updated", TOPIC | {"closed": True}, 0),
        ):
            from_discourse(client, event, topic=topic)
            listed = [question["id"] for question in client.get("/v1/questions").json()["questions"]]
            assert listed.count("t8") == still_open


@pytest.fixture
def receiver():
    """Fails the first notification that it gets, and keeps the rest."""
    notifications = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            notifications.append(
                json.loads(body) | {"is_signed": self.headers["X-Askwho-Signature"] == signed(body)}
            )
            self.send_response(500 if len(notifications) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", notifications
        server.shutdown()


def test_unanswered_questions_go_to_more_people_and_then_to_the_fallback(serve, receiver, new_question):
    address, notifications = receiver
    options = {
        "notify": address,
        "notify_secret": "secret",
        "fallback": "staff",
        "wait": 1 / 3600,
        "limits": Limits(1),
    }
    with serve(**options) as client:
        client.post("/v1/posts", json=new_question(id="ignored"))
        client.post("/v1/posts", json=new_question(id="answered"))
        client.post("/v1/posts", json=new_question(parent_id="answered", author="5"))
        deadline = time.time() + 30
        while (
            sum(notification["question"]["id"] == "ignored" for notification in notifications) < 4
            and time.time() < deadline
        ):
            time.sleep(0.05)
        people = {
            question["id"]: question["people"] for question in client.get("/v1/questions").json()["questions"]
        }
        assert sum(load["today"] for load in client.get("/v1/load").json()) == 3
    assert all(notification["is_signed"] for notification in notifications) and list(people) == ["ignored"]
    delivered = [
        notification for notification in notifications[1:] if notification["question"]["id"] == "ignored"
    ]
    assert notifications[0]["id"] in [notification["id"] for notification in delivered]
    assert {notification["person"]["id"] for notification in delivered if "person" in notification} == {
        who["id"] for who in people["ignored"]
    }
    (fallback,) = (notification for notification in notifications if notification["event"] == "fallback")
    assert fallback["contact"] == "staff" and len(fallback["asked"]) == 2
