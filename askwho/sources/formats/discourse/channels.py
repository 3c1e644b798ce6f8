"""The ways to reach a person on a Discourse forum: a private message, a whisper, or a public mention."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import quote

import httpx

from askwho._util.text import shortened
from askwho.errors import InputError
from askwho.sources.formats.builder import expecting
from askwho.sources.formats.discourse.api import KEY_VARIABLE, Forum
from askwho.sources.formats.discourse.posts import Json
from askwho.sources.remote.channel import Channel, DeliveryError, Message

MAX_TITLE_LENGTH = 250
_WHISPER = 4
# Discourse finds mentions and hashtags after it has undone Markdown's escapes, so those need this between
# the sign and the name. It is invisible.
_WORD_JOINER = "\u2060"
# Brackets are written as entities, because the Math plugin gives a meaning to a backslash before them.
_AS_ENTITY = re.compile(r"[&<>\[\]$]")
# Inline markup, what makes a link or an emoji, and what would begin a list or a heading.
_WITH_BACKSLASH = re.compile(r"[\\`*_~|]|[.:](?=\S)|^[-+=]|(?<=\d)\.")


class _DiscourseChannel(Channel):
    """Posts as the user of the API key."""

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self.setting(KEY_VARIABLE, "the API key of the account that is to post")
        self.forum = Forum(url, environment)

    def escape(self, text: str) -> str:
        text = _WITH_BACKSLASH.sub(r"\\\g<0>", " ".join(text.split()))
        text = re.sub(r"[@#]", rf"\g<0>{_WORD_JOINER}", text)
        text = _AS_ENTITY.sub(lambda match: f"&#{ord(match[0])};", text)
        return re.sub(r"^(\d+)\)", r"\1&#41;", text)

    def own_account(self) -> str | None:
        with self._delivering():
            return str(self._sender["id"])

    def close(self) -> None:
        self.forum.client.close()

    @cached_property
    def _sender(self) -> Json:
        return self._current_user()

    def _current_user(self) -> Json:
        user: Json = self.forum.get("/session/current.json")["current_user"]
        return user

    @contextmanager
    def _delivering(self) -> Iterator[None]:
        """Turn a failure to read from the forum into a `DeliveryError`, after which the outbox retries."""
        try:
            with expecting("Discourse's JSON", self.url):
                yield
        except InputError as error:
            raise DeliveryError(str(error)) from None

    def _username(self, message: Message) -> str:
        """Return the recipient's username, having checked that it has not passed to somebody else."""
        login, account = message.recipient.login, message.recipient.account
        if not login or not re.fullmatch(r"[^\s@,/]+", login):
            raise DeliveryError("this person's Discourse username is not known", is_final=True)
        found = self.forum.find(f"/u/{quote(login, safe='')}.json")
        if found is None:
            self._current_user()  # This raises if it is the key that was refused.
        if found is None or account not in (None, str(found["user"]["id"])):
            raise DeliveryError("this person no longer has that Discourse username", is_final=True)
        return str(found["user"]["username"])

    def _post(self, fields: Mapping[str, str]) -> Json:
        """Create a post, and return its JSON."""
        response = self.forum.request("POST", "/posts.json", data=fields)
        status = response.status_code
        answer = response.json() if "json" in response.headers.get("Content-Type", "") else {}
        if status != httpx.codes.OK:
            wait = response.headers.get("Retry-After", "")
            cause = shortened(" ".join(map(str, answer.get("errors", ()))), 200)
            raise DeliveryError(
                f"Discourse answered {status} {cause}".strip(),
                is_final=bool(answer) and status in (400, 403, 404, 422),
                retry_after=float(wait) if wait.isdecimal() else None,
            )
        if answer.get("action") == "enqueued":
            raise DeliveryError("the post awaits approval; raise the sender's trust level", is_final=True)
        post: Json = answer
        if "id" not in post:
            raise DeliveryError("the answer is not Discourse's JSON; check the forum's URL")
        return post


def _reference(message: Message) -> str:
    """Return a name for the message that is valid as a topic's `external_id`."""
    return "askwho-" + hashlib.sha256(message.id.encode()).hexdigest()[:32]


class DiscourseMessage(_DiscourseChannel):
    """Sends a private message, which Discourse can find again by its `external_id`."""

    name = "discourse-message"

    def send(self, message: Message) -> None:
        with self._delivering():
            self._post(
                {
                    "archetype": "private_message",
                    "target_recipients": self._username(message),
                    "title": shortened(message.subject, MAX_TITLE_LENGTH),
                    "raw": message.body,
                    "external_id": _reference(message),
                }
            )

    def was_delivered(self, message: Message) -> bool:
        with self._delivering():
            status = self.forum.request("GET", f"/t/external_id/{_reference(message)}.json").status_code
        if status not in (httpx.codes.MOVED_PERMANENTLY, httpx.codes.NOT_FOUND):
            raise DeliveryError(f"Discourse answered {status} when asked for an earlier message")
        return status == httpx.codes.MOVED_PERMANENTLY


class _InThread(_DiscourseChannel):
    """Replies in the question's topic. An HTML comment, which readers do not see, names the message."""

    is_public = True
    is_in_thread = True

    def was_delivered(self, message: Message) -> bool:
        with self._delivering():
            topic = self.forum.find(f"/t/{self._topic(message)}.json")
            posts = self.forum.posts(topic) if topic else ()
            own = [post["id"] for post in posts if post["user_id"] == self._sender["id"]]
            return any(_reference(message) in self.forum.get(f"/posts/{id}.json")["raw"] for id in own)

    def _topic(self, message: Message) -> str:
        if not re.fullmatch(r"t[0-9]+", message.question or ""):
            raise DeliveryError("the question is not a Discourse topic", is_final=True)
        return str(message.question)[1:]

    def _reply(self, message: Message) -> dict[str, str]:
        return {
            "topic_id": self._topic(message),
            "raw": f"@{self._username(message)} {message.body}\n\n<!-- {_reference(message)} -->",
        }


class DiscourseMention(_InThread):
    """Mentions the person in a public reply."""

    name = "discourse-mention"

    def send(self, message: Message) -> None:
        with self._delivering():
            self._post(self._reply(message))


class DiscourseWhisper(_InThread):
    """Mentions the person in a whisper, which everybody in the forum's whisper groups can read."""

    name = "discourse-whisper"
    _has_posted_publicly = False

    def send(self, message: Message) -> None:
        with self._delivering():
            # Older versions post publicly for a sender who may not whisper, so this is asked each time.
            if self._has_posted_publicly or self._current_user().get("whisperer") is not True:
                raise DeliveryError(
                    "the sender may not whisper; add one of its groups to whispers_allowed_groups",
                    is_final=True,
                )
            # Some versions take only the text "true" for a yes.
            post = self._post(self._reply(message) | {"whisper": "true"})
            if post.get("post_type") != _WHISPER:
                self._has_posted_publicly = True
                is_deleted = self.forum.request("DELETE", f"/posts/{post['id']}.json").is_success
                outcome = "it has been deleted" if is_deleted else "delete it"
                raise DeliveryError(f"Discourse made post {post['id']} public; {outcome}", is_final=True)
