"""The service's settings, and the checks on them."""

import math
from dataclasses import dataclass, field

from askwho._util.addresses import is_loopback, is_web_url
from askwho.dispatch import defaults
from askwho.dispatch.settings import DispatchSettings
from askwho.errors import InputError
from askwho.store.arms import check_holdout


@dataclass(frozen=True)
class Config(DispatchSettings):
    """The options of `askwho serve`, and the secrets from its environment.

    Attributes:
        folder: The index to serve.
        host: The address to listen on. Any but loopback needs a token.
        port: The port to listen on, or 0 for a free one.
        retraining: Whether to follow the refresh schedule.
        token: The bearer token that requests must carry.
        github_secret: The secret that GitHub signs its webhooks with.
        discourse_secret: The secret that Discourse signs its webhooks with.
    """

    folder: str
    host: str = defaults.HOST
    port: int = defaults.PORT
    retraining: bool = True
    token: str | None = field(default=None, repr=False)
    github_secret: str | None = field(default=None, repr=False)
    discourse_secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.token):
            raise InputError(f"--host {self.host} is open to others: set a long random token in ASKWHO_TOKEN")
        if not 0 <= self.port < 2**16:
            raise InputError(f"--port is {self.port}: use 0 to 65535")
        if not (math.isfinite(self.wait) and self.wait > 0):
            raise InputError(f"--wait is {self.wait}: give a number of hours above 0")
        check_holdout(self.holdout)
        if self.notify and not is_web_url(self.notify):
            raise InputError("--notify must be an http:// or https:// address")
        if self.notify and not self.notify_secret:
            raise InputError("--notify signs what it sends: set a secret in ASKWHO_NOTIFY_SECRET")
        if self.fallback and not self.notify:
            raise InputError("--fallback is told through --notify: give that address too")
