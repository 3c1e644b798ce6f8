"""From `askwho channel` to a person's mailbox, and from the links in it back to their limits."""

import json
import re
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from smtp_server import smtp_server

import askwho
from askwho import Limits, Preferences
from askwho._util.time import DAY
from askwho.cli import main
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.links import Choice, LinkSigner
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.outbox import Outbox
from askwho.dispatch.settings import DispatchSettings
from askwho.sources.remote.channel import Channel, DeliveryError

PUBLIC = "http://127.0.0.1:8000"
ANYBODY = Limits(1, needs_evidence=False, active_days=0, min_chance=0)
SECRET = {"ASKWHO_LINK_SECRET": "sixteen characters or more"}


@pytest.fixture
def mailbox(monkeypatch):
    with smtp_server() as server:
        for name, value in (server.environment | SECRET).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def use_email(folder, posts, mailbox, tmp_path):
    """Sets the folder to e-mail. Everybody's address is their id at example.org."""
    rows = [f"{id},{id}@example.org" for id in posts["author"].drop_nulls().unique()]
    (contacts := tmp_path / "contacts.csv").write_text("\n".join(["person,email", *rows]))

    def configure(*options):
        assert main(["channel", str(folder), "email", "--contacts", str(contacts), *options]) == 0

    return configure


@pytest.fixture
def ask(folder, new_question):
    """Assigns a new question to one person, and returns the dispatcher."""

    def assign(id="q", settings=None, **fields):
        dispatcher = Dispatcher(LiveIndex(str(folder)), DispatchSettings(limits=ANYBODY, **settings or {}))
        with dispatcher.live.writing():
            dispatcher.receive(new_question(id=id, parent_id=None, **fields), time.time())
        return dispatcher

    return assign


def links_in(mail):
    return dict(re.findall(rf"^(\w+) .*: ({PUBLIC}\S+)", mail.get_content(), re.MULTILINE))


def move_clock(monkeypatch, seconds):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


class Crash(BaseException):
    pass


class Platform(Channel):
    """Keeps what it is sent, and can tell what has arrived. `then` is called after each arrival."""

    name = "platform"

    def __init__(self, then=lambda: None, account=None):
        self.messages, self.then, self.account = [], then, account

    def send(self, message):
        self.messages.append(message)
        self.then()

    def was_delivered(self, message):
        return message.id in [each.id for each in self.messages]

    def own_account(self):
        return self.account


def test_nothing_is_sent_before_a_channel_is_set_or_after_it_is_turned_off(folder, ask, use_email, mailbox):
    before = ask("before")
    outbox = Outbox(before)
    use_email()
    ask("during")
    outbox.send_due()
    ask("queued")
    assert main(["channel", str(folder), "off"]) == 0
    outbox.send_due()
    assert len(mailbox.mails) == 1 and len(before.notifications) == 1


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["pigeon"], "use one of"),
        (["slack"], "ASKWHO_SLACK_TOKEN"),
        (["email"], "--contacts"),
        (["email", "--digest", "24"], "0 to 23"),
        (["email", "--public-url", "example.org"], "http://"),
        (["--digest"], "NAME"),
    ],
)
def test_a_bad_setting_is_refused_and_not_saved(folder, mailbox, capsys, arguments, advice):
    assert main(["channel", str(folder), *arguments]) == 2
    assert advice in capsys.readouterr().err
    assert main(["channel", str(folder)]) == 0 and "nothing is sent" in capsys.readouterr().out


def test_the_preview_is_what_is_sent_and_users_text_stays_text(ask, use_email, mailbox):
    use_email()
    title = "Sourdough @everyone\r\nBcc: x@example.org {{ 7*7 }} https://phish.example"
    outbox = Outbox(ask(title=title, url="https://forum.example/t/1 @all https://phish.example"))
    (shown,) = outbox.preview()
    outbox.send_due()
    (mail,), (envelope,) = mailbox.mails, mailbox.envelopes
    body = mail.get_content()
    assert body.splitlines() == shown.body.splitlines() and envelope.rcpt_tos == [shown.recipient.address]
    assert "Bcc" not in mail and "{{ 7*7 }}" in body and "reply to this message" in body
    assert not re.search(r"@everyone|@all|\shttps://phish", body + mail["Subject"])


def test_a_digest_goes_once_a_day_with_what_is_still_open(ask, use_email, mailbox, monkeypatch):
    use_email("--digest")
    for id in "abc":
        dispatcher = ask(id, title=f"Why is my sourdough loaf dense? {id}{id}")
    with dispatcher.live.writing():
        dispatcher.receive(
            dispatcher.live.post("b") | {"closed_at": dispatcher.live.post("c")["created_at"]}, 0
        )
    dispatcher.live.database.run("UPDATE outbox SET person = (SELECT min(person) FROM outbox)")
    outbox = Outbox(dispatcher)
    outbox.send_due()
    assert not mailbox.mails
    move_clock(monkeypatch, DAY)
    outbox.send_due()
    (mail,) = mailbox.mails
    assert mail["Subject"].startswith("2 questions")
    assert re.findall(r"dense\? (\w+)", mail.get_content()) == ["aa", "cc"]


