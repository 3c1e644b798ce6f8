"""Parses one date or time into a UTC datetime.

The `ask` command imports this module, so it does not import Polars, and it imports dateutil only for text
that is neither ISO 8601 nor a number.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from askwho.errors import InputError

HOW_TO_WRITE = "write it as 2024-01-31 or 2024-01-31T14:30:00Z"

_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Numbers of 8 and 14 digits are dates without separators: 20240131 and 20240131143000.
_NUMBER = re.compile(r"(?!\d{8}$|\d{14}$)\d+(\.\d+)?(e\+\d\d)?")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}[-/.](?P<month>\d\d?)[-/.]\d")
# With dashes the year needs four digits, because 01-02-03 may just as well begin with the year.
_YEAR_LAST = re.compile(
    r"(?<![\d:./-])(?P<first>\d\d?)(?P<separator>[/.]|-(?=\d\d?-\d{4}))(?P<second>\d\d?)[-/.]\d\d"
)
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
# dateutil reads GMT+1 as POSIX does, as an hour behind UTC, so the name is removed. So is a mail's "(CET)".
_ZONE_NAME = re.compile(r"utc|gmt|\s\(.*\)$")
# dateutil takes the parts that a text lacks from a default. These two differ in year, month and day.
_DEFAULT, _OTHER_DEFAULT = datetime(4, 12, 28), datetime(8, 10, 27)


class AmbiguousDate(ValueError):
    """The text is one date if the day comes first, and another if the month does."""


def parse_moment(moment: str | date) -> datetime:
    """Read one date or time, such as the value of an option.

    Args:
        moment: A date, a datetime, or text in any spelling that docs/sources.md lists. A time without a
            zone is taken as UTC, and a date alone as its midnight.

    Returns:
        The time in UTC.

    Raises:
        InputError: The text is not a date, or does not show whether the day or the month comes first.
    """
    if isinstance(moment, datetime):
        return _in_utc(moment)
    text = str(moment).strip()
    try:
        return parse_spelling(text, shows_day_first(text))
    except AmbiguousDate:
        raise InputError(f"{text!r} could be day-first or month-first; {HOW_TO_WRITE}") from None
    except ValueError:
        raise InputError(f"{text!r} is not a date; {HOW_TO_WRITE}") from None


def shows_day_first(text: str) -> bool | None:
    """Return True for 31/01/2024, False for 01/31/2024, and None if the text does not show the order."""
    match = _YEAR_LAST.search(text)
    if not match:
        return None
    if int(match["second"]) > 12:
        return False
    # Dates with dots are day-first wherever they are in use.
    return True if int(match["first"]) > 12 or match["separator"] == "." else None


def parse_spelling(text: str, day_first: bool | None) -> datetime:
    """Read one date or time from text.

    Args:
        text: The date or time, without spaces around it.
        day_first: Whether 01/02/2024 is the first of February, or None if that is not known.

    Returns:
        The time in UTC.

    Raises:
        AmbiguousDate: The result depends on `day_first`, which is None.
        ValueError: The text is not a date.
    """
    try:
        if _NUMBER.fullmatch(text):
            return _from_number(float(text))
        with suppress(ValueError):
            return _in_utc(datetime.fromisoformat(text))
        return _in_utc(_from_text(_ZONE_NAME.sub(" ", text.lower()), day_first))
    except ArithmeticError as error:
        raise ValueError(text) from error


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _from_number(number: float) -> datetime:
    """Read a spreadsheet's day number or a Unix time. From 1973 to 2096, the size tells the unit."""
    if 25_000 <= number < 75_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in 1, 10**3, 10**6, 10**9:
        if 1e8 <= number / per_second < 4e9:
            return _UNIX_EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(number)


def _from_text(text: str, day_first: bool | None) -> datetime:
    """Parse with dateutil, but refuse where it would guess an order or fill in a missing part.

    The text is in lower case, in which dateutil takes no word for a zone. So `CST` is refused, not ignored.
    """
    from dateutil.parser import parse

    if numbers := _YEAR_LAST.search(text):
        if day_first is None and int(numbers["first"]) != int(numbers["second"]):
            raise AmbiguousDate
        month = int(numbers["second" if day_first else "first"])
    elif numbers := _YEAR_FIRST.search(text):
        month, day_first = int(numbers["month"]), False
    elif _MONTH_NAME.search(text) or re.match(r"\d{8}", text):
        month, day_first = None, False
    else:
        raise ValueError(text)

    time = parse(text, default=_DEFAULT, dayfirst=day_first)
    if month not in (None, time.month):
        raise ValueError(text)
    may_lack_a_part = time.year == _DEFAULT.year or time.month == _DEFAULT.month or time.day == _DEFAULT.day
    if may_lack_a_part and time != parse(text, default=_OTHER_DEFAULT, dayfirst=day_first):
        raise ValueError(text)
    return time
