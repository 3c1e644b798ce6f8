"""Runs independent pieces of work on this machine's threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

Result = TypeVar("Result")

# The client of the cluster that `askwho.cluster` has connected to, if any.
dask_client: ContextVar[Any] = ContextVar("client", default=None)
_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)
_MAX_THREADS = 4


def workers() -> int:
    """Return the number of processes that can run Python code at once."""
    return 1 if (client := dask_client.get()) is None else max(len(client.nthreads()), 1)


def workers_share(path: Path | None) -> bool:
    """Return whether there is a cluster, and all its workers see this very file under the same path."""
    if path is None or (client := dask_client.get()) is None:
        return False
    path = path.resolve()
    return set(client.run(_identity, path).values()) == {_identity(path)}


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what tells a file from a copy of it, or None if it cannot be read."""
    return (path.stat().st_ino, path.stat().st_size) if os.access(path, os.R_OK) else None


def spread(work: Callable[..., Result], pieces: Iterable[Any], *shared: Any) -> Iterator[Result]:
    """Yield `work(*shared, piece)` for each piece, in order, using the Dask cluster if there is one.

    Only a few pieces are in memory at a time.
    """
    return _spread(dask_client.get(), work, iter(pieces), shared)


def on_threads(work: Callable[..., Result], pieces: Iterable[Any], *shared: Any) -> Iterator[Result]:
    """Do as `spread` does, but always on this machine's threads."""
    return _spread(None, work, iter(pieces), shared)


@contextmanager
def in_background(task: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Run a task on another thread during the block, and wait for it at the end.

    If the block fails or is interrupted, the task ends at its next call of `stop_if_cancelled`.
    """
    context, cancelled = copy_context(), Event()
    context.run(_cancelled.set, cancelled)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(context.run, task)
        try:
            yield future
            future.result()
        finally:
            cancelled.set()


def stop_if_cancelled() -> None:
    """Raise `CancelledError` in a task of `in_background` that nobody waits for any more."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError


def _spread(
    client: Any, work: Callable[..., Result], pieces: Iterator[Any], shared: tuple
) -> Iterator[Result]:
    first = list(islice(pieces, 2))
    if len(first) < 2:
        yield from (work(*shared, piece) for piece in first)
    elif client is None:
        threads = min(os.cpu_count() or 1, _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield from _in_order(
                (pool.submit(work, *shared, piece) for piece in chain(first, pieces)), threads
            )
    else:
        # Every worker gets a copy, so that losing one of them loses nothing.
        copies = client.scatter([_Parcel(shared)], broadcast=True, hash=False)[0]
        futures = (
            client.submit(_unwrap, work, copies, _Parcel(piece), pure=False) for piece in chain(first, pieces)
        )
        yield from _in_order(futures, 2 * sum(client.nthreads().values()))


def _in_order(futures: Iterator[Any], ahead: int) -> Iterator[Any]:
    """Yield the futures' results in order, submitting at most `ahead` of them in advance."""
    running = deque(islice(futures, ahead))
    while running:
        running.extend(islice(futures, 1))
        yield running.popleft().result()


class _Parcel:
    """Keeps Dask from looking for tasks inside lists and tuples."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unwrap(work: Callable[..., Result], shared: _Parcel, piece: _Parcel) -> Result:
    return work(*shared.content, piece.content)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS to the calling thread. Our matrices are small, and its threads would compete with ours."""
    import scipy.linalg  # noqa: F401 (loaded first, so that its BLAS is limited too)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")
