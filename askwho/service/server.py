"""Runs the service under uvicorn in this process."""

import gc
import socket
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from starlette.types import ASGIApp

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.service.connections import TimedProtocol
from askwho.sources import Summary
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts


def _listen(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {config.host}, port {config.port} ({error.strerror}): choose another"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_settings(app: ASGIApp) -> uvicorn.Config:
    """Return the settings with which uvicorn serves the application."""
    return uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        http=TimedProtocol,
    )


def run(config: Config) -> None:
    # Migrating an older folder takes serve.lock too, so it must happen before the lock is held.
    """Serve an index until the process is stopped.

    Raises:
        InputError: The folder holds no index, another service is using it, or the port is taken.
    """
    open_facts(Directory(config.folder))
    lock = FileLock(Path(config.folder, "serve.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"{config.folder}: another `askwho serve` is using this folder; stop that one"
        ) from None
    # Reading each post would otherwise print a summary.
    logger.addFilter(lambda record: not isinstance(next(iter(record.args or ()), None), Summary))
    with lock:
        app, listener = make_app(config), _listen(config)
        host = f"[{config.host}]" if ":" in config.host else config.host
        print(f"Serving {config.folder} at http://{host}:{listener.getsockname()[1]}", flush=True)
        # The index lives as long as the process, so the garbage collector need not scan it again.
        gc.freeze()
        uvicorn.Server(server_settings(app)).run([listener])
