"""Units of time. The index keeps times as seconds since 1970, in UTC."""

from datetime import datetime

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def seconds(timestamp: datetime) -> float:
    """Return seconds since 1970, rounded to the millisecond as in the posts table."""
    return round(timestamp.timestamp() * 1000) / 1000
