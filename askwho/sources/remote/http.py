"""The HTTP client that every platform uses: timeouts, retries of reads, and a limit on the request rate."""

import time
from collections.abc import Mapping
from importlib.metadata import version

import httpx
from httpx_retries import Retry, RetryTransport

from askwho.errors import InputError

TIMEOUT_SECONDS = 30
RETRIES = 5
# The pause before the first retry, in seconds. It doubles each time, unless the server sends `Retry-After`.
BACKOFF = 1.0
LONGEST_PAUSE = 3600


class PlatformError(InputError):
    """A platform cannot be reached, or refuses a request. The message never holds a secret."""


def make_client(
    headers: Mapping[str, str] | None = None, seconds_apart: float = 0, retry: Retry | None = None
) -> httpx.Client:
    """Return a client that retries reads after a 429, a 502 to 504 or a lost connection.

    A POST is never retried here, since only the caller can tell whether that is safe. Redirects are not
    followed, so a key in `headers` goes to no other host.

    Args:
        headers: Headers for every request.
        seconds_apart: The least time between the starts of two requests.
        retry: Another policy than the one above.
    """
    retry = retry or Retry(
        RETRIES, allowed_methods=("GET", "HEAD"), backoff_factor=BACKOFF, max_backoff_wait=LONGEST_PAUSE
    )
    next_start = 0.0

    def pace(_: httpx.Request) -> None:
        nonlocal next_start
        time.sleep(max(next_start - time.monotonic(), 0))
        next_start = time.monotonic() + seconds_apart

    return httpx.Client(
        headers={"User-Agent": f"askwho/{version('askwho')}", **(headers or {})},
        timeout=TIMEOUT_SECONDS,
        transport=RetryTransport(retry=retry),
        event_hooks={"request": [pace]},
    )
