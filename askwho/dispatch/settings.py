"""How questions are routed, whether by `sync` or by `serve`."""

import math
from dataclasses import dataclass, field

from askwho._util.addresses import is_web_url
from askwho.assignment.limits import Limits
from askwho.dispatch import defaults
from askwho.errors import InputError
from askwho.store.arms import check_holdout

MAX_FIRST_WAIT_HOURS = 720


@dataclass(frozen=True, kw_only=True)
class DispatchSettings:
    """The routing options.

    Attributes:
        limits: The number of people for each question, and the default daily cap.
        notify: The URL that notifications are posted to.
        first_wait: The hours from a question's posting until anybody is asked.
        wait: The hours between two rounds of asking.
        rounds: The number of rounds before the fallback contact is told.
        fallback: The contact to name in the last notification about an unanswered question.
        holdout: The share of questions that is left unrouted, to measure the effect of routing.
        notify_secret: The secret that notifications are signed with.
    """

    limits: Limits = field(default_factory=Limits)
    notify: str | None = None
    first_wait: float = 0
    wait: float = defaults.WAIT_HOURS
    rounds: int = defaults.ROUNDS
    fallback: str | None = None
    holdout: float = 0.0
    notify_secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 <= self.first_wait <= MAX_FIRST_WAIT_HOURS:
            raise InputError(f"--first-wait is {self.first_wait}: give 0 to {MAX_FIRST_WAIT_HOURS} hours")
        if not (math.isfinite(self.wait) and self.wait > 0):
            raise InputError(f"--wait is {self.wait}: give a number of hours above 0")
        check_holdout(self.holdout)
        if self.notify and not is_web_url(self.notify):
            raise InputError("--notify must be an http:// or https:// address")
        if self.notify and not self.notify_secret:
            raise InputError("--notify signs what it sends: set a secret in ASKWHO_NOTIFY_SECRET")
