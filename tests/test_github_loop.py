"""From a repository's URL to people asked: the commands and the webhook, against a double of GitHub."""

import hashlib
import hmac
import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from functools import cache
from uuid import uuid4

import pytest
from github_double import OWN_LOGIN, GitHubDouble, stamp
from starlette.testclient import TestClient

from askwho.cli import main
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.sources.formats.github import channels

DAY = 86400
DOCKER = "Docker mail fails", "docker email smtp docker email"
TOPICS = {DOCKER: ("ada", "bob", "cyd"), ("Theme colours are wrong", "theme css colour font"): ("dee", "eve")}


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(channels, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr("askwho.sources.remote.http.BACKOFF", 0)
    monkeypatch.setattr("askwho.dispatch.refreshing.FRESH_SECONDS", 0)
    with GitHubDouble() as double:
        for name, value in double.environment.items():
            monkeypatch.setenv(name, value)
        for n in range(30):
            at = time.time() - (50 - n) * DAY
            text, helpers = list(TOPICS.items())[n % 2]
            issue = double.add_issue(f"asker{n}", *text, at)
            double.add_comment(issue, helpers[n // 2 % len(helpers)], text[1], at + 600)
        double.add_issue("ada", "Send mail from Docker", "smtp", at, is_pull_request=True)
        double.add_discussion_comment(double.add_discussion("asker0", *DOCKER, at), "bob", "smtp", at + 60)
        yield double


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


def run(*arguments, status=0):
    assert main(list(map(str, arguments))) == status


def connect(github, folder, channel=None):
    run("connect", github.url, "--out", folder, "--first-wait", 0, "--assign", 2, "--daily-cap", 20)
    if channel:
        run("channel", folder, channel)


def select(folder, query):
    with closing(sqlite3.connect(folder / "facts.sqlite")) as database:
        return database.execute(query).fetchall()


def facts(folder):
    posts = (
        "id, parent_id, author, created_at, title, body, tags, url, score, accepted, updated_at, closed_at"
    )
    tables = {"posts": posts, "documents": "id, title, body, url, created_at", "holds": "id, reason"}
    return {name: select(folder, f"SELECT {row} FROM {name} ORDER BY id") for name, row in tables.items()}


def mentioned(github, number):
    comments = (
        github.discussions[number]["comments"] if number in github.discussions else github.comments_on(number)
    )
    ours = [each["body"] for each in comments if (each.get("user") or each["author"])["login"] == OWN_LOGIN]
    return [re.match(r"@(\w+) ", body)[1] for body in ours]


def test_people_are_mentioned_once_and_only_for_real_questions(github, folder, capsys):
    connect(github, folder)
    issue = github.add_issue("newcomer", "Docker mail fails @all #1", DOCKER[1])
    discussion = github.add_discussion("visitor", *DOCKER)
    held = [
        github.add_issue("renovate[bot]", *DOCKER),
        github.add_issue("other1", *DOCKER, locked=True),
        github.add_issue("other2", *DOCKER, assignees=[{"login": "dee"}]),
        github.add_discussion("other3", *DOCKER, category="Announcements"),
    ]
    run("sync", folder)
    run("channel", folder, "github-mention")
    run("sync", folder, "--dry-run")
    assert "`Docker mail fails @all #1`" in capsys.readouterr().out
    assert not mentioned(github, issue)

    github.lose_next_write_response = True
    main(["sync", str(folder)])
    with closing(sqlite3.connect(folder / "facts.sqlite")) as database, database:
        assert database.execute("UPDATE outbox SET due_at = 0").rowcount == 1
    run("sync", folder)
    run("sync", folder)
    for number in (issue, discussion):
        people = mentioned(github, number)
        assert len(people) == len(set(people)) == 2 and set(people) <= set(TOPICS[DOCKER])
    assert not any(mentioned(github, number) for number in held)
    assert select(folder, "SELECT * FROM outbox") == []


def test_our_own_assignment_does_not_hold_the_question_but_a_maintainers_does(github, folder):
    connect(github, folder, "github-assignee")
    issue = github.issues[github.add_issue("newcomer", *DOCKER)]
    run("sync", folder)
    run("sync", folder)
    assert len(issue["assignees"]) == 2 and facts(folder)["holds"] == []
    github.edit(issue, assignees=[*issue["assignees"], {"login": "maintainer"}])
    run("sync", folder)
    assert facts(folder)["holds"] == [(f"acme/widget#{issue['number']}", "assigned")]


def test_an_ignored_assignee_is_shown(github, folder, capsys):
    connect(github, folder, "github-assignee")
    github.assignable = []
    github.add_issue("newcomer", *DOCKER)
    main(["sync", str(folder)])
    capsys.readouterr()
    run("deliveries", folder)
    assert "GitHub ignored the assignee" in capsys.readouterr().out


def test_connect_and_many_syncs_end_in_the_facts_of_a_fresh_export(github, folder, tmp_path):
    github.page_size = 20
    github.faults = [None] * 3 + [(503, {}, {})] * 6
    run("connect", github.url, "--out", folder, status=2)
    connect(github, folder)
    issues = [github.add_issue(f"new{n}", *DOCKER, time.time() - 900) for n in range(4)]
    discussions = [github.add_discussion(f"new{n}", *DOCKER) for n in range(2)]
    regretted = github.add_comment(issues[0], "bob", "A mistake", time.time() - 800)
    answer = github.add_discussion_comment(discussions[0], "ada", "An answer")
    steps = [
        lambda: github.edit(github.issues[1], title="An old issue, edited", labels=[{"name": "mail"}]),
        lambda: github.edit(github.comments_on(2)[0], body="An old comment, edited"),
        lambda: github.edit(github.issues[issues[1]], state="closed", closed_at=stamp(), locked=True),
        lambda: (github.comments.pop(regretted["id"]), github.remove_issue(issues[2])),
        lambda: (github.remove_issue(issues[3], 301), github.discussions.pop(discussions[1])),
        lambda: (answer.update(isAnswer=True), github.add_discussion_comment(32, "cyd", "A late reply")),
        lambda: github.edit(github.issues[issues[1]], state="open", closed_at=None, locked=False),
        lambda: github.edit(github.issues[31], title="A pull request, edited"),
    ]
    for step in steps:
        github.faults = [None, (429, {"retry-after": 0}, {}), (502, {}, {})]
        run("sync", folder)
        step()
    run("sync", folder)
    export = github.export(tmp_path / "export")
    run("index", export, "--documents", export, "--out", tmp_path / "fresh")
    assert facts(folder) == facts(tmp_path / "fresh") and len(facts(folder)["documents"]) == 1


def test_a_repository_that_turns_private_is_taken_out_until_it_is_public_again(github, folder, capsys):
    connect(github, folder)
    before = facts(folder)
    github.private = True
    run("sync", folder, status=2)
    assert "no longer public" in capsys.readouterr().err and not any(facts(folder).values())
    main(["ask", str(folder), DOCKER[1]])
    assert DOCKER[0] not in capsys.readouterr().out
    github.private = False
    run("sync", folder)
    assert facts(folder) == before
    with serve(folder) as client:
        deliver(client, "repository", {"action": "privatized", "repository": {"html_url": github.url}})
    run("sync", folder, "--dry-run")  # It waits for the service's own pull to end.
    assert facts(folder) == before


def serve(folder):
    app = cache(lambda: make_app(Config(str(folder), retraining=False, github_secret="secret")))

    # SQLite wants the thread that opened it, which here is the client's.
    async def lazily(scope, receive, send):
        await app()(scope, receive, send)

    return TestClient(lazily, "http://127.0.0.1:8000")


def deliver(client, event, payload):
    """Post an event, and return the ids of those whom it caused to be asked."""
    body = json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": uuid4().hex,
        "X-Hub-Signature-256": "sha256=" + hmac.new(b"secret", body, hashlib.sha256).hexdigest(),
    }
    response = client.post("/v1/hooks/github", content=body, headers=headers)
    assert response.status_code == 200, response.text
    return [person["id"] for post in response.json()["posts"] for person in post["assigned"]]


def test_a_private_repository_is_routed_only_to_those_who_can_see_it(github, folder):
    github.private, github.assignable = True, ["Bob"]
    connect(github, folder, "github-mention")
    number = github.add_issue("newcomer", *DOCKER)
    run("sync", folder)
    assert mentioned(github, number) == ["bob"]
    event = {"issue": github.issues[github.add_issue("visitor", *DOCKER)], "repository": {"private": True}}
    with serve(folder) as client:
        deliver(client, "issues", event)
    run("sync", folder, "--dry-run")
    assert select(folder, "SELECT person FROM assignments") == [("bob",), ("bob",)]


@pytest.fixture
def exported(github, folder, tmp_path):
    """An index from an export, in which discussion 32 is closed."""
    github.discussions[32] |= {"closedAt": stamp(time.time() - DAY), "labels": [{"name": "mail"}]}
    run("index", github.export(tmp_path / "export"), "--out", folder)
    return folder


def discussion_event(github, number, age, **fields):
    thread = {
        "html_url": f"{github.url}/discussions/{number}", "title": DOCKER[0], "body": DOCKER[1],
        "user": {"login": "visitor", "type": "User"}, "category": {"name": "Q&A", "is_answerable": True},
        "state": "open", "locked": False, "created_at": stamp(time.time() - 600),
        "updated_at": stamp(time.time() - age),
    }  # fmt: skip
    return {"discussion": thread | fields}


def test_the_webhook_follows_a_discussions_state_and_answer(github, exported):
    def stored(columns, id):
        return select(exported, f"SELECT {columns} FROM posts WHERE id = 'acme/widget#{id}'")[0]

    closed = stored("closed_at, tags", 32)
    with serve(exported) as client:
        for state in ("closed", "locked"):
            deliver(client, "discussion", discussion_event(github, 32, 100, state=state))
            assert stored("closed_at, tags", 32) == closed
        assert deliver(client, "discussion", discussion_event(github, 50, 500))
        deliver(client, "discussion", discussion_event(github, 50, 400, state="closed"))
        assert stored("closed_at", 50)[0]
        deliver(client, "discussion", discussion_event(github, 50, 300))
        assert stored("closed_at", 50) == (None,)
        url = f"{github.url}/discussions/50#discussioncomment-9"
        answer = {
            "html_url": url,
            "body": "smtp",
            "user": {"login": "ada"},
            "created_at": stamp(time.time() - 250),
        }
        for key, accepted in (("answer", 1), ("old_answer", 0)):
            deliver(client, "discussion", discussion_event(github, 50, 200) | {key: answer})
            assert stored("accepted", "50.9") == (accepted,)
        # An event that arrives late lifts no hold.
        deliver(client, "discussion", discussion_event(github, 50, 100, locked=True))
        deliver(client, "discussion", discussion_event(github, 50, 150))
        assert ("acme/widget#50", "locked") in facts(exported)["holds"]


def test_the_webhook_knows_our_assignees_and_private_repositories(github, exported):
    issue = github.issues[github.add_issue("visitor", *DOCKER)]
    with serve(exported) as client:
        first, *_ = deliver(client, "issues", {"issue": issue})
        for login, holds in ((first, 0), ("maintainer", 1)):
            deliver(client, "issues", {"issue": issue | {"assignees": [{"login": login}]}})
            assert len(facts(exported)["holds"]) == holds
        secret = github.issues[github.add_issue("visitor", "A secret about Docker mail")]
        assert not deliver(client, "issues", {"issue": secret, "repository": {"private": True}})
        assert "A secret" not in str(facts(exported))
        deliver(client, "repository", {"action": "privatized", "repository": {"html_url": github.url}})
        assert not any(facts(exported).values()) and client.get("/v1/questions").json()["total"] == 0


def test_the_collected_webhook_cases(github, exported, shared_data):
    github.discussions[120] = github.discussions[32] | {"number": 120, "url": f"{github.url}/discussions/120"}
    github.discussions[120]["comments"] = []
    shutil.rmtree(export := exported.parent / "export")
    run("update", exported, github.export(export))
    shift = time.time() - datetime.fromisoformat("2027-01-02T11:12:00Z").timestamp()
    with serve(exported) as client:
        for case in sorted((shared_data.parent / "cases/webhooks").glob("github-*.json")):
            text = re.sub(
                r"\d{4}-\d\d-\d\dT[\d:]+Z",
                lambda date: stamp(datetime.fromisoformat(date[0]).timestamp() + shift),
                case.read_text().replace("https://github.com", github.origin),
            )
            for delivery in json.loads(text):
                deliver(client, delivery["X-GitHub-Event"], delivery["body"])
    found = facts(exported)
    posts = {row[0].removeprefix("acme/widget#"): row for row in found["posts"]}
    assert (
        posts["500"][-1] and posts["120"][-1] and posts["501.9001"][-3] == 0 and "acme/secret#1" not in posts
    )
    assert [reason for _, reason in found["holds"]] == ["announcement", "bot", "locked"]
    asked = {id for (id,) in select(exported, "SELECT question FROM assignments")}
    assert "acme/widget#500" in asked and asked.isdisjoint({"acme/widget#502", "acme/widget#503"})
