"""An index that follows a store of facts, and the snapshot that caches it."""

import os
from typing import Any

from askwho._util.progress import logger
from askwho._util.time import DAY
from askwho.index.build import apply_changes, index_of_facts
from askwho.index.cache.snapshot import (
    MANIFEST,
    Snapshot,
    UnusableCacheError,
    remove_unused_files,
    unused_files,
)
from askwho.index.cache.stamp import code_stamp
from askwho.retrieval.fitted import FittedIndex
from askwho.retrieval.ltr.features.schema import ROW
from askwho.retrieval.settings import Settings
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts
from askwho.store.schema import COMMENTS, DOCUMENTS, NAMES, PEOPLE, POSTS, VOTES, Changes

# Whoever opens a folder applies the changes since its snapshot, so a new snapshot is written after so many.
MAX_UNSAVED_CHANGES = 2000
MAX_UNSAVED_SHARE = 0.02
# Replaced posts stay in the event log until a rebuild, which is due when one update replaces so many.
MAX_REPLACED = 1000
MAX_REPLACED_SHARE = 0.1
# A post that is dated far ahead of the others moves the clock on. Its deletion calls for a rebuild.
MAX_CLOCK_LEAD = 7 * DAY


class CachedIndex:
    """An index that is kept in step with a store of facts, and cached in a snapshot.

    Attributes:
        facts: The store that the index is built from.
        directory: The folder of the store and the snapshot. With None, nothing is cached.
        fitted: The index and its fitted methods.
        change: The number of the last change to the facts that has been applied to the index.
        snapshot: The snapshot that the index was read from or last written to.
    """

    fitted: FittedIndex

    def __init__(self, facts: Facts, directory: Directory | None = None) -> None:
        self.facts, self.directory = facts, directory
        self.change = 0
        self.snapshot: Snapshot | None = None
        self._edition: str | None = None
        self._needs_rebuild = False
        # Whether text was erased in memory for changes that were only staged.
        self._has_erased_for_staged = False

    @classmethod
    def open(cls, directory: Directory, finish_rebuild: bool = True) -> "CachedIndex":
        """Open a folder's index, up to date with its facts. An unusable cache is rebuilt, with a note.

        With `finish_rebuild`, so is one that a killed `index` or `forget` has left behind the facts.
        """
        cached = cls(open_facts(directory), directory)
        cached.load(finish_rebuild)
        return cached

    def load(self, finish_rebuild: bool = True) -> None:
        """Read the snapshot, and apply the changes since. See `open`."""
        directory = self._directory
        try:
            self._read_snapshot()
        except UnusableCacheError:
            with directory.locked():
                try:
                    # The writer that held the lock may have replaced it.
                    self._read_snapshot()
                except UnusableCacheError as fault:
                    self._recover(f"The cache {fault}")
        if self._edition == self.facts.edition:
            self.catch_up()
        if finish_rebuild and (self.is_rebuild_due or unused_files(directory.cache)):
            self._finish_for_killed_writer()
        self.catch_up()

    def _finish_for_killed_writer(self) -> None:
        with self._directory.locked(wait=False) as is_ours:
            if not is_ours:
                return
            if self.is_replaced:
                self.try_snapshot()
            if self.is_rebuild_due:
                self._recover("The cache is out of date")
            elif self._directory.is_writable:
                remove_unused_files(self._directory.cache)

    def _recover(self, cause: str) -> None:
        self.facts.database.check_integrity()
        logger.info("%s: %s, so it is rebuilt from the facts.", self._directory.name, cause)
        self.rebuild()

    @property
    def _directory(self) -> Directory:
        assert self.directory is not None
        return self.directory

    def _stamp(self) -> dict[str, Any]:
        return {
            "code": code_stamp("index", "retrieval"),
            "features": list(ROW.names or ()),
            "store": self.facts.state("store_id"),
        }

    def try_snapshot(self) -> bool:
        """Swap in the folder's snapshot. Returns False, and keeps the index, if that cannot be read."""
        try:
            self._read_snapshot()
        except UnusableCacheError:
            return False
        return True

    def _read_snapshot(self) -> None:
        snapshot = Snapshot.read(self._directory.cache, self._stamp())
        state = snapshot.state
        if state["change"] > self.facts.last_change:
            raise UnusableCacheError("is ahead of the facts")
        self.fitted = FittedIndex(state["index"], Settings(**state["settings"]), state["methods"])
        self.change, self._edition, self._needs_rebuild = state["change"], state["edition"], state["is_worn"]
        self.snapshot = snapshot

    def rebuild(self) -> None:
        """Build the index from the facts, train it and cache it. The caller holds the directory's lock."""
        is_cached = self.directory is not None and self.directory.is_writable
        if is_cached:
            self.facts.compact()
        with self.facts.database.transaction(writing=False):
            change, edition = self.facts.last_change, self.facts.edition
            settings = Settings.stored(self.facts.state("settings"))
        index = index_of_facts(
            self.facts,
            change,
            settings.language,
            settings.activity == "reputation",
            settings.topics,
            settings.seed,
        )
        self.facts.written = None
        self.fitted = FittedIndex(index, settings)
        self.change, self._edition, self._needs_rebuild, self.snapshot = change, edition, False, None
        if is_cached:
            self.write_snapshot()
        else:
            self.fitted.prepare()

    def adopt(self, other: "CachedIndex", change: int) -> None:
        """Cache the index of another store, which holds the same posts as this one did at `change`."""
        self.fitted, self._needs_rebuild = other.fitted, other._needs_rebuild
        self.change, self._edition = change, self.facts.edition
        self._save()
        if self.facts.last_change != change:
            # The service has written meanwhile. Opening the snapshot erases what it deleted.
            CachedIndex(self.facts, self.directory).load(finish_rebuild=False)

    def write_snapshot(self) -> None:
        """Cache the index as it stands. The caller holds the directory's lock."""
        self.snapshot = None
        self.catch_up()
        self._save()
        # The service may have deleted a post while the snapshot was being written.
        self.catch_up()

    def _save(self) -> None:
        index = self.fitted.index
        # The index is written while the router is still being trained.
        with self.fitted.preparing() as methods:
            state = {
                "index": index,
                "methods": methods,
                "settings": vars(self.fitted.settings),
                "change": self.change,
                "edition": self._edition,
                "is_worn": self._needs_rebuild,
                "position": index.position,
                "refreshed": index.refreshed,
            }
            self.snapshot = Snapshot.write(self._directory.cache, state, self._stamp())

    def catch_up(self) -> None:
        """Apply what has been written to the facts since `change`."""
        tables = (POSTS, COMMENTS, DOCUMENTS, NAMES, PEOPLE) + ((VOTES,) if self._uses_votes else ())
        changes, last = self.facts.changes_after(self.change, tables)
        self.apply(changes)
        self.change = last

    def apply(self, changes: Changes) -> None:
        """Apply changed rows to the index in memory. Applying a row a second time changes nothing.

        Deleted text is erased from the snapshot too; within a transaction, that waits for `erase_on_disk`.
        """
        index = self.fitted.index
        replaced = apply_changes(index, self.facts, changes, self._uses_votes) if any(changes.values()) else 0
        if replaced:
            self._needs_rebuild |= replaced > max(MAX_REPLACED, MAX_REPLACED_SHARE * len(index.history.ids))
            self._needs_rebuild |= index.clock > index.last_post_at + MAX_CLOCK_LEAD
        self.erase_on_disk()

    def take_staged(self, changes: Changes) -> None:
        """Apply rows that have been staged, and retrain if the schedule says so."""
        if self.directory is None:
            # A temporary store has no other readers to hide them from.
            with self.facts.database.transaction():
                self.facts.publish()
                Merges(self.facts).refresh()
            self.maintain()
        else:
            self.apply(changes)
            self._refresh()

    def _refresh(self) -> None:
        """Retrain if the schedule says so, without the questions that have been assigned."""
        if self.fitted.index.is_refresh_due:
            self.fitted.index.history.set_assigned(Assignments(self.facts).first_times())
            self.fitted.refresh()

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker needs the index alone."""
        return {"fitted": self.fitted, "facts": None}

    def erase_on_disk(self) -> None:
        """Erase from the snapshot what has been erased in memory, once the deletions are certain."""
        if self.facts.database.in_transaction:
            return
        erased = self.fitted.index.history.uses.take_erased()
        if self.facts.has_staged:
            self._has_erased_for_staged |= bool(erased)
        elif self.snapshot is not None and self._directory.is_writable:
            self.snapshot.erase(erased)

    def snapshot_status(self) -> tuple[int, int] | None:
        """A cheap value that changes whenever the snapshot on disk does."""
        try:
            status = os.stat(self._directory.cache / MANIFEST)
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns

    @property
    def _uses_votes(self) -> bool:
        return self.fitted.settings.activity == "reputation"

    @property
    def is_replaced(self) -> bool:
        """Whether another process has written a snapshot since this one was read."""
        return self.snapshot is not None and not self.snapshot.is_current()

    @property
    def is_rebuild_due(self) -> bool:
        # With no answer or document left there is nothing to build, and the old index lists nobody.
        return (
            self._needs_rebuild or self._edition != self.facts.edition
        ) and self.facts.has_somebody_to_ask()

    @property
    def unsaved_changes(self) -> int:
        """A measure of the work that opening the folder takes: rows and events since the snapshot."""
        if self.snapshot is None:
            return self.change
        saved = self.snapshot.state
        return int(max(self.change - saved["change"], self.fitted.index.position - saved["position"]))

    def maintain(self, retrain: bool = True, compact: bool = False) -> None:
        """Rebuild, retrain or write a snapshot, whichever is due. The caller holds the directory's lock.

        With `compact`, a snapshot is written however few the changes since the last one are.
        """
        self.catch_up()
        if self.is_rebuild_due:
            self.rebuild()
            return
        if retrain:
            self._refresh()
        if self.directory is None:
            return
        self.facts.compact()
        index = self.fitted.index
        has_many_changes = self.unsaved_changes > max(MAX_UNSAVED_CHANGES, MAX_UNSAVED_SHARE * index.position)
        if (
            compact
            or has_many_changes
            or self.snapshot is None
            or self.snapshot.state["refreshed"] != index.refreshed
        ):
            self.write_snapshot()
        elif self.is_replaced or self._has_erased_for_staged:
            # Opening it applies the deletions to the snapshot that is current.
            CachedIndex(self.facts, self.directory).load(finish_rebuild=False)
        self._has_erased_for_staged = False
