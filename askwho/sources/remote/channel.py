"""The interface for reaching a person."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar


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
        url: The community's URL, or for a channel that is not the community's own, its server's.
        environment: Where its secrets come from. A missing one raises `InputError`, which names it.
    """

    # Such as "discourse-whisper".
    name: ClassVar[str]
    # Whether others than the recipient can read the message. It then carries no signed link.
    is_public: ClassVar[bool] = False
    # Whether it writes in the question's thread, and so cannot send a digest.
    is_in_thread: ClassVar[bool] = False

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self.url, self.environment = url, environment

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
