"""The outbox, with a channel that keeps its messages in memory."""

import time

import pytest

from askwho import Limits, Preferences
from askwho._util.time import DAY
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.outbox import Outbox
from askwho.service.config import Config
from askwho.sources.remote.channel import Channel, DeliveryError


class MemoryChannel(Channel):
    name = "memory"

    def __init__(self, is_down=False):
        self.is_down, self.messages = is_down, []

    def send(self, message):
        if self.is_down:
            raise DeliveryError("down")
        self.messages.append(message)


@pytest.fixture
def dispatcher(folder, new_question):
    """A dispatcher that has assigned the question `q` to three people."""
    config = Config(
        str(folder),
        limits=Limits(3, needs_evidence=False, active_days=0, min_chance=0),
        notify="http://127.0.0.1/unused",
        notify_secret="secret",
    )
    dispatcher = Dispatcher(LiveIndex(str(folder)), config)
    with dispatcher.live.writing():
        dispatcher.receive(new_question(id="q", parent_id=None), time.time())
    return dispatcher


def test_somebody_who_has_passed_or_opted_out_since_is_not_notified(dispatcher):
    passed, opted_out, willing = dispatcher.assignments.asked("q")
    dispatcher.assignments.record_pass("q", passed)
    dispatcher.set_preferences(opted_out, Preferences(opt_out=True))
    outbox = Outbox(dispatcher, MemoryChannel())
    outbox.send_due()
    assert [message.data["person"]["id"] for message in outbox.channel.messages] == [willing]
    assert outbox.outcomes == {"sent": 1, "withdrawn": 2} and len(dispatcher.notifications) == 0


def test_a_failing_notification_is_retried_for_three_days(dispatcher, monkeypatch):
    outbox, start = Outbox(dispatcher, MemoryChannel(is_down=True)), time.time()
    for days, still_queued in ((0.1, 3), (2.9, 3), (3.1, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: start + days * DAY)
        outbox.send_due()
        assert len(dispatcher.notifications) == still_queued
    assert outbox.outcomes == {"failed": 6, "abandoned": 3}
