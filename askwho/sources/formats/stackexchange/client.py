"""Requests to the Stack Exchange API, within its limits. See https://api.stackexchange.com/docs/throttle."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from askwho._util.progress import logger
from askwho.sources.remote import http
from askwho.sources.remote.http import PlatformError
from askwho.sources.rows import one_line

API_URL = "https://api.stackexchange.com/2.3"
API_URL_VARIABLE = "ASKWHO_STACKEXCHANGE_API"
KEY_VARIABLE = "ASKWHO_STACKEXCHANGE_KEY"
# The most items in a response, and the most ids in a request.
PAGE_SIZE = 100
SECONDS_APART = 0.1
# A longer wait means that the day's quota is used up, and ends the pull.
LONGEST_WAIT = 120

Item = dict[str, Any]

_PASSING_ERRORS = ("internal_error", "throttle_violation", "temporarily_unavailable")
_WAIT = re.compile(r"available in (\d+) seconds")
_DATE_FIELDS = {"activity": "last_activity_date", "creation": "creation_date"}


class ApiClient:
    """Reads one site. `environment` may give a key, and another address for the API."""

    def __init__(self, site: str, environment: Mapping[str, str]) -> None:
        self._site = site
        self._url = environment.get(API_URL_VARIABLE, API_URL).rstrip("/")
        self._key = {"key": key} if (key := environment.get(KEY_VARIABLE)) else {}
        self._client = http.make_client(seconds_apart=SECONDS_APART)

    def close(self) -> None:
        self._client.close()

    def pages(self, path: str, sort: str, since: int = 0) -> Iterator[list[Item]]:
        """Yield a method's items from the Unix time `since`, ordered by "activity" or "creation".

        Each request begins at the time where the last ended, so an item may come twice. Page numbers would
        skip an item when an earlier one changes, and end at 25 without a key. They are used only to get
        past a whole page of items with the same time.
        """
        number = 1
        while True:
            body = self._get(path, {"sort": sort, "order": "asc", "min": since, "page": number})
            if not (items := body["items"]):
                return
            yield items
            if not body.get("has_more"):
                return
            last = items[-1][_DATE_FIELDS[sort]]
            since, number = (last, 1) if last > since else (since, number + 1)

    def _get(self, path: str, query: Mapping[str, str | int]) -> dict[str, Any]:
        """Return a successful response's body, after the pause that it asks for."""
        for attempt in range(http.RETRIES + 1):
            body = self._attempt(path, query)
            # Pausing now, not before the next request, keeps the next process within the limit too.
            if backoff := body.get("backoff"):
                logger.info("Stack Exchange asks for a pause of %s seconds.", backoff)
                time.sleep(backoff)
            if "error_id" not in body:
                return body
            message = " ".join(str(body.get("error_message")).split())[:100]
            wait = int(match[1]) if (match := _WAIT.search(message)) else http.BACKOFF * 2**attempt
            if wait > LONGEST_WAIT:
                advice = "" if self._key else f", or set {KEY_VARIABLE} for a larger one"
                raise PlatformError(
                    f"{self._site}: the API's daily quota is used up; run the command again in "
                    f"{wait / 3600:.1f} hours to resume{advice}"
                )
            if body.get("error_name") not in _PASSING_ERRORS:
                raise PlatformError(
                    f"{self._site}: the API refuses ({message}); check the address and {KEY_VARIABLE}"
                )
            time.sleep(wait)
        raise PlatformError(f"{self._site}: the API is unavailable ({message}); try again later")

    def _attempt(self, path: str, query: Mapping[str, str | int]) -> dict[str, Any]:
        fixed: dict[str, str | int] = {"site": self._site, "filter": "withbody", "pagesize": PAGE_SIZE}
        try:
            response = self._client.get(f"{self._url}/{path}", params={**fixed, **query, **self._key})
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PlatformError(
                f"{self._url}: cannot be reached ({one_line(error)}); try again later"
            ) from None
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or not body.keys() & {"items", "error_id"}:
            raise PlatformError(
                f"{self._url}: gives no API response (HTTP {response.status_code}); try again later"
            )
        return body
