"""Work that splits into independent pieces: done on this machine's threads, or on a Dask cluster."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

from askwho.errors import InputError

Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)
_MOST_THREADS = 4


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within the block, shards go to the workers of the Dask scheduler at this address."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: in askwho's folder, run pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}: start one with `dask scheduler`") from None
    with client:
        if not client.nthreads():
            raise InputError(
                f"the scheduler at {address} has no workers: start some with `dask worker {address}`"
            )
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def workers() -> int:
    """How many shards can run Python code at once."""
    return 1 if (client := _client.get()) is None else max(len(client.nthreads()), 1)


def spread(work: Callable[..., Result], pieces: Iterable[Any], *shared: Any) -> Iterator[Result]:
    """`work(*shared, piece)` for each piece, in order, with only a few pieces in memory at a time."""
    return _spread(_client.get(), work, iter(pieces), shared)


def on_threads(work: Callable[..., Result], pieces: Iterable[Any], *shared: Any) -> Iterator[Result]:
    """As `spread`, for pieces that are too small to send anywhere."""
    return _spread(None, work, iter(pieces), shared)


def _spread(
    client: Any, work: Callable[..., Result], pieces: Iterator[Any], shared: tuple
) -> Iterator[Result]:
    first = list(islice(pieces, 2))
    if len(first) < 2:
        yield from (work(*shared, piece) for piece in first)
    elif client is None:
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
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


def release_memory() -> None:
    """Hand freed memory back. glibc would keep it, which on a large site comes to a gigabyte."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
