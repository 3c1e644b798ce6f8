"""The interface for reaching a person."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from askwho.errors import InputError

# The places at which a program recognises a link, a domain, an address or a mention in plain text.
_LINK_JOINTS = re.compile(r"(?<=:)(?=//)|(?<=@)|(?<=\w[.。])(?=[^\W\d]{2})|(?<=\d\.)(?=\d+\.\d+\.\d)")


def without_links(text: str) -> str:
    """Return plain text that looks the same, but in which zero-width spaces break every link and mention."""
    return _LINK_JOINTS.sub("\u200b", text)


@dataclass(frozen=True)
class Recipient:
    """A person as a channel needs them. What is not known is None."""

    account: str | None = None  # their id on the question's site, without a prefix
    login: str | None = None  # the name that they have there
    address: str | None = None  # their e-mail address, from the contacts
    slack_id: str | None = None


@dataclass(frozen=True)
class Message:
    """One notification, worded for its channel.

    Attributes:
        id: The same in every attempt, so that a repeat can be recognised.
        recipient: Whom it is for. The channel adds the mention or address itself.
        subject: One line of plain text.
        body: The text in the channel's markup. Users' text in it has been through `Channel.escape`.
        question: The question's id on its site, without a prefix. None for a digest.
        question_url: The link to the question.
        stop_url: A signed link that stops all notifications to this person, if there is a service.
        data: The same notification as JSON, in the form that docs/service.md describes.
    """

    id: str
    recipient: Recipient
    subject: str
    body: str
    question: str | None = None
    question_url: str | None = None
    stop_url: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)


class DeliveryError(Exception):
    """A message was not delivered. The text is stored and shown, so it must not hold a secret.

    Attributes:
        is_final: Whether trying again cannot help, as when the recipient does not exist.
        retry_after: The seconds that the platform asks to wait, if it says.
    """

    def __init__(self, cause: str, is_final: bool = False, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.is_final, self.retry_after = is_final, retry_after


class Channel(ABC):
    """Delivers messages in one way. Queueing, wording and retrying are left to the outbox.

    Args:
        url: The community's URL. It is empty for a channel that does not write on the community's site.
        environment: Where its secrets come from. A missing one raises `InputError`, which names it.
    """

    # Such as "discourse-whisper".
    name: ClassVar[str]
    # Whether others than the recipient can read the message. It then carries no signed link.
    is_public: ClassVar[bool] = False
    # Whether it writes in the question's thread, and so cannot send a digest.
    is_in_thread: ClassVar[bool] = False
    # Whether it writes on the community's own site, and so needs the community's URL.
    is_on_community: ClassVar[bool] = True
    # Whether it can reach only those who are in the contacts.
    needs_contacts: ClassVar[bool] = False
    # How many threads may call `send` at the same time.
    concurrent_sends: ClassVar[int] = 1
    # Ends the sentence "If you do not want to be asked again, ..." in a message without signed links.
    stop_advice: ClassVar[str] = "tell this community's administrators"

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self.url, self.environment = url, environment

    def setting(self, variable: str, meaning: str) -> str:
        """Return an environment variable, or raise an `InputError` that says what to set it to."""
        if not (value := self.environment.get(variable, "").strip()):
            raise InputError(f"the channel {self.name} needs {variable}: set it to {meaning}")
        return value

    def link(self, url: str) -> str:
        """Return a percent-encoded URL that askwho vouches for, in a form that the reader can follow."""
        return url

    def escape(self, text: str) -> str:
        """Return users' text in a form that this channel shows as it is, with no mention, link or markup."""
        return text

    @abstractmethod
    def send(self, message: Message) -> None:
        """Make one attempt to deliver a message, or raise `DeliveryError`."""

    def was_delivered(self, message: Message) -> bool:
        """Whether an attempt whose outcome was lost has arrived. False where there is no way to tell."""
        return False

    def own_account(self) -> str | None:
        """The id on the community's site under which this channel posts. Its posts are never answers."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release any connection."""
