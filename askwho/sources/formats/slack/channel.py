"""The channel that sends Slack direct messages as a bot."""

import html
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx
from httpx_retries import Retry

from askwho._util.addresses import is_loopback, is_web_url
from askwho.errors import InputError
from askwho.sources.remote.channel import Channel, DeliveryError, Message, Recipient, without_links
from askwho.sources.remote.http import make_client

API = "https://slack.com/api"
# Errors about one recipient or message. Others, such as a revoked token, can be put right in time.
_FINAL_ERRORS = ("users_not_found", "user_not_found", "channel_not_found", "is_archived", "msg_too_long")


class SlackChannel(Channel):
    """Writes to a person's Slack id, or else to the member who has their e-mail address.

    The bot's token is in `ASKWHO_SLACK_TOKEN`. `ASKWHO_SLACK_API` replaces the API's base URL.
    """

    name = "slack"
    is_on_community = False
    needs_contacts = True

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self._api = (environment.get("ASKWHO_SLACK_API") or API).rstrip("/")
        if not is_web_url(self._api) or not (
            self._api.startswith("https://") or is_loopback(urlsplit(self._api).hostname or "")
        ):
            raise InputError("ASKWHO_SLACK_API must be an https:// address, since the token is sent to it")
        token = self.setting("ASKWHO_SLACK_TOKEN", "a bot token with the scope chat:write")
        # The outbox does the retrying, so that one person's lookup cannot hold up the others.
        self._client = make_client({"Authorization": f"Bearer {token}"}, retry=Retry(0))

    def escape(self, text: str) -> str:
        return html.escape(without_links(text), quote=False)

    def link(self, url: str) -> str:
        return html.escape(url, quote=False)

    def send(self, message: Message) -> None:
        fields = {"channel": self._slack_id(message.recipient), "text": message.body}
        # A preview of a link would have Slack open the signed links.
        switches = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), "false")
        self._call("POST", "chat.postMessage", data=fields | switches)

    def _slack_id(self, recipient: Recipient) -> str:
        if recipient.slack_id:
            return recipient.slack_id
        if not recipient.address:
            raise DeliveryError("the contacts have no Slack id or address for this person", is_final=True)
        return str(
            self._call("GET", "users.lookupByEmail", params={"email": recipient.address})["user"]["id"]
        )

    def _call(self, verb: str, method: str, **arguments: Any) -> Any:
        try:
            reply = self._client.request(verb, f"{self._api}/{method}", **arguments)
            if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
                wait = float(reply.headers.get("Retry-After", 60))
                raise DeliveryError("Slack's rate limit is reached", retry_after=wait)
            if not reply.is_success:
                raise DeliveryError(f"Slack answers with status {reply.status_code}")
            result = reply.json()
        except (httpx.HTTPError, ValueError) as error:
            raise DeliveryError(f"no usable reply from Slack ({type(error).__name__})") from None
        if not result["ok"]:
            raise DeliveryError(f"Slack says {result['error']}", result["error"] in _FINAL_ERRORS)
        return result

    def close(self) -> None:
        self._client.close()
