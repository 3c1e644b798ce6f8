"""One turn of the loop: pull what changed, route what is due, deliver, and retrain if that is due."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from askwho._util.time import HOUR
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.outbox import Outbox
from askwho.dispatch.pulling import RECENT
from askwho.dispatch.refreshing import connector_of, refresh
from askwho.dispatch.settings import DispatchSettings
from askwho.errors import InputError
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts


@dataclass
class SyncReport:
    """What a sync did, or in a dry run would do."""

    pulled: Counter[str]
    outcomes: Counter[str] = field(default_factory=Counter)
    preview: list[Any] = field(default_factory=list)


class _RollBack(Exception):
    """Ends a dry run's transaction without writing it."""


def sync(directory: Directory, settings: DispatchSettings, dry_run: bool = False) -> SyncReport | None:
    facts = open_facts(directory)
    connector = connector_of(directory, facts)
    with directory.locked(wait=False, name="sync") as is_free:
        if not is_free:
            return None
        report = SyncReport(refresh(directory, facts, connector))
        live = LiveIndex(directory.name)
        dispatcher = Dispatcher(live, settings)
        outbox = Outbox(dispatcher)
        now = time.time()
        if dry_run:
            with suppress(_RollBack), live.writing():
                dispatcher.is_previewing = True
                _route(dispatcher, now)
                report.preview = outbox.preview()
                raise _RollBack
        elif outbox.channel:
            _route(dispatcher, now)
            outbox.send_due()
            report.outcomes = outbox.outcomes
        with directory.locked():
            live.cached.maintain()
    return report


def _route(dispatcher: Dispatcher, now: float) -> None:
    first_wait = dispatcher.config.first_wait * HOUR
    dispatcher.follow_ups.drop_unstarted(now - first_wait - RECENT)
    while dispatcher.follow_ups.due(now, 1, first_wait):
        dispatcher.follow_up(now)