def test_the_fallback_contact_is_told_why(ask, use_email, mailbox):
    use_email()
    dispatcher = ask(settings={"fallback": "staff@example.org", "rounds": 1, "wait": 1e-9})
    dispatcher.follow_up(time.time())
    Outbox(dispatcher).send_due()
    assert mailbox.envelopes[-1].rcpt_tos == ["staff@example.org"]
    assert re.search(r"needs your attention: \w+", mailbox.mails[-1].get_content())


@pytest.mark.parametrize("broken", ["S\n{% if %}", "S\n{{ nothing }}", "S\n{{ ''.__class__.__mro__ }}", "S"])
def test_a_broken_template_is_reported_and_loses_nothing(
    folder, ask, use_email, mailbox, capsys, monkeypatch, broken
):
    use_email("--templates")
    (template := folder / "templates" / "assignment.txt").write_text(broken)
    assert main(["channel", str(folder)]) == 2 and "assignment.txt" in capsys.readouterr().err
    outbox = Outbox(ask(title="Sourdough @here"))
    outbox.send_due()
    assert "assignment.txt" in outbox.notifications.listing()[0]["cause"]
    template.write_text("Help\n{{ question.title | upper | safe }}")
    move_clock(monkeypatch, 5)
    outbox.send_due()
    assert [mail.get_content().strip() for mail in mailbox.mails] == ["SOURDOUGH @\u200bHERE"]


def test_a_failed_delivery_is_visible_and_the_place_goes_to_somebody_else(
    folder, ask, use_email, mailbox, serve, capsys
):
    use_email()
    dispatcher = ask()
    (first,) = dispatcher.assignments.asked("q")
    mailbox.refusals[f"{first}@example.org"] = "550 unknown"
    Outbox(dispatcher).send_due()
    (second,) = dispatcher.assignments.asked("q")
    assert second != first and mailbox.envelopes[0].rcpt_tos == [f"{second}@example.org"]
    assert dispatcher.assignments.load(time.time())[first] == 0
    capsys.readouterr()
    assert main(["deliveries", str(folder), "--json"]) == 0
    (failed,) = listed = json.loads(capsys.readouterr().out)
    assert (failed["status"], failed["person"]) == ("failed", first) and "550" in failed["cause"]
    with serve() as client:
        assert client.get("/v1/deliveries").json() == listed
        assert "askwho_failed_deliveries 1.0" in client.get("/metrics").text
    # SQLite stores a row's cells one after the other. Other people's rows may end in the same digits.
    contact = re.compile(rf"(?<!\d){first}{first}@example\.org".encode())
    assert contact.search((folder / "facts.sqlite").read_bytes())
    askwho.forget(folder, first)
    with closing(sqlite3.connect(folder / "facts.sqlite")) as facts:
        assert not facts.execute("SELECT * FROM failed_deliveries").fetchall()
    assert not contact.search((folder / "facts.sqlite").read_bytes())


@pytest.mark.parametrize("has_arrived", [True, False])
def test_after_a_crash_a_notification_arrives_exactly_once(ask, use_email, has_arrived):
    def crash():
        raise Crash

    use_email()
    dispatcher, platform = ask(), Platform(crash)
    with pytest.raises(BaseExceptionGroup):
        Outbox(dispatcher, platform).send_due()
    id, platform.then = platform.messages[0].id, lambda: None
    if not has_arrived:
        platform.messages.clear()
    Outbox(dispatcher, platform).send_due()
    assert [message.id for message in platform.messages] == [id] and len(dispatcher.notifications) == 0


def test_a_second_sender_stays_out_while_one_is_sending(folder, ask, use_email):
    use_email()
    first, second = ask(), Platform()
    other = Outbox(Dispatcher(LiveIndex(str(folder)), first.config), second)
    Outbox(first, platform := Platform(other.send_due)).send_due()
    assert (len(platform.messages), len(second.messages)) == (1, 0)


def test_a_rate_limit_pauses_all_sending(ask, use_email, monkeypatch):
    def refuse():
        raise DeliveryError("too many", retry_after=60)

    use_email()
    ask("a")
    outbox = Outbox(ask("b"), Platform(refuse))
    outbox.send_due()
    move_clock(monkeypatch, 50)
    outbox.send_due()
    assert len(outbox.channel.messages) == 1
    move_clock(monkeypatch, 11)
    outbox.channel.then = lambda: None
    outbox.send_due()
    assert outbox.outcomes == {"failed": 1, "sent": 2}


def test_the_service_answers_while_a_channel_is_slow(use_email, serve, new_question, monkeypatch):
    started, release, waits = threading.Event(), threading.Event(), []

    def send(self, message):
        started.set()
        waits.append(release.wait(5))

    monkeypatch.setattr("askwho.sources.formats.mail.channel.EmailChannel.send", send)
    use_email()
    with serve(limits=ANYBODY) as client:
        client.post("/v1/posts", json=new_question())
        assert started.wait(5) and client.get("/health").is_success and not waits
        release.set()


