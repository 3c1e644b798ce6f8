"""The platforms that `askwho connect` can pull from."""

from collections.abc import Mapping

from askwho.errors import InputError
from askwho.sources.formats.discourse.connector import DiscourseConnector
from askwho.sources.formats.github.connector import GitHubConnector
from askwho.sources.formats.mail.hyperkitty import HyperKittyConnector
from askwho.sources.formats.mail.pipermail import PipermailConnector
from askwho.sources.formats.stackexchange.connector import StackExchangeConnector
from askwho.sources.remote.connector import Connector

# A URL goes to the first connector that recognises it, so those that need no request to tell come first.
CONNECTORS: list[type[Connector]] = [
    StackExchangeConnector,
    HyperKittyConnector,
    # Add a line for each platform.
    GitHubConnector,
    DiscourseConnector,
    PipermailConnector,
]


def connector_for(url: str, platform: str | None, environment: Mapping[str, str]) -> Connector:
    """Return the connector of the named platform, or without a name the one that recognises the URL."""
    for connector in CONNECTORS:
        if connector.platform == platform if platform else connector.recognises(url):
            return connector(url, environment)
    names = ", ".join(connector.platform for connector in CONNECTORS)
    if platform:
        raise InputError(f"there is no platform {platform!r}: use one of {names}")
    raise InputError(
        f"{url}: no community was recognised there; check the address, or give --platform ({names})"
    )
