"""A client for one repository's REST and GraphQL APIs, on github.com or on GitHub Enterprise Server."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx
from httpx_retries import Retry

from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho.errors import InputError
from askwho.sources.formats.github.posts import Json
from askwho.sources.remote import http
from askwho.sources.remote.http import PlatformError

PUBLIC_HOSTS = ("github.com", "www.github.com")
PAGE_SIZE = 100
# GitHub asks for at least this pause after a secondary rate limit that names none.
SECONDARY_LIMIT_SECONDS = 60
REPOSITORY_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.:-]+)/(?P<owner>[\w-]+)/(?P<name>(?!\.+(?:/|$))[\w.-]+?)"
    r"(?:\.git)?(?:/(?:issues|discussions|pulls))?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


class GitHubError(PlatformError):
    """A request failed. `is_final` says that no retry can help. `pause` is a rate limit's, in seconds."""

    def __init__(self, message: str, is_final: bool = False, pause: float | None = None) -> None:
        super().__init__(message)
        self.is_final, self.pause = is_final, pause


class Api:
    """Sends requests about one repository, one at a time. The token goes to the API's own host only.

    Args:
        url: The repository's address in a browser.
        environment: Holds the token. github.com and other hosts have a variable each, so that a token for
            one is never sent to the other.
        is_patient: Whether to wait out rate limits and outages. Only a client that never writes may be.
    """

    def __init__(self, url: str, environment: Mapping[str, str], is_patient: bool) -> None:
        if not (parts := REPOSITORY_URL.fullmatch(url)):
            raise InputError("the URL is not a GitHub repository's; give https://HOST/OWNER/REPOSITORY")
        self.owner, self.name = parts["owner"], parts["name"]
        self.repository = f"{self.owner}/{self.name}".lower()
        if parts["host"].lower() in PUBLIC_HOSTS:
            self.token_variable = "ASKWHO_GITHUB_TOKEN"
            self.root = (environment.get("ASKWHO_GITHUB_API") or "https://api.github.com").rstrip("/")
            self._graphql_url = f"{self.root}/graphql"
        else:
            self.token_variable = "ASKWHO_GITHUB_ENTERPRISE_TOKEN"
            self.root = f"{parts['scheme']}://{parts['host']}/api/v3"
            self._graphql_url = f"{parts['scheme']}://{parts['host']}/api/graphql"
        self.url = f"{self.root}/repos/{self.repository}"
        self._token = environment.get(self.token_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise InputError(f"{self.token_variable} has characters that no token has; copy it again")
        self.has_token = bool(self._token)
        self._retries = http.RETRIES if is_patient else 0
        # GraphQL queries are POSTs. GitHub signals rate limits in ways that `Retry` cannot read.
        retry = Retry(
            self._retries,
            allowed_methods=("GET", "POST"),
            status_forcelist=(500, 502, 503, 504),
            backoff_factor=http.BACKOFF,
        )
        headers = {"Accept": "application/vnd.github+json"}
        if self.has_token:
            headers["Authorization"] = f"Bearer {self._token}"
        self._client = http.make_client(headers, retry=retry)

    def close(self) -> None:
        self._client.close()

    def request(self, url: str, body: Json | None = None, allowed: Collection[int] = ()) -> httpx.Response:
        """GET a URL, or POST `body` to it. Any status but a 2xx or one `allowed` raises `GitHubError`."""
        if urlsplit(url.lower())[:2] != urlsplit(self.root.lower())[:2]:
            raise GitHubError(f"{self.root} links to another host, which is not followed; check its proxy")
        for attempt in range(self._retries + 1):
            try:
                response = self._client.request("GET" if body is None else "POST", url, json=body)
            except httpx.HTTPError as error:
                cause = type(error).__name__
                raise GitHubError(f"{self.root} cannot be reached ({cause}); try again later") from None
            if (pause := _rate_limit_pause(response, attempt)) is None:
                break
            if attempt == self._retries:
                raise GitHubError(f"GitHub's rate limit is reached; try again in {pause:.0f} s", pause=pause)
            advice = "" if self.has_token else f" Set {self.token_variable} for a higher limit."
            logger.warning("GitHub's rate limit is reached: waiting %.0f s.%s", pause, advice)
            time.sleep(pause)
        status = response.status_code
        if response.is_success or status in allowed:
            return response
        advice = "try again later" if status >= 500 else f"check the URL and {self.token_variable}"
        cause = self._quoted(_message(response))
        raise GitHubError(
            f"GitHub answered {status} for {urlsplit(url).path} ({cause}); {advice}",
            is_final=status in (301, 404, 410, 422),
        )

    def items(self, path: str) -> Iterator[Json]:
        """Yield every item of a list under the repository's URL, such as "/assignees"."""
        url: str | None = f"{self.url}{path}?per_page={PAGE_SIZE}"
        while url:
            response = self.request(url)
            yield from json_of(response)
            url = next_page(response)

    def graphql(self, query: str, **variables: Any) -> Json:
        """Run a query or mutation and return its data, in which whatever does not exist is None."""
        answer = json_of(self.request(self._graphql_url, {"query": query, "variables": variables}))
        for error in answer.get("errors") or ():
            if error.get("type") != "NOT_FOUND":
                raise GitHubError(
                    f"GitHub refused a GraphQL request ({self._quoted(error.get('message'))}); "
                    f"check that {self.token_variable} has access to discussions",
                    is_final=error.get("type") == "UNPROCESSABLE",
                )
        data: Json = answer["data"]
        return data

    def _quoted(self, message: object) -> str:
        text = " ".join(str(message).split())
        return shortened(text.replace(self._token, "...") if self._token else text, 120)


def json_of(response: httpx.Response) -> Any:
    """Return a response's JSON, or raise `GitHubError` if it is something else, such as a proxy's page."""
    try:
        return response.json()
    except ValueError:
        raise GitHubError(f"{response.url.host} did not answer with JSON; try again later") from None


def next_page(response: httpx.Response) -> str | None:
    """Return the URL of a list's next page, if it has one."""
    link = response.links.get("next")
    return str(response.url.join(link["url"])) if link else None


def _message(response: httpx.Response) -> str:
    try:
        return str(response.json()["message"])
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def _rate_limit_pause(response: httpx.Response, attempt: int) -> float | None:
    """Return the seconds to wait if a response is a rate limit's refusal, and otherwise None."""
    headers, status = response.headers, response.status_code
    is_used_up = headers.get("x-ratelimit-remaining") == "0"
    if status == 200 and response.url.path.endswith("/graphql"):
        errors = json_of(response).get("errors") or ()
        is_limited = any("rate limit" in error.get("message", "").lower() for error in errors)
    else:
        is_limited = status == 429 or (
            status == 403
            and (is_used_up or "retry-after" in headers or "rate limit" in _message(response).lower())
        )
    if not is_limited:
        return None
    if headers.get("retry-after", "").isdecimal():
        pause = float(headers["retry-after"])
    elif is_used_up and headers.get("x-ratelimit-reset", "").isdecimal():
        pause = max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    else:
        pause = SECONDARY_LIMIT_SECONDS * 2**attempt
    return min(pause, http.LONGEST_PAUSE)
