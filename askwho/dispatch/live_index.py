"""The index that is being served. A post is stored on disk before it is acknowledged."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from askwho.assignment.recording import own_limits
from askwho.dispatch.errors import NotFoundError
from askwho.errors import InputError
from askwho.index.analysis.analyser import Analyser
from askwho.index.corpus.batch import QUESTION, batches_of
from askwho.index.corpus.event_log import NEWEST
from askwho.index.corpus.history import History
from askwho.index.structures.string_pool import ABSENT
from askwho.persistence.cached_index import CachedIndex
from askwho.router import Router
from askwho.sources.formats.builder import HOLD, Row
from askwho.sources.reader import read_post
from askwho.store.access import take_out_repository
from askwho.store.assignments import Assignments
from askwho.store.database import BusyError
from askwho.store.directory import Directory
from askwho.store.holds import take_out_threads
from askwho.store.ingest import Incoming, update_facts
from askwho.store.rows import iso_time, json_of, latest_believable_time, post_of
from askwho.store.schema import Changes, Hold, Post, milliseconds

# A write that waits for another process blocks every request, so it fails after this long.
BUSY_TIMEOUT_SECONDS = 10
# More changes than this are left to the process that made them, whose snapshot is swapped in later.
MAX_CHANGES_TO_APPLY = 2000
_OUTCOMES = ("ignored", "deleted", "edited", "new", "repeated")


def iso_timestamp(seconds: float) -> str:
    """Format seconds since 1970 as an ISO 8601 timestamp in UTC."""
    return iso_time(milliseconds(seconds))


class LiveIndex:
    """A router that is kept up to date with its folder. `loads` counts the snapshots that it has read."""

    def __init__(self, folder: str) -> None:
        self.directory = Directory(folder)
        self.cached = CachedIndex.open(self.directory)
        self.router = Router(self.cached)
        self.facts, self.database = self.cached.facts, self.cached.facts.database
        self.database.wait_for_writers(BUSY_TIMEOUT_SECONDS)
        self.assignments = Assignments(self.facts)
        self.loads = 1
        # Whether the snapshot cannot be read, so that another process has to rebuild it.
        self.is_cache_unusable = False
        self._last_version: tuple[object, ...] | None = None
        # Whether the index in memory may hold a post whose transaction failed.
        self._needs_reload = self._has_applied = False
        self.router.warm_up()
        # Load the indexing kernels now, so that the first post does not wait for them.
        History(Analyser()).append(batches_of([Post("1", None, None, 0)]))

    @property
    def is_behind(self) -> bool:
        """Whether too many changes are waiting for them to be applied between two requests."""
        return self.facts.last_change - self.cached.change > MAX_CHANGES_TO_APPLY

    def catch_up(self) -> None:
        """Take in what other processes have written: posts, limits, or a new snapshot.

        While one of them is in the middle of a transaction, the index goes on as it is.
        """
        with self.without_waiting(), suppress(BusyError):
            self._catch_up()
            self.cached.erase_on_disk()

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        """Run a block in which the store raises `BusyError` at once instead of waiting for a writer."""
        self.database.wait_for_writers(0)
        try:
            yield
        finally:
            self.database.wait_for_writers(BUSY_TIMEOUT_SECONDS)

    def _version(self) -> tuple[object, ...]:
        """Return a value that changes whenever another process writes to the facts or the snapshot."""
        return self.database.value("PRAGMA data_version"), self.cached.snapshot_status()

    def _catch_up(self) -> None:
        if self._version() == self._last_version:
            return
        with self.database.transaction(writing=False):
            version = self._version()
            if self._needs_reload or self.cached.is_replaced:
                self.is_cache_unusable = not self.cached.try_snapshot()
                if not self.is_cache_unusable:
                    self._needs_reload = False
                    self.loads += 1
            if not self.is_behind:
                self.cached.catch_up()
            self.router.preferences = own_limits(self.facts)
            self._last_version = version

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Run a block as one transaction, on an index that is up to date.

        The index in memory cannot be rolled back. If the block fails after a post was applied to it,
        the next request reloads it from disk.
        """
        self._has_applied = False
        try:
            with self.database.transaction():
                self._catch_up()
                yield
        except BaseException:
            if self._has_applied:
                self._needs_reload, self._last_version = True, None
            raise
        self.cached.erase_on_disk()

    def receive(self, given: Row, seen_at: float | None = None) -> tuple[str, str]:
        """Store a post and apply it to the index. Call this within `writing`.

        Args:
            given: A row of the posts table. Under the key `HOLD` it may set or lift a hold.
            seen_at: The current time in seconds if the post came from a webhook, and otherwise None.

        Returns:
            The post's id, and its outcome: "new", "edited", "deleted", "repeated" or "ignored".
        """
        post = post_of(read_post(given))._replace(received=1)
        dates = (post.created_at, post.updated_at, post.closed_at, post.deleted_at)
        if max(filter(None, dates), default=0) > latest_believable_time(time.time()):
            raise InputError("a date is in the future: check the sender's clock")
        was_current = self.cached.change == self.facts.last_change
        hold = Hold(post.id, given[HOLD]) if HOLD in given else None
        incoming = Incoming.of_post(post, None if seen_at is None else milliseconds(seen_at), hold)
        counts, changes = update_facts(self.facts, incoming)
        if counts.own:
            return post.id, "ignored"
        self._apply(changes, was_current)
        return post.id, next(outcome for outcome in _OUTCOMES if getattr(counts, outcome))

    def take_out(self, questions: Collection[str], now: float) -> None:
        """Remove threads that are deleted or no longer public. Call this within `writing`."""
        was_current = self.cached.change == self.facts.last_change
        self._apply(take_out_threads(self.facts, questions, milliseconds(now)), was_current)

    def take_out_repository(self, site_prefix: str, prefix: str, now: float) -> None:
        """Remove a repository that is no longer public. Call this within `writing`."""
        was_current = self.cached.change == self.facts.last_change
        self._apply(take_out_repository(self.facts, site_prefix, prefix, milliseconds(now)), was_current)

    def _apply(self, changes: Changes, was_current: bool) -> None:
        """Apply rows that have just been written. `was_current` says that the index lacks no others."""
        self._has_applied = True
        self.cached.apply(changes)
        if was_current:
            self.cached.change = self.facts.last_change

    def row_of(self, id: str) -> int:
        """The row of a post's newest version in the index, or `ABSENT`."""
        history = self.router.index.history
        number = history.ids.number(id)
        return ABSENT if number == ABSENT else int(history.links.array[number, NEWEST])

    def require_question(self, id: str) -> None:
        """Raise `NotFoundError` unless a question has this id. A deleted question counts."""
        row = self.row_of(id)
        if row != ABSENT and self.router.index.history.posts.array["kind"][row] == QUESTION:
            return
        # A rebuilt index leaves deleted questions out.
        if (post := self.facts.post(id)) is None or post.parent_id is not None:
            raise NotFoundError(f"no question has the id {id!r}")

    def post(self, id: str) -> Row | None:
        """A post as a row of the posts table. A deleted one has no text."""
        post = self.facts.post(id)
        return None if post is None else json_of(post)
