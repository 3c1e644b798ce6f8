"""How questions are routed, whether by `sync` or by `serve`."""

from dataclasses import dataclass, field

from askwho.assignment.limits import Limits
from askwho.dispatch import defaults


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
