"""One date or time, however it is spelled, as a UTC datetime. Does not import polars."""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from askwho.errors import InputError

HOW_TO_WRITE = "write it as 2024-01-31 or 2024-01-31T14:30:00Z"

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 4, 9)}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:t|,?\s+(?:at\s+)?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?:\s+\(.*\))?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + day + _CLOCK)
    for day in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"(?P<first>\d\d?)(?:[/.]|-(?=\d\d?-\d{{4}}))(?P<middle>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}\.?[- ](?P<month>[a-z]+)[.,]?[- ]{_YEAR}",
        rf"(?P<month>[a-z]+)\.?\s+{_DAY},?\s+{_YEAR}",
    )
]
_YEAR_LAST = re.compile(_WEEKDAY + r"(\d\d?)([-/.])(\d\d?)[-/.]\d\d", re.IGNORECASE)


class AmbiguousDate(ValueError):
    """Both day-first and month-first fit."""


def parse_moment(moment: str | date) -> datetime:
    """Read a date or time. One without a zone is UTC, and a date alone is its midnight."""
    if isinstance(moment, datetime):
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    text = str(moment).strip()
    try:
        return parse_spelling(text, shows_day_first(text))
    except AmbiguousDate:
        raise InputError(f"{text!r} could be day-first or month-first; {HOW_TO_WRITE}") from None
    except ValueError:
        raise InputError(f"{text!r} is not a date; {HOW_TO_WRITE}") from None


def shows_day_first(text: str) -> bool | None:
    """True for 31/01/2024, False for 01/31/2024, None where the text does not tell."""
    match = _YEAR_LAST.match(text)
    if not match:
        return None
    if int(match[3]) > 12:
        return False
    # Dates with dots are day-first wherever they are in use.
    return True if int(match[1]) > 12 or match[2] == "." else None


def parse_spelling(text: str, day_first: bool | None) -> datetime:
    """Raises ValueError for what is not a date."""
    try:
        if re.fullmatch(r"\d{14}", text):
            return datetime.strptime(text, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        if re.fullmatch(r"(?!\d{8}$)\d+(\.\d+)?(e\+\d\d)?", text):
            return _from_number(float(text))
        for spelling in _SPELLINGS:
            if match := spelling.fullmatch(text.lower()):
                return _from_parts(match.groupdict(), day_first)
        return parse_moment(datetime.fromisoformat(text))
    except OverflowError as error:
        raise ValueError(text) from error


def _from_number(number: float) -> datetime:
    """The size tells the unit: for dates from 1973 to 2096 the ranges do not overlap."""
    if 25_000 <= number < 75_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in 1, 10**3, 10**6, 10**9:
        if 1e8 <= number / per_second < 4e9:
            return _UNIX_EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(number)


def _from_parts(parts: dict[str, str], day_first: bool | None) -> datetime:
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["middle"])
        if day_first is None and day != month:
            raise AmbiguousDate
        if not day_first:
            day, month = month, day
    else:
        day, month = int(parts["day"]), _MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
    year, hour, minute, second, zone_hours, zone_minutes = (
        int(parts[name] or 0) for name in ("year", "hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    microsecond = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    offset = timedelta(hours=zone_hours, minutes=zone_minutes)
    zone = timezone(-offset if parts["sign"] == "-" else offset)
    return datetime(year, month, day, hour, minute, second, microsecond, zone).astimezone(UTC)
