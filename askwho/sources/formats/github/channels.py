"""Reaches people on GitHub: by a mention in the question's thread, or by making them an assignee."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from askwho.errors import InputError
from askwho.sources.formats.builder import expecting
from askwho.sources.formats.github.api import Api, GitHubError, json_of
from askwho.sources.formats.github.discussions import find_discussion, with_all_comments
from askwho.sources.formats.github.posts import Json, assignees_of, link_of, login_of
from askwho.sources.remote.channel import Channel, DeliveryError, Message

# GitHub asks for this pause between two writes.
SECONDS_BETWEEN_WRITES = 1.0
_LOGIN = re.compile(r"[a-z0-9][\w-]*", re.ASCII)
_ADD_COMMENT = """mutation($id: ID!, $body: String!) {
  addDiscussionComment(input: {discussionId: $id, body: $body}) { comment { id } } }"""


class _GitHubChannel(Channel):
    is_public = True
    is_in_thread = True

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self._api = Api(url, environment, is_patient=False)
        self._next_write = 0.0
        if not self._api.has_token:
            self.close()
            raise InputError(f"the channel {self.name} needs a token; set {self._api.token_variable}")

    def escape(self, text: str) -> str:
        """Return the text as a code span. A backslash would not stop a mention or an issue reference."""
        line = " ".join(text.split())
        fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
        padding = " " if "`" in line else ""
        return f"{fence}{padding}{line}{padding}{fence}" if line else ""

    def close(self) -> None:
        self._api.close()

    @contextmanager
    def _delivering(self) -> Iterator[None]:
        try:
            with expecting("what GitHub's API returns", self.url):
                yield
        except GitHubError as error:
            raise DeliveryError(str(error), error.is_final, error.pause) from None
        except InputError as error:
            raise DeliveryError(str(error)) from None

    def _wait_to_write(self) -> None:
        time.sleep(max(self._next_write - time.monotonic(), 0))
        self._next_write = time.monotonic() + SECONDS_BETWEEN_WRITES

    def _target(self, message: Message) -> tuple[int, bool, str]:
        """Return the thread's number, whether it is a discussion, and the recipient's login."""
        repository, _, number = (message.question or "").partition("#")
        if repository != self._api.repository or not number.isdecimal():
            raise DeliveryError(f"the question is not in {self._api.repository}", is_final=True)
        login = (message.recipient.account or message.recipient.login or "").lower()
        if not _LOGIN.fullmatch(login):
            raise DeliveryError("the recipient has no GitHub login", is_final=True)
        link = link_of({"url": message.question_url})
        return int(number), bool(link and link.kind == "discussions"), login


class GitHubMention(_GitHubChannel):
    """Comments on the issue or discussion. A hidden marker in the comment lets a repeat be recognised."""

    name = "github-mention"

    def send(self, message: Message) -> None:
        number, is_discussion, login = self._target(message)
        body = f"@{login} {message.body.strip()}\n\n{_marker(message)}"
        with self._delivering():
            self._wait_to_write()
            if not is_discussion:
                self._api.request(f"{self._api.url}/issues/{number}/comments", {"body": body})
                return
            added = self._api.graphql(_ADD_COMMENT, id=self._discussion(number)["id"], body=body)
            if not added["addDiscussionComment"]:
                raise DeliveryError("the discussion no longer exists", is_final=True)

    def was_delivered(self, message: Message) -> bool:
        number, is_discussion, _ = self._target(message)
        with self._delivering():
            comments = (
                with_all_comments(self._api, self._discussion(number))["comments"]
                if is_discussion
                else self._api.items(f"/issues/{number}/comments")
            )
            return any(
                _marker(message) in (comment.get("body") or "")
                and (login_of(comment) or "").lower() == (self._own_login or "")
                for comment in comments
            )

    def own_account(self) -> str | None:
        return self._own_login

    @cached_property
    def _own_login(self) -> str | None:
        """The token's account. An app's token has none and gets 403; its posts have no author anyway."""
        response = self._api.request(f"{self._api.root}/user", allowed=(403,))
        login = login_of({"user": json_of(response)}) if response.is_success else None
        return login and login.lower()

    def _discussion(self, number: int) -> Json:
        if discussion := find_discussion(self._api, number):
            return discussion
        raise DeliveryError("the discussion no longer exists", is_final=True)


class GitHubAssignee(_GitHubChannel):
    """Adds the person to the issue's assignees. It posts nothing, so the token's owner can still answer."""

    name = "github-assignee"

    def send(self, message: Message) -> None:
        number, is_discussion, login = self._target(message)
        if is_discussion:
            raise DeliveryError("a discussion cannot have assignees; use github-mention", is_final=True)
        with self._delivering():
            self._wait_to_write()
            response = self._api.request(f"{self._api.url}/issues/{number}/assignees", {"assignees": [login]})
            if login not in assignees_of(json_of(response)):
                raise DeliveryError(
                    "GitHub ignored the assignee: the token needs push access, the person must be assignable "
                    "in the repository, and an issue takes ten at most",
                    is_final=True,
                )

    def was_delivered(self, message: Message) -> bool:
        number, is_discussion, login = self._target(message)
        if is_discussion:
            return False
        with self._delivering():
            return login in assignees_of(json_of(self._api.request(f"{self._api.url}/issues/{number}")))


def _marker(message: Message) -> str:
    return f"<!-- askwho {message.id} -->"
