"""Pulls a connected community on a timer, in a thread of its own, so that no request waits for it."""

import threading

from askwho._util.progress import logger
from askwho.dispatch.refreshing import connector_of, refresh
from askwho.errors import InputError
from askwho.store.directory import Directory


class Poller:
    """Keeps a folder's facts up to date. The service takes them in as it does any other writer's.

    Args:
        directory: A connected folder.
        seconds: The pause between two pulls.

    Attributes:
        is_current: Whether the latest pull succeeded. Until one has, nothing may be routed or sent.
    """

    def __init__(self, directory: Directory, seconds: float) -> None:
        self.directory, self.seconds, self.is_current = directory, seconds, False
        self._facts = directory.connect()
        self._connector = connector_of(directory, self._facts)
        self._stopped = threading.Event()

    def start(self) -> None:
        # A pull may be waiting out a rate limit, and loses nothing if the process ends under it.
        threading.Thread(target=self._run, name="pull", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                with self.directory.locked(name="sync"):
                    refresh(self.directory, self._facts, self._connector)
                self.is_current = True
            except Exception as error:
                self.is_current = False
                message = "The pull failed, so nothing is sent until one succeeds: %s"
                logger.warning(message, error, exc_info=not isinstance(error, InputError))
            self._stopped.wait(self.seconds)
