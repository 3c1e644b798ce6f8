"""Writes snapshots, retrains and rebuilds in a child process, which runs this module as a script."""

import os
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from askwho._util.progress import logger
from askwho.index.cache.snapshot import remove_unused_files
from askwho.persistence.cached_index import CachedIndex
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts

if TYPE_CHECKING:
    from askwho.dispatch.live_index import LiveIndex

# Opening a folder replays the changes since its snapshot. A new one is due when they reach both limits.
MAX_UNSAVED = 500
MAX_UNSAVED_SHARE = 0.002
# A new snapshot is slow until its memory-mapped pages have been read, so swaps are kept this far apart.
SECONDS_BETWEEN_SNAPSHOTS = 120
PAUSE_AFTER_FAILURE = 300
_RETRAIN = "retrain"


class Maintenance:
    """Starts and watches the child process. `failures` counts the times that it has failed."""

    def __init__(self, live: "LiveIndex", retraining: bool) -> None:
        self.live, self.retraining = live, retraining
        self.failures = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._not_before = self._started = 0.0

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def check(self) -> None:
        """Swap in the snapshot of a child that has finished, and start a new child if work is due."""
        is_running = self.is_running
        self.live.catch_up()
        if is_running:
            return
        if self._process is not None and self._process.returncode:
            logger.warning("Saving or retraining the index failed. The old one goes on serving.")
            self.failures, self._not_before = self.failures + 1, time.time() + PAUSE_AFTER_FAILURE
        self._process = None
        if time.time() >= self._not_before and self._is_due():
            with self.live.directory.locked(wait=False) as is_free:
                if not is_free:
                    return  # Whoever holds the lock is about to write a snapshot.
            self._started = time.time()
            command = [sys.executable, "-P", "-m", __name__, str(self.live.directory.path)]
            if self.retraining:
                command.append(_RETRAIN)
            # A new session keeps Ctrl-C from reaching the child. The service ends it in `stop`.
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def _is_due(self) -> bool:
        live, index = self.live, self.live.router.index
        has_many_changes = live.cached.unsaved_changes >= max(MAX_UNSAVED, MAX_UNSAVED_SHARE * index.position)
        return (
            (has_many_changes and time.time() >= self._started + SECONDS_BETWEEN_SNAPSHOTS)
            or (self.retraining and index.is_refresh_due)
            or live.is_cache_unusable
            or live.is_behind
            or live.cached.is_rebuild_due
        )

    def stop(self) -> None:
        """End the child process, and remove the files that it left unfinished."""
        if self._process is None:
            return
        self._process.kill()
        self._process.wait()
        with self.live.directory.locked(wait=False) as is_free:
            if is_free:
                remove_unused_files(self.live.directory.cache)


def _maintain(directory: Directory, retrain: bool) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    with directory.locked():
        cached = CachedIndex(open_facts(directory), directory)
        cached.load(finish_rebuild=False)
        cached.maintain(retrain, compact=True)


if __name__ == "__main__":
    _maintain(Directory(sys.argv[1]), _RETRAIN in sys.argv[2:])
