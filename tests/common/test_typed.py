from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.typed import format_duration, parse_date, parse_datetime, parse_duration, parse_time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9:05", time(9, 5)),
        (" 19:05:30 ", time(19, 5, 30)),
        ("7:05 PM", time(19, 5)),
        ("7pm", time(19)),
        ("12 a.m.", time(0)),
        ("12:30pm", time(12, 30)),
        ("01'15\"05", time(1, 15, 5)),
        ("01’15”05", time(1, 15, 5)),
        ("１９：０５", time(19, 5)),
    ],
)
def test_times(text, expected):
    assert parse_time(text) == expected


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("01'15\"05", 4505), ("01:15:05", 4505), ("1:15", 4500), ("45 min", 2700), ("2h 30m", 9000), ("1.5 Hours", 5400)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text",
    [
        *["2005/10/20", "2005-10-20", "2005.10.20", "20051020", "2005年10月20日", "2005年10月20日（木）"],
        *["20 Oct 2005", "October 20, 2005", "Thursday, 20th of October 2005", "20-OCT-2005", "20/10/2005"],
        *["10/20/2005", "２００５／１０／２０", "\ufeff2005-10-20"],
    ],
)
def test_dates(text):
    assert parse_date(text) == parse_datetime(text) == date(2005, 10, 20)


def test_day_first_settles_the_order():
    assert parse_date("01/02/2005", day_first=True) == date(2005, 2, 1)
    assert parse_date("01/02/2005", day_first=False) == date(2005, 1, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2005/10/20 19:05", datetime(2005, 10, 20, 19, 5)),
        ("October 20, 2005 at 7:05 pm", datetime(2005, 10, 20, 19, 5)),
        ("20 Oct 2005, 7pm", datetime(2005, 10, 20, 19)),
        ("2005-10-20T19:05:00.000Z", datetime(2005, 10, 20, 19, 5, tzinfo=UTC)),
        ("2005-10-20T19:05-05:30", datetime(2005, 10, 21, 0, 35, tzinfo=UTC)),
        ("20051020T190500Z", datetime(2005, 10, 20, 19, 5, tzinfo=UTC)),
    ],
)
def test_dates_with_times(text, expected):
    assert parse_datetime(text) == expected


@pytest.mark.parametrize(
    ("parse", "text", "reason"),
    [
        (parse_time, "24:00", "midnight is 00:00"),
        (parse_time, "13pm", "1 to 12"),
        (parse_time, "9:60", "0 to 59"),
        (parse_time, "9", "not a time"),
        (parse_duration, "45", "needs a unit"),
        (parse_duration, "-5 min", "not a length"),
        (parse_duration, "1,5 h", "not a length"),
        (parse_duration, "2 months", "not a length"),
        (parse_duration, "9" * 40 + " d", "100 years"),
        (parse_date, "01/02/2005", "1 February or 2 January"),
        (parse_date, "20/10/05", "four digits"),
        (parse_date, "2005-02-29", "no such day"),
        (parse_date, "Mon 20 Oct 2005", "is a Thursday"),
        (parse_date, "x" * 101, "limit"),
        (parse_datetime, "2005-10-20 25:00", "0 to 23"),
    ],
)
def test_a_refusal_gives_the_reason(parse, text, reason):
    with pytest.raises(ValueError, match=reason):
        parse(text)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**9))
def test_a_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"019:/-. T'\"+hz²٣年", "2005", "10", "oct", "pm", "9" * 12])).map("".join))
def test_nothing_but_a_value_error_is_raised(text):
    for parse in (parse_time, parse_duration, parse_date, parse_datetime):
        with suppress(ValueError):
            assert isinstance(parse(text), date | time | timedelta)
