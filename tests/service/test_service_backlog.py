"""The backlog's routes: states, filters, histories, invitations and undo."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from archives import serving

from askwho import Limits, Preferences
from askwho._util.time import DAY
from askwho.dispatch.backlog import Filters, backlog_page
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.errors import ConflictError
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.moderating import invite, suggestions, undo
from askwho.dispatch.outbox import Outbox
from askwho.service.config import Config
from askwho.sources.formats.builder import HOLD
from askwho.sources.remote.channel import Channel, DeliveryError

LIMITS = Limits(2, needs_evidence=False, active_days=0, min_chance=0, per_asker=0)


class MemoryChannel(Channel):
    name = "memory"

    def __init__(self, unreachable=None):
        self.unreachable, self.told = unreachable, []

    def send(self, message):
        person = message.data.get("person", {"id": "fallback"})["id"]
        if person == self.unreachable:
            raise DeliveryError("no such address", is_final=True)
        self.told.append(person)


def deliver(dispatcher, **options):
    Outbox(dispatcher, channel := MemoryChannel(**options)).send_due()
    return channel.told


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def listed(dispatcher, **filters):
    page = backlog_page(dispatcher, Filters(**filters), False, 0, 100, time.time())
    return {question["id"]: question for question in page["questions"]}


@pytest.fixture
def dispatcher(folder):
    options = {"notify": "http://127.0.0.1/unused", "notify_secret": "secret", "fallback": "staff"}
    return Dispatcher(LiveIndex(str(folder)), Config(str(folder), limits=LIMITS, rounds=1, **options))


@pytest.fixture
def receive(dispatcher, new_question):
    def receive(id, **fields):
        with dispatcher.live.writing():
            post = new_question(**{"id": id, "parent_id": None, "title": f"Zymurgy {id}", **fields})
            return [each["id"] for each in dispatcher.receive(post, time.time())["assigned"]]

    return receive


def test_each_question_is_in_one_state(dispatcher, receive):
    receive("fallback")
    dispatcher.follow_up(time.time() + 2 * DAY)
    receive("assigned")
    receive("waiting", created_at=days_ago(400))
    receive("held", **{HOLD: "announcement"})
    receive("answer", parent_id="answered", author=receive("answered")[0])
    receive("held_out", created_at=days_ago(3))
    dispatcher.live.database.run("INSERT INTO arms VALUES ('held_out', 1, 0.2, 0)")
    receive("closed", created_at=days_ago(3), closed_at=days_ago(2))
    receive("deleted")
    receive("deleted", deleted_at=days_ago(0))
    receive("never asked", created_at=days_ago(3))
    receive("reply", parent_id="never asked", author="helper")

    found = listed(dispatcher, words="zymurgy")
    assert {id: each["state"] for id, each in found.items()} == {
        state: state for state in ("waiting", "assigned", "fallback", "held", "held_out")
    }
    assert found["held"]["held"] == "announcement"
    assert [each["outcome"] for each in found["fallback"]["rounds"]] == ["assigned", "unanswered"]
    (answered,) = listed(dispatcher, state="answered").values()
    assert [each["outcome"] for each in answered["people"]] == ["answered", "no_reply"]
    for id, words in (("held", "held"), ("held_out", "holdout"), ("answered", "answered")):
        with pytest.raises(ConflictError, match=words):
            invite(dispatcher, id, "helper", time.time())


def test_filters_by_words_topic_and_age(dispatcher, receive):
    receive("a", title="Zymurgy of Crème", tags=["Rare-Tag"], created_at=days_ago(2))
    receive("b", created_at=days_ago(40))
    assert list(listed(dispatcher, words="zymurgy")) == ["a", "b"]
    assert list(listed(dispatcher, words="CREME zymur")) == ["a"]
    assert list(listed(dispatcher, topic="rare-TAG")) == ["a"]
    assert not listed(dispatcher, topic="no such tag")
    assert list(listed(dispatcher, words="zymurgy", min_days=30)) == ["b"]
    assert list(listed(dispatcher, words="zymurgy", max_days=30)) == ["a"]


def test_the_history_says_how_each_person_was_told(dispatcher, receive):
    unreachable, reached = receive("q")
    deliver(dispatcher, unreachable=unreachable)
    with dispatcher.live.writing():
        dispatcher.pass_on("q", reached, time.time())
    people = {each["id"]: each for each in listed(dispatcher, words="zymurgy")["q"]["people"]}
    assert (people[reached]["outcome"], people[reached]["delivery"]["channel"]) == ("passed", "memory")
    assert people[unreachable]["outcome"] == "failed"
    assert people[unreachable]["delivery"]["cause"] == "no such address"


def test_an_invitation_respects_the_persons_limits(dispatcher, receive):
    receive("q", created_at=days_ago(3))
    receive("other", created_at=days_ago(3), author="only asks")
    person, today = suggestions(dispatcher, "q", time.time()).ids[0], datetime.now(UTC).date()
    invite(dispatcher, "other", person, time.time())
    for words, own in {
        "opted out": Preferences(opt_out=True),
        "muted baking": Preferences(muted_tags={"baking"}),
        "away": Preferences(away=((today, today + timedelta(1)),)),
        "daily cap of 1": Preferences(daily_cap=1),
    }.items():
        dispatcher.set_preferences(person, own)
        with pytest.raises(ConflictError, match=words):
            invite(dispatcher, "q", person, time.time())
        assert person not in suggestions(dispatcher, "q", time.time()).ids
    with pytest.raises(ConflictError, match="asked this question"):
        invite(dispatcher, "q", "newcomer", time.time())
    invite(dispatcher, "q", "only asks", time.time())
    with pytest.raises(ConflictError, match="already"):
        invite(dispatcher, "q", "only asks", time.time())
    assert set(deliver(dispatcher)) == {person, "only asks"}


@pytest.mark.parametrize(("check", "words"), [("account", "no account"), ("can_see", "no access")])
def test_an_invitation_needs_an_account_and_access(dispatcher, receive, monkeypatch, check, words):
    receive("q", created_at=days_ago(3))
    person = suggestions(dispatcher, "q", time.time()).ids[0]
    monkeypatch.setattr(dispatcher.live.router.site_accounts, check, lambda *_: None)
    with pytest.raises(ConflictError, match=words):
        invite(dispatcher, "q", person, time.time())


def test_undo_withdraws_what_has_not_gone_and_keeps_what_has(dispatcher, receive):
    people = receive("early")
    assert undo(dispatcher, "early", people, None, time.time()) == (people, [])
    assert not (deliver(dispatcher) or dispatcher.assignments.load(time.time()) or len(dispatcher.follow_ups))
    people = receive("late")
    deliver(dispatcher)
    assert undo(dispatcher, "late", people, None, time.time()) == ([], people)
    assert dispatcher.assignments.asked("late") == people


def test_undoing_a_pass_sends_the_message_that_the_pass_had_stopped(dispatcher, receive):
    passer, other = receive("q")
    (replacement,) = dispatcher.pass_on("q", passer, now := time.time())
    dispatcher.notifications.postpone_new("q", now, 30)
    assert deliver(dispatcher) == [other]
    for _ in range(2):
        undo(dispatcher, "q", [replacement["id"]], passer, time.time())
    assert deliver(dispatcher) == [passer]
    assert [(each["id"], each["passed"]) for each in dispatcher.assignees("q")] == [(passer, 0), (other, 0)]


def test_an_action_says_why_it_assigned_nobody_and_can_delay_its_messages(serve, new_question):
    with (
        serving(lambda _: (200, b"", {})) as url,
        serve(limits=LIMITS, notify=url, notify_secret="secret") as client,
    ):
        client.post("/v1/posts", json=new_question(id="q", title="Zymurgy", created_at=days_ago(3)))
        assert (
            len(client.post("/v1/assignments", json={"question": "q", "delay": 600}).json()["assigned"]) == 2
        )
        again = client.post("/v1/assignments", json={"question": "q", "delay": 600}).json()
        assert again == {"assigned": [], "reason": "it already has its full number of people (2)"}
        (question,) = client.get("/v1/backlog?q=zymurgy").json()["questions"]
        assert all(each["delivery"]["at"] > days_ago(-0.005) for each in question["people"])
        assert client.post("/v1/invitations", json={"question": "q", "person": "zzz"}).status_code == 404
        assert client.get("/v1/backlog?state=lost").status_code == 422
