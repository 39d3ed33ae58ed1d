"""The engine counts in whole numbers, which are exact, quick and cannot overflow.

A *day* is a date's ordinal. An *instant* is microseconds of UTC, and a *wall* time microseconds on a local clock,
both counted so that `day * DAY` is that day's midnight.
"""

from datetime import UTC, date, datetime, time, timedelta

from .errors import ScheduleError

MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Fires keep a few days clear of the ends of `datetime`, so that each can be shown in any zone.
FIRST_DAY = 5
LAST_DAY = date.max.toordinal() - 4
BEGINNING = (FIRST_DAY + 2) * DAY
END = (LAST_DAY - 1) * DAY

MICROSECOND = timedelta(microseconds=1)
_DAY_ONE = datetime.min.replace(tzinfo=UTC)


def to_instant(moment: datetime, field: str) -> int:
    try:
        return (moment - _DAY_ONE) // MICROSECOND + DAY
    except TypeError:
        raise ScheduleError(field, "Give a date and time with a time zone.") from None


def to_datetime(instant: int) -> datetime:
    return _DAY_ONE + MICROSECOND * (instant - DAY)


def since_midnight(clock: time | datetime) -> int:
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second * SECOND + clock.microsecond


def to_wall(local: datetime) -> int:
    return local.toordinal() * DAY + since_midnight(local)


def weekday_of(day: int) -> int:
    """0 is Monday."""
    return (day - 1) % 7
