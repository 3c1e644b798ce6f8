"""Writing snapshots, retraining and rebuilding, in another process that runs this module."""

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
    from askwho.service.live_index import LiveIndex

# Whoever opens the folder applies the changes that are not in its snapshot.
MOST_UNSAVED = 500
MOST_UNSAVED_SHARE = 0.002
# Each swap starts with cold pages, so a busy service writes snapshots no more often than this.
SECONDS_BETWEEN_SNAPSHOTS = 120
PAUSE_AFTER_FAILURE = 300
_RETRAIN = "retrain"


class Maintenance:
    """Starts the other process when there is work for it."""

    def __init__(self, live: "LiveIndex", retraining: bool) -> None:
        self.live, self.retraining = live, retraining
        self.failures = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._not_before = self._started = 0.0

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def check(self) -> None:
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
            # In a session of its own, Ctrl-C reaches the service alone, which then ends it.
            self._process = subprocess.Popen(
                command + [_RETRAIN] * self.retraining, stdin=subprocess.DEVNULL, start_new_session=True
            )

    def _is_due(self) -> bool:
        live, index = self.live, self.live.router.index
        is_long = live.cached.unsaved_changes >= max(MOST_UNSAVED, MOST_UNSAVED_SHARE * index.position)
        return (
            (is_long and time.time() >= self._started + SECONDS_BETWEEN_SNAPSHOTS)
            or (self.retraining and index.is_refresh_due)
            or live.is_cache_unusable
            or live.is_behind
            or live.cached.is_rebuild_due
        )

    def stop(self) -> None:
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
