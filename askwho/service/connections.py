"""Closes connections that stall, so that they cannot use up the process's file descriptors."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# The time from a connection's opening, or from its last response, until its next response must be ready.
REQUEST_SECONDS = 30.0
# This stays below the usual limit of 1,024 open files.
MAX_CONNECTIONS = 800


class TimedProtocol(HttpToolsProtocol):
    """Uvicorn's HTTP protocol with a deadline for each request, which sending slowly does not extend.

    Uvicorn itself only closes a connection that is silent after a response. When there are too many
    connections, the one that has gone longest without a response is closed early.
    """

    # In order of deadline.
    _deadlines: ClassVar[dict["TimedProtocol", asyncio.TimerHandle]] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._renew_deadline()
        if len(self._deadlines) > MAX_CONNECTIONS:
            next(iter(self._deadlines))._drop()

    def on_response_complete(self) -> None:
        if self in self._deadlines:
            self._renew_deadline()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_deadline()
        super().connection_lost(exc)

    def _renew_deadline(self) -> None:
        self._cancel_deadline()
        self._deadlines[self] = self.loop.call_later(REQUEST_SECONDS, self._drop)

    def _cancel_deadline(self) -> None:
        if deadline := self._deadlines.pop(self, None):
            deadline.cancel()

    def _drop(self) -> None:
        self._cancel_deadline()
        # `close` would wait for a client that does not read.
        self.transport.abort()
