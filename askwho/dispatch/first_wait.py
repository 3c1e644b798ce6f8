"""Chooses how long a community waits before it asks anybody, from how soon it answers unprompted."""

from statistics import quantiles

from askwho._util.time import DAY, HOUR
from askwho.store.connection import delays_of_first_replies
from askwho.store.facts import Facts
from askwho.store.schema import milliseconds

PERIOD = 365 * DAY
LEAST_QUESTIONS = 20
SHORTEST_HOURS, USUAL_HOURS, LONGEST_HOURS = 0.5, 4.0, 24.0


def choose_first_wait(facts: Facts) -> tuple[float, str]:
    """Return the hours to wait, and a sentence that says why.

    It is the time within which three in four of the first replies came in the community's last year,
    kept between half an hour and a day.
    """
    since = (facts.last_post_at() or 0) - milliseconds(PERIOD)
    delays = [delay / 1000 / HOUR for delay in delays_of_first_replies(facts, since)]
    if len(delays) < LEAST_QUESTIONS:
        return USUAL_HOURS, "too few questions were answered in the last year to choose from history"
    hours = min(max(round(quantiles(delays, n=4)[-1], 1), SHORTEST_HOURS), LONGEST_HOURS)
    share = sum(round(delay, 1) <= hours for delay in delays) / len(delays)
    return hours, f"{share:.0%} of the last year's {len(delays):,} answered questions had a reply by then"
