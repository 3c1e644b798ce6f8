"""The service's settings, and the checks on them."""

from dataclasses import dataclass, field

from askwho._util.addresses import is_loopback
from askwho._util.time import DAY, MINUTE
from askwho.dispatch import defaults
from askwho.dispatch.settings import DispatchSettings
from askwho.errors import InputError


@dataclass(frozen=True)
class Config(DispatchSettings):
    """The options of `askwho serve`, and the secrets from its environment.

    Attributes:
        folder: The index to serve.
        host: The address to listen on. Any but loopback needs a token.
        port: The port to listen on, or 0 for a free one.
        retraining: Whether to follow the refresh schedule.
        sync_every: The minutes between two pulls, if the folder is connected.
        token: The bearer token that requests must carry.
        github_secret: The secret that GitHub signs its webhooks with.
        discourse_secret: The secret that Discourse signs its webhooks with.
    """

    folder: str
    host: str = defaults.HOST
    port: int = defaults.PORT
    retraining: bool = True
    sync_every: float = defaults.SYNC_MINUTES
    token: str | None = field(default=None, repr=False)
    github_secret: str | None = field(default=None, repr=False)
    discourse_secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.token):
            raise InputError(f"--host {self.host} is open to others: set a long random token in ASKWHO_TOKEN")
        if not 0 <= self.port < 2**16:
            raise InputError(f"--port is {self.port}: use 0 to 65535")
        if not 0 < self.sync_every <= DAY / MINUTE:
            raise InputError(f"--sync-every is {self.sync_every}: give minutes above 0, and at most a day's")
        super().__post_init__()
