"""Signed links, with which a person passes, pauses, mutes a topic or stops without the operator's token."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from typing import NamedTuple

from askwho._util.signing import constant_time_equal
from askwho.dispatch.errors import NotFoundError
from askwho.errors import InputError

LINK_PREFIX = "/me/"
_SECRET = "ASKWHO_LINK_SECRET"
_SHORTEST_SECRET = 16
_SIGNATURE_BYTES = 16


class Choice(NamedTuple):
    """What one link does.

    Attributes:
        action: "pass", "pause", "mute" or "stop".
        person: The id of the only person whom it affects.
        target: The question to pass on, or the tag to mute.
    """

    action: str
    person: str
    target: str = ""


class LinkSigner:
    """Writes and reads the tokens of links, with the secret in `ASKWHO_LINK_SECRET`. They do not expire."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._secret = environment.get(_SECRET, "").encode()
        if len(self._secret) < _SHORTEST_SECRET:
            raise InputError(
                f"links are signed: set {_SECRET} to {_SHORTEST_SECRET} or more random characters"
            )

    def url(self, public_url: str, choice: Choice) -> str:
        """Return the link for a choice, at the service's public address."""
        return (
            public_url.rstrip("/")
            + LINK_PREFIX
            + self._token(json.dumps(choice, separators=(",", ":")).encode())
        )

    def read(self, token: str) -> Choice:
        """Return the choice that a token stands for, or raise `NotFoundError` if it was not signed here."""
        try:
            payload = urlsafe_b64decode(token + "==")[_SIGNATURE_BYTES:]
        except ValueError:
            payload = b""
        if not constant_time_equal(token, self._token(payload)):
            raise NotFoundError("This link is incomplete or no longer valid.")
        return Choice(*json.loads(payload))

    def _token(self, payload: bytes) -> str:
        signature = hmac.digest(self._secret, payload, "sha256")[:_SIGNATURE_BYTES]
        return urlsafe_b64encode(signature + payload).decode().rstrip("=")
