"""How the service is set up."""

import ipaddress
import math
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from askwho._util.html import web_link
from askwho.assignment.limits import Limits
from askwho.errors import InputError


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Config:
    """`wait` is in hours."""

    folder: str
    host: str = "127.0.0.1"
    port: int = 8000
    limits: Limits = field(default_factory=Limits)
    notify: str | None = None
    wait: float = 24.0
    rounds: int = 2
    fallback: str | None = None
    retraining: bool = True
    token: str | None = field(default=None, repr=False)
    github_secret: str | None = field(default=None, repr=False)
    discourse_secret: str | None = field(default=None, repr=False)
    notify_secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.token):
            raise InputError(f"--host {self.host} is open to others: set a long random token in ASKWHO_TOKEN")
        if not 0 <= self.port < 2**16:
            raise InputError(f"--port is {self.port}: use 0 to 65535")
        if not (math.isfinite(self.wait) and self.wait > 0):
            raise InputError(f"--wait is {self.wait}: give a number of hours above 0")
        if self.notify and not _is_address(self.notify):
            raise InputError("--notify must be an http:// or https:// address")
        if self.notify and not self.notify_secret:
            raise InputError("--notify signs what it sends: set a secret in ASKWHO_NOTIFY_SECRET")
        if self.fallback and not self.notify:
            raise InputError("--fallback is told through --notify: give that address too")


def _is_address(url: str) -> bool:
    try:
        return bool(web_link(url) and urlsplit(url).hostname and urlsplit(url).port != 0)
    except ValueError:
        return False