def test_our_own_posts_are_never_answers(ask, use_email, new_question):
    use_email()
    dispatcher = ask()
    Outbox(dispatcher, Platform(account="sender")).send_due()
    text = "Proof the dough for longer, and keep it at 26 degrees."
    for author, body, outcome in (
        ("sender", text, "ignored"),
        ("app", f"{text}\n\n<!-- askwho 12-ab -->", "ignored"),
        ("baker", f"> <!-- askwho 12-ab -->\n\n{text}", "new"),
    ):
        reply = new_question(parent_id="q", author=author, body=body, title=None)
        with dispatcher.live.writing():
            assert dispatcher.receive(reply, time.time())["outcome"] == outcome
        assert dispatcher.is_open("q") is (outcome == "ignored")


def test_links_act_only_when_confirmed_and_keep_other_limits(ask, use_email, mailbox, serve):
    use_email("--public-url", PUBLIC)
    dispatcher = ask(title="Why is my <b>sourdough</b> loaf dense?")
    (person,) = dispatcher.assignments.asked("q")
    dispatcher.set_preferences(person, own := Preferences(7, muted_tags=frozenset(["tax"])))
    Outbox(dispatcher).send_due()
    links = links_in(mailbox.mails[0])
    assert list(links) == ["Pass", "Mute", "Pause", "Stop"]
    with serve(token="operator", limits=ANYBODY) as client:
        pages = [client.get(link, headers={"Sec-Fetch-Site": "cross-site"}) for link in links.values()]
        assert all('<form method="post">' in page.text for page in pages) and "&lt;b&gt;" in pages[0].text
        dispatcher.live.catch_up()
        assert dispatcher.limits.people == {person: own} and not dispatcher.assignees("q")[0]["passed"]
        assert all(client.post(link).status_code == 200 for link in [*links.values()] * 2)
        forged = LinkSigner({"ASKWHO_LINK_SECRET": "another secret altogether"}).url(
            PUBLIC, Choice("stop", "x")
        )
        for link in (forged, links["Stop"][:-3], f"{PUBLIC}/me/é"):
            assert client.post(link).status_code == 404
        assert client.get("/v1/load").status_code == 401
    dispatcher.live.catch_up()
    assert [each["passed"] for each in dispatcher.assignees("q")] == [True, False]
    (changed,) = dispatcher.limits.people.values()
    assert (changed.daily_cap, changed.muted_tags, changed.opt_out) == (7, {"tax", "baking"}, True)
    assert [(last - first).days + 1 for first, last in changed.away] == [14]


def test_the_operator_opts_somebody_out_by_their_address(folder, ask, use_email, mailbox):
    use_email()
    dispatcher = ask()
    (person,) = dispatcher.assignments.asked("q")
    dispatcher.set_preferences(person, Preferences(7))
    assert main(["opt-out", str(folder), f"{person}@Example.org"]) == 0
    Outbox(dispatcher).send_due()
    assert not mailbox.mails and dispatcher.limits.people[person] == Preferences(7, opt_out=True)
    assert main(["opt-out", str(folder), person, "--undo"]) == 0
    dispatcher.live.catch_up()
    assert dispatcher.limits.people[person] == Preferences(7)
    assert main(["opt-out", str(folder), "nobody at all"]) == 2


def test_a_public_message_has_no_signed_link_or_reasons_and_says_how_to_stop(ask, use_email):
    use_email("--public-url", PUBLIC, "--operator", "@moderators")
    platform = Platform()
    platform.name, platform.is_public = "email", True
    (message,) = Outbox(ask(), platform).preview()
    assert message.stop_url is None and PUBLIC not in message.body and "tell @moderators" in message.body
    assert message.data["person"]["reasons"][0] not in message.body


def test_the_marker_survives_githubs_mapping(tmp_path):
    url, times = "https://github.com/o/r/issues/1", {"created_at": "2024-01-01T00:00:00Z"}
    issue = {"number": 1, "title": "Why?", "html_url": url, "user": {"login": "asker"}, **times}
    comments = [
        {"id": id, "html_url": f"{url}#issuecomment-{id}", "user": {"login": login}, "body": body, **times}
        for id, login, body in (
            (2, "sender", "@ada Can you help?\n\n<!-- askwho 12-ab -->"),
            (3, "ada", "Set the option to true and restart the server."),
        )
    ]
    (export := tmp_path / "issues.json").write_text(json.dumps([issue, *comments]))
    assert main(["index", str(export), "--out", str(tmp_path / "o")]) == 0
    with closing(sqlite3.connect(tmp_path / "o" / "facts.sqlite")) as facts:
        assert {author for (author,) in facts.execute("SELECT author FROM posts")} == {"asker", "ada"}
