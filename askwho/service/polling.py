"""Pulls a connected community on a timer, in a thread of its own, so that no request waits for it."""

import threading

from askwho._util.progress import logger
from askwho.dispatch.refreshing import connector_of, refresh
from askwho.errors import InputError
from askwho.store.directory import Directory


class Poller:
    """Keeps a folder's facts up to date during a `with` block. To the service it is just another writer.

    Args:
        directory: A connected folder.
        seconds: The pause between two pulls.
        first_wait: The hours that a question waits before anybody is asked.

    Attributes:
        is_current: Whether the latest pull has ended well. Otherwise nothing may be routed or sent.
    """

    def __init__(self, directory: Directory, seconds: float, first_wait: float) -> None:
        self.directory, self.seconds, self.is_current = directory, seconds, False
        self._first_wait = first_wait
        self._facts = directory.connect()
        self._connector = connector_of(directory, self._facts)
        self._stopped = threading.Event()

    def __enter__(self) -> None:
        # A pull may be waiting out a rate limit, and loses nothing if the process ends under it.
        threading.Thread(target=self._run, name="pull", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            self.is_current = False
            try:
                with self.directory.locked(name="sync"):
                    refresh(self.directory, self._facts, self._connector, self._first_wait)
                self.is_current = True
            except Exception as error:
                message = "The pull failed, so nothing is sent until one succeeds: %s"
                logger.warning(message, error, exc_info=not isinstance(error, InputError))
            self._stopped.wait(self.seconds)
