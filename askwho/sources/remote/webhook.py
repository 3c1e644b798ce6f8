"""The channel that posts each notification to a URL as signed JSON."""

import asyncio
import json
from collections.abc import Mapping

import httpx

from askwho._util.signing import signature
from askwho.sources.remote.channel import Channel, DeliveryError, Message

TIMEOUT_SECONDS = 10


class WebhookChannel(Channel):
    """Posts each message's JSON, signed with `ASKWHO_NOTIFY_SECRET`. Only a 2xx status counts as delivered.

    Such a URL often contains a key, so a folder does not store it. It comes from `serve --notify`, or else
    from `ASKWHO_NOTIFY_URL`.
    """

    name = "webhook"
    is_on_community = False
    concurrent_sends = 8

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self.url = url or self.setting("ASKWHO_NOTIFY_URL", "the address to post to")
        self._secret = self.setting("ASKWHO_NOTIFY_SECRET", "the secret to sign with")
        self._tls = httpx.create_ssl_context()

    def send(self, message: Message) -> None:
        try:
            # httpx's timeouts apply to each read. Only its asynchronous client can be stopped at a deadline.
            status = asyncio.run(asyncio.wait_for(self._post(message), TIMEOUT_SECONDS))
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # The error's own text may quote the URL.
            raise DeliveryError(type(error).__name__) from None
        if not httpx.codes.is_success(status):
            raise DeliveryError(f"status {status}")

    async def _post(self, message: Message) -> int:
        body = json.dumps(message.data).encode()
        headers = {
            "Content-Type": "application/json",
            "X-Askwho-Delivery": message.id,
            "X-Askwho-Signature": signature(self._secret, body),
        }
        async with (
            httpx.AsyncClient(timeout=None, verify=self._tls) as client,
            client.stream("POST", self.url, content=body, headers=headers) as reply,
        ):
            return reply.status_code
