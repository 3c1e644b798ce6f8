"""One turn of the loop: pull what changed, route what is due, deliver, and retrain if that is due."""

import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field

from askwho._util.time import HOUR
from askwho.dispatch.channel_settings import saved_channel
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.outbox import Outbox
from askwho.dispatch.refreshing import Recheck, connector_of, refresh
from askwho.dispatch.settings import DispatchSettings
from askwho.dispatch.unsent import Unsent, open_questions, why_unsent
from askwho.persistence.cached_index import CachedIndex
from askwho.sources.remote.channel import Message
from askwho.sources.remote.http import PlatformError
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.migrations import open_facts
from askwho.store.queues import FollowUps, Notifications

# The last change to the facts that a sync has taken into the index.
_INDEXED_CHANGE = "synced_change"


@dataclass
class SyncReport:
    """What a sync did, or in a dry run would do.

    Attributes:
        pulled: The counts of `pull_into`.
        channel: The name of the channel, or None if there is none.
        outcomes: The counts of `Outbox.outcomes`.
        messages: In a dry run, the messages that would go.
        unsent: In a dry run, the open questions about which none would go.
    """

    pulled: Counter[str]
    channel: str | None
    outcomes: Counter[str] = field(default_factory=Counter)
    messages: list[Message] = field(default_factory=list)
    unsent: list[Unsent] = field(default_factory=list)


class _RollBack(Exception):
    """Ends a dry run's transaction without writing it."""


def sync(directory: Directory, settings: DispatchSettings, dry_run: bool = False) -> SyncReport | None:
    """Sync a connected folder. Returns None, and does nothing, if another process is pulling into it.

    Raises:
        InputError: The folder is not connected, or the pull failed. Nothing was routed or sent then.
    """
    facts = open_facts(directory)
    connector, saved = connector_of(directory, facts), saved_channel(facts)
    channel = "webhook" if settings.notify else saved.name if saved else None
    with directory.locked(wait=dry_run, name="sync") as is_free:
        if not is_free:
            return None
        before = facts.last_change
        try:
            report = SyncReport(refresh(directory, facts, connector, settings.first_wait), channel)
        except PlatformError as error:
            if facts.last_change != before:
                # Opening the cache erases from it the posts of a community that has turned private.
                CachedIndex.open(directory, finish_rebuild=False)
            raise PlatformError(f"the pull failed, so nothing was sent: {error}") from None
        change = facts.last_change
        is_routing = channel is not None and _is_anything_due(facts, settings)
        if not (dry_run or is_routing or change != facts.state(_INDEXED_CHANGE)):
            return report
        live = LiveIndex(directory.name)
        if dry_run:
            _preview(live, settings, report)
        elif is_routing:
            dispatcher = Dispatcher(live, settings)
            with closing(Outbox(dispatcher)) as outbox:
                outbox.recheck = Recheck(directory)
                _route(dispatcher, time.time())
                outbox.send_due()
                report.outcomes = outbox.outcomes
        with directory.locked():
            live.catch_up()
            live.cached.maintain()
        with facts.database.transaction():
            facts.set_state(_INDEXED_CHANGE, change)
    return report


def _is_anything_due(facts: Facts, settings: DispatchSettings) -> bool:
    now = time.time()
    rounds = FollowUps(facts.database).due(now, 1, settings.first_wait * HOUR)
    return bool(rounds or Notifications(facts.database).due(now, 1))


def _route(dispatcher: Dispatcher, now: float) -> None:
    while dispatcher.follow_ups.due(now, 1, dispatcher.config.first_wait * HOUR):
        dispatcher.follow_up(now)


def _preview(live: LiveIndex, settings: DispatchSettings, report: SyncReport) -> None:
    """Route as a real sync would, put the result in the report, and undo it."""
    with suppress(_RollBack), live.writing():
        dispatcher, now = Dispatcher(live, settings), time.time()
        dispatcher.is_previewing = True
        with closing(Outbox(dispatcher)) as outbox:
            questions = open_questions(dispatcher, now)
            _route(dispatcher, now)
            report.messages = outbox.preview()
        named = {
            question["id"]
            for message in report.messages
            for question in message.data.get("questions") or [message.data["question"]]
        }
        report.unsent = [why_unsent(dispatcher, id, now) for id in questions if id not in named]
        raise _RollBack
