"""A folder's choice of channel, which is kept in its facts. It holds no secret."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from askwho._util.addresses import is_web_url
from askwho.errors import InputError
from askwho.sources.formats.channels import channel_class
from askwho.sources.remote.channel import Channel
from askwho.store.facts import Facts

_STATE = "channel"


@dataclass(frozen=True)
class ChannelSettings:
    """How a folder's notifications are sent.

    Attributes:
        name: The channel's name in the registry.
        url: The community's URL, for a channel that writes on the community's own site.
        digest_hour: The UTC hour of the daily digest, or None to send each notification at once.
        public_url: The address at which people reach `askwho serve`, for signed links.
        operator: Whom people should tell if they want to stop and have no signed link.
    """

    name: str
    url: str = ""
    digest_hour: int | None = None
    public_url: str | None = None
    operator: str | None = None

    def open(self, environment: Mapping[str, str]) -> Channel:
        """Return the channel. Raises `InputError` if a setting does not suit it, or a secret is missing."""
        kind = channel_class(self.name)
        if kind.is_on_community and not is_web_url(self.url):
            raise InputError(f"{self.name} writes on the community's site: give its address with --url")
        if self.digest_hour is not None and kind.is_in_thread:
            raise InputError(f"{self.name} writes in each question's thread: leave --digest out")
        if self.digest_hour is not None and not 0 <= self.digest_hour < 24:
            raise InputError(f"--digest is {self.digest_hour}: give an hour from 0 to 23")
        if self.public_url and kind.is_public:
            raise InputError(
                f"anybody could use a signed link that {self.name} posts: leave --public-url out"
            )
        if self.public_url and not (is_web_url(self.public_url) and not any(urlsplit(self.public_url)[3:])):
            raise InputError("--public-url must be an http:// or https:// address with no ? or #")
        return kind(self.url, environment)


def saved_channel(facts: Facts) -> ChannelSettings | None:
    """Return the folder's channel, or None if nothing is to be sent."""
    saved = facts.state(_STATE)
    return ChannelSettings(**saved) if saved else None


def save_channel(facts: Facts, settings: ChannelSettings | None) -> None:
    """Set the folder's channel, or with None turn it off."""
    with facts.database.transaction():
        facts.set_state(_STATE, settings and asdict(settings))
