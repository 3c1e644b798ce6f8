import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources import parse_moment, read

TIME = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)


def times_of(*spellings):
    rows = [{"id": n, "parent_id": None, "author": "a", "created_at": at} for n, at in enumerate(spellings)]
    return read(rows).sort("id")["created_at"].to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-01-31T14:30:00Z",
        "2024-01-31 14:30",
        "2024-01-31 14:30:00 UTC",
        "2024-01-31T20:00:00+05:30",
        "2024-01-31 09:30:00-05",
        "2024/1/31 2:30 PM",
        "31/01/2024 14:30",
        "1/31/24 2:30:00 pm",
        "31.01.2024 14:30",
        "Wed, 31 Jan 2024 15:30:00 +0100",
        "January 31st, 2024 at 2:30 p.m.",
        "31-Jan-24 14:30",
        "31 Jan 2024 15:30 GMT+1",
        "Wed, 31 Jan 2024 15:30:00 +0100 (CET)",
        "Wed Jan 31 14:30:00 +0000 2024",
        "Jan 31, 2024 2:30 P.M.",
        "31-01-2024 14:30",
        "20240131T143000Z",
        "20240131143000",
        "1706711400",
        "1706711400000",
        "1706711400000000000",
        "45322.604166667",
        datetime(2024, 1, 31, 14, 30),
        TIME.astimezone(timezone(timedelta(hours=-8))),
    ],
)
def test_options_and_columns_read_each_spelling_alike(spelling):
    assert parse_moment(spelling) == TIME
    assert parse_moment(spelling).utcoffset() == timedelta(0)
    assert times_of(spelling) == [TIME]


@pytest.mark.parametrize("day", ["2024-01-31", "20240131", date(2024, 1, 31)])
def test_a_day_is_its_midnight(day):
    assert parse_moment(day) == datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "2024",
        "2024-13-01",
        "2024-01-31 14:30 CST",
        "9" * 400,
        "1-2-03",
        "May 2024",
        "28 Dec",
        "14:30",
        "1 2 2024",
        "2024/13/01",
    ],
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputError, match="not a date"):
        parse_moment(text)
    with pytest.raises(InputError, match="row 1"):
        times_of(text)


def test_day_first_is_settled_from_the_whole_column():
    assert times_of("01/02/2024", "13/02/2024")[0].month == 2
    assert times_of("01/02/2024", "02/13/2024")[0].month == 1
    with pytest.raises(InputError, match=r"row 2.*day-first or month-first"):
        times_of("2024-01-01", "01/02/2024")
    with pytest.raises(InputError, match="row 1 is day-first but '02/13/2024' at row 2 is month-first"):
        times_of("13/02/2024", "02/13/2024")
    with pytest.raises(InputError, match="day-first or month-first"):
        parse_moment("01/02/2024")


@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)).map(lambda at: at.replace(microsecond=0)),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %b %Y %H:%M:%S"]),
)
def test_any_time_survives_common_spellings(time, spelling):
    assert times_of(time.strftime(spelling), TIME.strftime(spelling)) == [parse_moment(time), TIME]


def test_a_day_first_column_leaves_year_first_dates_alone():
    assert times_of("13/02/2024", "2024/1/2")[1] == datetime(2024, 1, 2, tzinfo=UTC)


def test_parsing_an_iso_date_imports_neither_polars_nor_dateutil():
    code = (
        "import sys; from askwho.sources import parse_moment; parse_moment('2024-01-31');"
        "sys.exit('polars' in sys.modules or 'dateutil' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
