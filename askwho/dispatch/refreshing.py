"""Brings a connected folder's facts up to date with its community, and records how that went."""

import asyncio
import os
import threading
import time
from collections import Counter

from askwho._util.time import DAY, HOUR
from askwho.dispatch.pulling import RECENT, pull_into, reread
from askwho.errors import InputError
from askwho.sources.formats.connectors import connector_for
from askwho.sources.remote.connector import Connector
from askwho.store.connection import connection_of, least_recently_read, mark_read, record_sync
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.queues import FollowUps
from askwho.store.schema import milliseconds

# A pull cannot see every edit and deletion, so questions of this age are read again, so many at a time.
REREAD_AGE = 14 * DAY
REREADS_PER_SYNC = 20
# The people of one round are told within moments, and one reading of the question serves them all.
FRESH_SECONDS = 5


def connector_of(directory: Directory, facts: Facts) -> Connector:
    """Return the connector of a connected folder, with its keys from the environment."""
    if (connection := connection_of(facts)) is None or not connection.is_complete:
        raise InputError(
            f"{directory.name}: is not connected; run: askwho connect URL --out {directory.name}"
        )
    return connector_for(connection.url, connection.platform, os.environ)


def refresh(directory: Directory, facts: Facts, connector: Connector, first_wait: float) -> Counter[str]:
    """Pull what has changed, and read some recent and open threads again. Returns what changed.

    Questions that have gone unrouted for long after their `first_wait` hours become history, so that no
    backlog is sent when a channel is added or an outage ends.

    The caller holds the folder's "sync" lock. A failure is recorded, and raised.
    """
    now = time.time()
    since = milliseconds(now - REREAD_AGE)
    try:
        # They are chosen first, so that a question that this pull brings is not read twice.
        questions = least_recently_read(facts, since, REREADS_PER_SYNC)
        counts = pull_into(directory, connector)
        counts += reread(facts, connector, questions)
    except Exception as error:
        # Only our own messages are known to hold no secret.
        record_sync(facts, now, str(error) if isinstance(error, InputError) else type(error).__name__)
        raise
    FollowUps(facts.database).drop_unstarted(now - first_wait * HOUR - RECENT)
    mark_read(facts, questions, since, now)
    record_sync(facts, now, None)
    return counts


class Recheck:
    """The outbox's hook that reads questions again just before their notifications go.

    It works in another thread, with its own connections to the store and to the platform.
    """

    def __init__(self, directory: Directory) -> None:
        self._facts = directory.connect()
        self._connector = connector_of(directory, self._facts)
        self._lock = threading.Lock()
        self._fresh_until: dict[str, float] = {}

    async def __call__(self, questions: list[str]) -> None:
        await asyncio.to_thread(self._reread, questions)

    def _reread(self, questions: list[str]) -> None:
        with self._lock:
            now = time.monotonic()
            self._fresh_until = {id: until for id, until in self._fresh_until.items() if until > now}
            stale = [id for id in dict.fromkeys(questions) if id not in self._fresh_until]
            reread(self._facts, self._connector, stale)
            self._fresh_until |= dict.fromkeys(stale, time.monotonic() + FRESH_SECONDS)
