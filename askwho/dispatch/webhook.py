"""The channel that posts each notification to a URL as signed JSON."""

import asyncio
import json

import httpx

from askwho.dispatch.base import Channel, DeliveryError, Message
from askwho.dispatch.signing import signature

TIMEOUT_SECONDS = 10


class WebhookChannel(Channel):
    """Posts messages to `url`, signed with `secret`. Only a 2xx status counts as delivered."""

    def __init__(self, url: str, secret: str) -> None:
        self._url, self._secret = url, secret
        # httpx's timeouts apply to each read, so `send` limits the whole attempt instead.
        self._client = httpx.AsyncClient(timeout=None)

    async def send(self, message: Message) -> None:
        body = json.dumps(message).encode()
        headers = {
            "Content-Type": "application/json",
            "X-Askwho-Delivery": message["id"],
            "X-Askwho-Signature": signature(self._secret, body),
        }
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                self._client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                if not reply.is_success:
                    raise DeliveryError(f"status {reply.status_code}")
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # The error's own text may quote the URL, which often contains a key.
            raise DeliveryError(type(error).__name__) from None

    async def close(self) -> None:
        await self._client.aclose()
