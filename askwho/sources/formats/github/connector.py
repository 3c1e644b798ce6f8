"""Pulls a GitHub repository: its issues and discussions as threads, and its pull requests as documents."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode

import httpx
from httpx_retries import Retry

from askwho._util.progress import logger
from askwho.sources.dates import parse_moment
from askwho.sources.formats.builder import expecting
from askwho.sources.formats.github import discussions
from askwho.sources.formats.github.api import (
    PAGE_SIZE,
    PUBLIC_HOSTS,
    REPOSITORY_URL,
    Api,
    json_of,
    next_page,
)
from askwho.sources.formats.github.export import posts_of
from askwho.sources.formats.github.posts import Json, assignees_of, required_link
from askwho.sources.remote.connector import Connector, Cursor, Page
from askwho.sources.remote.http import PlatformError, make_client

# A change can show up in GitHub's lists a little after its time, so each pull reaches back this far.
OVERLAP_SECONDS = 120
_LISTS = {"issues": ("/issues", {"state": "all"}), "comments": ("/issues/comments", {})}


class GitHubConnector(Connector):
    """Reads one repository.

    The cursor has `private`, which says whether the repository was private when it was connected;
    `issues`, `comments` and `discussions`, the times up to which each is read; and, during the first
    reading of the discussions, `backfill`, with the time at which that began and its GraphQL cursor.
    """

    platform = "github"

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self._open().close()  # This refuses a bad URL or token before anything is stored.

    def _open(self) -> Api:
        return Api(self.url, self.environment, is_patient=True)

    @classmethod
    def recognises(cls, url: str) -> bool:
        if not (parts := REPOSITORY_URL.fullmatch(url)):
            return False
        if parts["host"].lower() in PUBLIC_HOSTS:
            return True
        try:
            with make_client(retry=Retry(0)) as client:
                response = client.get(f"{parts['scheme']}://{parts['host']}/api/v3/meta")
        except (httpx.HTTPError, httpx.InvalidURL):
            return False
        # A server in private mode answers 401, but with this header too.
        return "x-github-enterprise-version" in response.headers

    def pull(self, cursor: Cursor) -> Iterator[Page]:
        with closing(self._open()) as api, expecting("what GitHub's API returns", self.url):
            response = _get_repository(api)
            repository = json_of(response) if response.is_success else None
            if cursor.get("private") is False and (repository is None or repository["private"]):
                # Without its times, the cursor reads everything again if the repository comes back.
                yield Page(cursor={"private": False}, gone_prefix=f"{api.repository}#")
                raise PlatformError(
                    f"{api.repository} is no longer public, so its posts are taken out; "
                    "to route it among those who can see it, connect it to a new folder"
                )
            if repository is None:
                raise _not_found(api)
            cursor = {"private": repository["private"], **cursor}
            readers = _readers(api, repository)
            now = _earlier(parsedate_to_datetime(response.headers["date"]).isoformat(), 0)
            # No private post is stored in a transaction without its readers.
            for page in _pages(api, cursor, bool(repository.get("has_discussions")), now):
                yield replace(page, readers=readers)

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        with closing(self._open()) as api, expecting("what GitHub's API returns", self.url):
            prefix = f"{api.repository}#"
            numbers = [int(id.removeprefix(prefix)) for id in questions if id.startswith(prefix)]
            if not numbers:
                return
            # Without this check, a renamed or hidden repository would look like deleted issues.
            if not (response := _get_repository(api)).is_success:
                raise _not_found(api)
            repository = json_of(response)
            yield Page(readers=_readers(api, repository))
            for number in numbers:
                yield _thread(api, number, bool(repository.get("has_discussions")))


def _pages(api: Api, cursor: Cursor, has_discussions: bool, now: str) -> Iterator[Page]:
    yield Page(cursor=dict(cursor))
    for name in _LISTS:
        yield from _changes(api, name, cursor)
    if has_discussions and api.has_token:
        yield from (_changed_discussions if "discussions" in cursor else _all_discussions)(api, cursor, now)
    elif has_discussions:
        logger.warning("GitHub lists discussions only with a token: set %s.", api.token_variable)


def _get_repository(api: Api) -> httpx.Response:
    response = api.request(api.url, allowed=(301, 404))
    if response.status_code == 301:
        raise PlatformError(f"{api.repository} was renamed or moved; connect its new URL to a new folder")
    return response


def _not_found(api: Api) -> PlatformError:
    return PlatformError(
        f"GitHub does not show {api.repository}; check the URL, and if it is private set {api.token_variable}"
    )


def _readers(api: Api, repository: Json) -> dict[str, list[str] | None]:
    """Return `Page.readers`. All who can be assigned can read, and listing them needs no write access."""
    logins = (
        sorted(user["login"].lower() for user in api.items("/assignees")) if repository["private"] else None
    )
    return {f"{api.repository}#": logins}


def _earlier(time: str, seconds: int) -> str:
    """Subtract seconds from a time, and spell it as GitHub does, so that times compare as text."""
    return f"{parse_moment(time) - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def _page(api: Api, items: Sequence[Json], cursor: Cursor | None = None, is_whole: bool = False) -> Page:
    threads = {required_link(item).thread_id: item for item in items if "title" in item}
    return Page(
        posts_of(items, api.repository),
        cursor and dict(cursor),
        whole_threads=list(threads) if is_whole else [],
        assignees={id: logins for id, thread in threads.items() if (logins := assignees_of(thread))},
    )


def _changes(api: Api, name: str, cursor: Cursor) -> Iterator[Page]:
    """Yield the issues or comments that have changed, oldest change first, and move the cursor along.

    Each request asks again from the last time seen. Page numbers would skip an item whenever an earlier one
    is edited meanwhile, and GitHub ends them after about 30,000 items. `Link` is followed only through
    pages whose items changed at one moment.
    """
    path, filters = _LISTS[name]

    def first_page(since: str | None) -> str:
        query = {"sort": "updated", "direction": "asc", "per_page": PAGE_SIZE, **filters}
        return f"{api.url}{path}?{urlencode(query | ({'since': since} if since else {}))}"

    since = _earlier(cursor[name], OVERLAP_SECONDS) if name in cursor else None
    url = first_page(since)
    while items := json_of(response := api.request(url)):
        last = items[-1]["updated_at"]
        cursor[name] = max(cursor.get(name, last), last)
        yield _page(api, items, cursor)
        if not (following := next_page(response)):
            return
        if since is None or _earlier(last, 1) > since:
            following = first_page(since := _earlier(last, 1))
        url = following


def _all_discussions(api: Api, cursor: Cursor, now: str) -> Iterator[Page]:
    """Yield every discussion in the order of creation, which no edit changes."""
    began, after = cursor.get("backfill", (now, None))
    for listed, end in discussions.discussion_pages(api, discussions.OLDEST_FIRST, after):
        cursor["backfill"] = [began, end or after]
        yield _page(api, [discussions.with_all_comments(api, each) for each in listed], cursor, is_whole=True)
    del cursor["backfill"]
    yield Page(cursor=cursor | {"discussions": began})


def _changed_discussions(api: Api, cursor: Cursor, now: str) -> Iterator[Page]:
    """Yield the changed discussions. They come newest first, so the cursor moves only after the last."""
    since = _earlier(cursor["discussions"], OVERLAP_SECONDS)
    for listed, _ in discussions.discussion_pages(api, discussions.LAST_UPDATED_FIRST):
        changed = [discussions.with_all_comments(api, each) for each in listed if each["updatedAt"] >= since]
        yield _page(api, changed, is_whole=True)
        if len(changed) < len(listed):
            break
    yield Page(cursor=cursor | {"discussions": now})


def _thread(api: Api, number: int, has_discussions: bool) -> Page:
    """Read one thread again. Its id does not say whether it is an issue or a discussion."""
    response = api.request(f"{api.url}/issues/{number}", allowed=(301, 404, 410))
    if response.is_success:
        issue = json_of(response)
        comments = list(api.items(f"/issues/{number}/comments")) if issue["comments"] else []
        return _page(api, [{**issue, "comment_data": comments}], is_whole=True)
    if has_discussions and api.has_token:
        if discussion := discussions.find_discussion(api, number):
            return _page(api, [discussions.with_all_comments(api, discussion)], is_whole=True)
    elif has_discussions and response.status_code == 404:
        return Page()  # It may be a discussion, which cannot be read without a token.
    return Page(gone=[f"{api.repository}#{number}"])
