"""A client for one forum's JSON API, which keeps within the forum's rate limits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import httpx

from askwho.errors import InputError
from askwho.sources.formats.discourse.posts import Json
from askwho.sources.remote.http import PlatformError, make_client

KEY_VARIABLE = "ASKWHO_DISCOURSE_API_KEY"
USER_VARIABLE = "ASKWHO_DISCOURSE_API_USERNAME"
RATE_VARIABLE = "ASKWHO_DISCOURSE_REQUESTS_PER_MINUTE"
# By default Discourse allows 60 requests a minute with admin keys, and 200 from one address.
RATE_WITH_KEY, RATE_WITHOUT_KEY = 50, 150
POSTS_PER_REQUEST = 20
# The statuses with which Discourse answers for what is deleted or may not be seen.
NOT_VISIBLE = (403, 404, 410)


class Forum:
    """One forum's API.

    Args:
        url: The forum's URL, with its subfolder if it has one.
        environment: Holds the API key, its user and the request rate. All are optional.
    """

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self.url = url.rstrip("/")
        headers = {"Accept": "application/json"}
        if key := environment.get(KEY_VARIABLE, "").strip():
            if not (key.isascii() and key.isalnum()):
                raise InputError(f"{KEY_VARIABLE} is not an API key; copy it again from Discourse")
            headers["Api-Key"] = key
            if user := environment.get(USER_VARIABLE, "").strip():
                if not (user.isascii() and user.isprintable()):
                    raise InputError(f"{USER_VARIABLE} is not ASCII; unset it, and use a single user's key")
                headers["Api-Username"] = user
        rate = environment.get(RATE_VARIABLE) or str(RATE_WITH_KEY if key else RATE_WITHOUT_KEY)
        if not rate.isdecimal() or not int(rate):
            raise InputError(f"{RATE_VARIABLE} is {rate!r}; give a whole number above 0")
        self.client = make_client(headers, 60 / int(rate))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request, and return the response whatever its status. `options` are those of httpx."""
        try:
            return self.client.request(method, self.url + path, **options)
        except httpx.HTTPError as error:
            raise PlatformError(
                f"{self.url} cannot be reached ({type(error).__name__}); check the URL, or try again later"
            ) from None

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Json:
        """Return the JSON object at a path, or raise `PlatformError`."""
        return self._json(self.request("GET", path, params=params), path)

    def find(self, path: str, params: Mapping[str, Any] | None = None) -> Json | None:
        """As `get`, but return None if the forum says that the object is deleted or may not be seen."""
        response = self.request("GET", path, params=params)
        # A proxy's or firewall's error page is HTML, and says nothing about the object.
        if response.status_code in NOT_VISIBLE and "json" in response.headers.get("Content-Type", ""):
            return None
        return self._json(response, path)

    def posts(self, topic: Json) -> Iterator[Json]:
        """Yield all the posts of a topic, fetching those that its own JSON lacks."""
        first = topic["post_stream"]["posts"]
        yield from first
        given = {post["id"] for post in first}
        rest: Sequence[int] = [id for id in topic["post_stream"].get("stream", ()) if id not in given]
        for start in range(0, len(rest), POSTS_PER_REQUEST):
            ids = rest[start : start + POSTS_PER_REQUEST]
            yield from self.get(f"/t/{topic['id']}/posts.json", {"post_ids[]": ids})["post_stream"]["posts"]

    def _json(self, response: httpx.Response, path: str) -> Json:
        if response.status_code != httpx.codes.OK:
            if response.status_code in (401, 403):
                fix = f"check {KEY_VARIABLE} and {USER_VARIABLE}, which a forum that requires a login needs"
            elif response.is_redirect or response.status_code == httpx.codes.NOT_FOUND:
                fix = "give the URL at which the forum's front page is served"
            else:
                fix = "try again later"
            raise PlatformError(f"{self.url}{path} answered {response.status_code}; {fix}")
        try:
            document = response.json()
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise PlatformError(f"{self.url}{path} is not Discourse's JSON; check the forum's URL")
        return document
