"""The interface between the outbox and a way of reaching people."""

from abc import ABC, abstractmethod
from typing import Any

# A notification in the JSON form that docs/service.md describes.
Message = dict[str, Any]


class DeliveryError(Exception):
    """A message was not delivered. The error's text is logged, so it must not hold a secret."""


class Channel(ABC):
    """Delivers messages to one destination. Queueing and retrying are left to the outbox."""

    @abstractmethod
    async def send(self, message: Message) -> None:
        """Make one attempt to deliver a message.

        Args:
            message: The notification. Its `id` is the same in every attempt. Its titles, names and
                reasons are users' text, which a channel that writes markup must escape.

        Raises:
            DeliveryError: The destination could not be reached, or refused the message.
        """

    @abstractmethod
    async def close(self) -> None:
        """Release the channel's connections when the service stops."""
