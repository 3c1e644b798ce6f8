"""Folding received posts into the index's snapshot, and retraining. Another process does it: upkeep.py DIR"""

import os
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from askwho.index.folder import Folder
from askwho.progress import logger
from askwho.retrieval.router import Router

if TYPE_CHECKING:
    from askwho.service.store import Store

# Whoever opens the folder replays the posts that are not in its snapshot.
MOST_UNFOLDED = 500
MOST_UNFOLDED_SHARE = 0.002
# Each swap starts with cold pages, so a busy service folds no more often than this.
SECONDS_BETWEEN_FOLDS = 120
PAUSE_AFTER_FAILURE = 300
_RETRAIN = "retrain"


class Upkeep:
    def __init__(self, store: "Store", retraining: bool) -> None:
        self.store, self.retraining = store, retraining
        self.failures = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._not_before = self._started = 0.0

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def check(self) -> None:
        is_running = self.is_running
        self.store.catch_up()
        if is_running:
            return
        if self._process is not None and self._process.returncode:
            logger.warning("Saving or retraining the index failed. The old one goes on serving.")
            self.failures, self._not_before = self.failures + 1, time.time() + PAUSE_AFTER_FAILURE
        self._process = None
        index = self.store.router.index
        retrains = self.retraining and index.is_refresh_due
        is_long = self.store.router.unfolded >= max(MOST_UNFOLDED, MOST_UNFOLDED_SHARE * index.position)
        is_long &= time.time() >= self._started + SECONDS_BETWEEN_FOLDS
        if (retrains or is_long) and time.time() >= self._not_before:
            self._started = time.time()
            command = [sys.executable, "-P", "-m", __name__, self.store.folder, *[_RETRAIN] * retrains]
            # In a session of its own, Ctrl-C reaches the service alone, which then ends it.
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()


def _fold(folder: str, retrain: bool) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    with Folder(folder).locked():
        router = Router.load(folder)
        if retrain:
            router.refresh()
        router.save(folder)


if __name__ == "__main__":
    _fold(sys.argv[1], _RETRAIN in sys.argv[2:])
