"""Units of time. The index keeps times as seconds since 1970, in UTC."""

from datetime import datetime

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def seconds(moment: datetime) -> float:
    """Time as the index keeps it, rounded as the posts table is, so that equal moments compare equal."""
    return round(moment.timestamp() * 1000) / 1000
