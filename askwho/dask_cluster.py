"""Connects to a Dask cluster, so that indexing and evaluation run on its workers."""

from collections.abc import Iterator
from contextlib import contextmanager

from askwho._util.parallel import dask_client
from askwho.errors import InputError


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the work that is started within the `with` block to a Dask cluster.

    Args:
        address: The scheduler's address. With None, the work stays on this machine.

    Raises:
        InputError: If Dask is not installed, or the scheduler does not answer or has no workers.
    """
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
        token = dask_client.set(client)
        try:
            yield
        finally:
            dask_client.reset(token)
