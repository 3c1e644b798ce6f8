"""`connect`, `sync` and the service's timer, with a community that is pulled in this process."""

import json
import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from fake_connector import URL, Community
from starlette.testclient import TestClient

import askwho
from askwho.assignment.policy import HELD_OUT
from askwho.cli import main
from askwho.dispatch import connecting
from askwho.dispatch.pulling import pull_into
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.sources.formats import connectors
from askwho.store.connection import last_sync, saved_routing
from askwho.store.directory import Directory

ESPRESSO, BICYCLE = "espresso grinder burrs", "bicycle chain gears"


@pytest.fixture
def community(monkeypatch):
    community = Community()
    monkeypatch.setattr(connectors, "CONNECTORS", [community.connector()])
    return community


@pytest.fixture(scope="module")
def connected(tmp_path_factory):
    folder, community = tmp_path_factory.mktemp("connected") / "index", Community()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(connectors, "CONNECTORS", [community.connector()])
        assert main(["connect", URL, "--out", str(folder), "--assign", "1"]) == 0
    return folder


@pytest.fixture
def folder(connected, community, tmp_path):
    return shutil.copytree(connected, tmp_path / "index")


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return run


@pytest.fixture
def receiver(monkeypatch):
    """A server for --notify. `asked` lists the question and the person of each notification."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            data = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((data["question"]["id"], data["person"]["id"]))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("ASKWHO_NOTIFY_SECRET", "secret")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def facts_of(folder):
    return Directory(folder).connect()


def ids_in(folder):
    return {id for (id,) in facts_of(folder).database.run("SELECT id FROM posts")}


def assignments_in(folder):
    return facts_of(folder).database.run("SELECT question, person FROM assignments")


def test_connect_resumes_after_an_outage_and_chooses_the_wait(community, run, tmp_path):
    folder, community.pages_until_outage = tmp_path / "index", 2
    assert "the same command resumes" in run("connect", URL, "--out", folder, status=2)
    assert "askwho connect" in run("sync", folder, status=2)
    community.pages_until_outage = None
    assert "waits 2 h" in run("connect", URL, "--out", folder)
    # Six full pages and an empty one, none of them twice.
    assert community.pages_served == 7
    assert ids_in(folder) == {row["id"] for row in community.rows()}
    assert askwho.Router.load(folder).ask(ESPRESSO).ids[0] == "ann"


def test_connect_continues_an_index_of_an_export(community, run, receiver, tmp_path):
    community.ask("exported", ESPRESSO, 5)
    askwho.Router.fit(askwho.read(community.rows())).save(folder := tmp_path / "index")
    community.ask("later", BICYCLE, 4)
    run("connect", URL, "--out", folder, "--assign", 1)
    assert ids_in(folder) == {row["id"] for row in community.rows()}
    run("sync", folder, "--notify", receiver.url)
    assert sorted(receiver.asked) == [("exported", "ann"), ("later", "bob")]


def test_a_second_site_keeps_its_prefix(community, tmp_path):
    other = [row | {"id": f"x{row['id']}"} for row in community.rows() if not row["parent_id"]]
    other.append(community.rows()[1] | {"id": "xreply", "parent_id": "xold0"})
    askwho.Router.fit(askwho.read(other, site="other.example")).save(folder := tmp_path / "index")
    connector = community.connector()(URL, {})
    pull_into(Directory(folder), connector)
    before = ids_in(folder)
    del community.threads["old1"]
    community.log.append("old1")
    pull_into(Directory(folder), connector)
    assert before - ids_in(folder) == {"fake.example:old1", "fake.example:old1-bob"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([f"{URL}/other"], f"is connected to {URL}"),
        (["http://127.0.0.1/unknown"], "give --platform (fake)"),
        ([URL, "--platform", "gopher"], "use one of fake"),
        (["ftp://127.0.0.1/fake"], "must be a web address"),
        (["http://me:password@127.0.0.1/fake"], "must hold no login"),
        ([URL, "--first-wait", "nan"], "--first-wait is nan"),
        ([URL, "--wait", "0"], "--wait is 0"),
    ],
)
def test_bad_input_to_connect_changes_nothing(folder, run, arguments, message):
    assert message in run("connect", *arguments, "--out", folder, status=2)
    assert saved_routing(facts_of(folder)) == {"assign": 1, "first_wait": 2}


def test_only_recent_open_questions_are_routed_once_after_the_wait(folder, community, run, receiver):
    for id, hours in ("history", 100), ("due", 3), ("answered", 3):
        community.ask(id, ESPRESSO, hours)
    community.answer("answered", "ann")
    community.ask("young", BICYCLE, 1)
    assert "1 sent" in run("sync", folder, "--notify", receiver.url)
    run("sync", folder, "--notify", receiver.url)
    assert receiver.asked == [("due", "ann")]
    run("sync", folder, "--notify", receiver.url, "--first-wait", 0)
    assert receiver.asked == [("due", "ann"), ("young", "bob")]
    assert saved_routing(facts_of(folder))["first_wait"] == 2


def test_a_dry_run_and_a_sync_without_a_channel_use_nobody_up(folder, community, run, receiver):
    community.ask("due", ESPRESSO, 3)
    community.ask("young", BICYCLE, 1)
    for channel in [], ["--notify", receiver.url]:
        printed = run("sync", folder, "--dry-run", *channel)
        assert "To ann" in printed and "To bob" not in printed
        assert f"{BICYCLE}: its first wait ends" in printed
    assert "No channel" in run("sync", folder)
    assert assignments_in(folder) == receiver.asked == []
    run("sync", folder, "--notify", receiver.url)
    assert receiver.asked == [("due", "ann")]


def test_a_dry_run_says_why_a_question_is_not_sent(folder, community, run):
    community.ask("pinned", ESPRESSO, 3)
    community.ask("obscure", "quantum zebra", 3)
    community.holds["pinned"] = "announcement"
    printed = run("sync", folder, "--dry-run")
    assert f"{ESPRESSO}: held (announcement)" in printed
    assert "quantum zebra: nobody" in printed and "0 messages would go" in printed


def test_questions_that_went_stale_without_a_channel_are_not_routed(
    folder, community, run, receiver, monkeypatch
):
    community.ask("due", ESPRESSO, 3)
    run("sync", folder)
    next_week = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: next_week)
    run("sync", folder, "--notify", receiver.url)
    assert assignments_in(folder) == []


def test_a_failed_pull_sends_nothing_and_is_recorded(folder, community, run, receiver):
    community.ask("due", ESPRESSO, 3)
    run("sync", folder)
    community.pages_until_outage = 0
    assert "nothing was sent: the forum is down" in run("sync", folder, "--notify", receiver.url, status=2)
    failed = last_sync(facts_of(folder))
    assert failed.error == "the forum is down" and failed.succeeded_at < failed.at
    assert assignments_in(folder) == receiver.asked == []


def test_rereading_finds_what_a_pull_cannot_see_and_takes_turns(folder, community, run):
    for number in range(25):
        community.ask(f"new{number}", BICYCLE, 1)
    community.answer("new0", "bob")
    run("sync", folder)
    community.threads["new0"].pop()
    del community.threads["new1"]
    run("sync", folder)
    run("sync", folder)
    assert max(map(len, community.reread)) == 20
    assert ids_in(folder) == {row["id"] for row in community.rows()}


def test_a_question_is_read_again_just_before_its_notification(folder, community, run, receiver):
    community.ask("due", ESPRESSO, 3)
    community.before_reread = lambda: (
        assignments_in(folder) and community.answer("due", "cy", is_logged=False)
    )
    assert "1 withdrawn" in run("sync", folder, "--notify", receiver.url)
    assert receiver.asked == []


def test_a_second_sync_leaves_the_work_to_the_first(folder, community, run, receiver):
    community.ask("due", ESPRESSO, 3)
    statuses, arguments = [], ["sync", str(folder), "--notify", receiver.url]

    def sync_meanwhile():
        community.before_reread = lambda: None
        thread = threading.Thread(target=lambda: statuses.append(main(arguments)))
        thread.start()
        thread.join()

    community.before_reread = sync_meanwhile
    assert "Another sync" in run(*arguments)
    assert statuses == [0] and receiver.asked == [("due", "ann")]


def test_a_sync_with_nothing_to_do_does_not_open_the_index(folder, run, monkeypatch):
    run("sync", folder)
    monkeypatch.delattr(connecting.CachedIndex, "load")
    assert "0 new" in run("sync", folder)


@contextmanager
def serving(folder, receiver):
    options = {"notify": receiver.url, "notify_secret": "secret", "first_wait": 2, "sync_every": 0.001}
    app = make_app(Config(str(folder), retraining=False, **options))
    with TestClient(app, "http://127.0.0.1") as client:
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_service_pulls_on_a_timer_and_sends_nothing_while_that_fails(folder, community, run, receiver):
    community.ask("due", ESPRESSO, 3)
    run("sync", folder)
    community.pages_until_outage = 0
    with serving(folder, receiver) as client:
        wait_until(lambda: "askwho_last_sync_success 0.0" in client.get("/metrics").text)
        assert assignments_in(folder) == []
        community.ask("missed", BICYCLE, 3)
        community.pages_until_outage = None
        wait_until(lambda: {("due", "ann"), ("missed", "bob")} <= set(receiver.asked))
        assert "askwho_last_sync_success 1.0" in client.get("/metrics").text


def test_a_slow_pull_blocks_no_request_and_a_posted_question_waits(folder, community, receiver):
    is_pulling, may_end = threading.Event(), threading.Event()
    community.before_reread = lambda: (is_pulling.set(), may_end.wait(20))
    community.ask("posted", ESPRESSO, 0)
    (post,) = community.rows(["posted"])
    with serving(folder, receiver) as client:
        assert is_pulling.wait(20)
        post = post | {"id": "another", "created_at": post["created_at"].isoformat()}
        receipt = client.post("/v1/posts", json=post).json()
        may_end.set()
    assert (receipt["outcome"], receipt["assigned"]) == ("new", [])


def test_a_dry_run_holds_out_the_same_questions_as_the_real_run(community, folder, run, receiver):
    ids = [f"drawn{number:02}" for number in range(24)]
    for id in ids:
        community.ask(id, f"{ESPRESSO} {id}", 5)
    options = "--notify", receiver.url, "--holdout", 0.5, "--daily-cap", 99
    preview = run("sync", folder, "--dry-run", *options)
    assert askwho.measure_impact(folder).test.verdict == "no_holdout"
    run("sync", folder, *options)
    arms = dict(facts_of(folder).database.run("SELECT question, held_out FROM arms"))
    sent = {question for question, _ in receiver.asked}
    assert set(arms) == set(ids) and sent and not any(arms[id] for id in sent) and any(arms.values())
    messages, _, unsent = preview.partition("nobody would be sent now")
    assert sent == {id for id in ids if id in messages}
    assert unsent.count(HELD_OUT.reason) == sum(arms.values())
    impact = askwho.measure_impact(folder)
    assert (impact.community, impact.test.verdict) == ("fake.example", "too_early")
