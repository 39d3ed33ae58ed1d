"""Rules that choose days. Each is a function from a first and a last day to the chosen days between them."""

from calendar import isleap
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from .holidays import HolidayCalendar
from .instants import weekday_of

DayRule = Callable[[int, int], Iterable[int]]

ALL_MONTHS = tuple(range(1, 13))
_MONTH_LENGTHS = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_KINDS_OF_YEAR = 14  # leap or not, and the weekday that it starts on
CALENDAR_CYCLE_YEARS = 40  # every kind of year comes round within this time


def every_day(first: int, last: int) -> range:
    return range(first, last + 1)


def every_nth_day(anchor: int, step: int) -> DayRule:
    return lambda first, last: range(first + (anchor - first) % step, last + 1, step)


def on_weekdays(weekdays: Iterable[int], anchor: int = 1, step: int = 1) -> DayRule:
    """These weekdays (0 is Monday) in every `step`th week from the week of `anchor`."""
    ordered = sorted(weekdays)
    anchor_monday = anchor - weekday_of(anchor)

    def days(first: int, last: int) -> Iterator[int]:
        this_monday = first - weekday_of(first)
        for monday in range(this_monday + (anchor_monday - this_monday) % (7 * step), last + 1, 7 * step):
            for weekday in ordered:
                if first <= monday + weekday <= last:
                    yield monday + weekday

    return days


class Month(NamedTuple):
    """All that a pattern needs to know of a month. Its methods give days of the month, from 1."""

    length: int
    first_weekday: int

    def weekday(self, day: int) -> int:
        return (self.first_weekday + day - 1) % 7

    def existing(self, days: Iterable[int]) -> list[int]:
        return [day for day in days if 1 <= day <= self.length]

    def every(self, weekday: int) -> range:
        return range(1 + (weekday - self.first_weekday) % 7, self.length + 1, 7)

    def nth(self, weekday: int, nth: int) -> Sequence[int]:
        """The nth such weekday, if there is one; -1 is the last."""
        return self.every(weekday)[-1:] if nth == -1 else self.every(weekday)[nth - 1 : nth]

    def nearest_weekday(self, day: int) -> Sequence[int]:
        if not 1 <= day <= self.length:
            return ()
        if self.weekday(day) == 5:
            return (day - 1 if day > 1 else day + 2,)
        if self.weekday(day) == 6:
            return (day + 1 if day < self.length else day - 2,)
        return (day,)

    def or_substitutes(self, days: Iterable[int], if_missing: str) -> list[int]:
        """These days, with what `if_missing` puts in the place of those that the month lacks."""
        if if_missing == "skip":
            return self.existing(days)
        substitute = self.length if if_missing == "last_day" else self.length + 1
        return [min(day, substitute) for day in days]


MonthPattern = Callable[[Month], Iterable[int]]


class MonthlyRule:
    """The days that a pattern picks in the chosen months and years. Day `length + 1` is the next month's 1st."""

    def __init__(
        self, pattern: MonthPattern, months: Iterable[int] | None = None, years: Container[int] | None = None
    ) -> None:
        self._pattern = pattern
        self._months = sorted(months) if months else ALL_MONTHS
        self._years = years
        self._picked: dict[tuple[int, int], list[int]] = {}

    def __call__(self, first: int, last: int) -> Iterator[int]:
        start = date.fromordinal(first - 1)  # the month before may reach into this one
        from_month = start.month
        barren: set[tuple[bool, int]] = set()
        for year in range(start.year, date.fromordinal(last).year + 1):
            if self._years is None or year in self._years:
                kind = (isleap(year), date(year, 1, 1).weekday())
                if kind not in barren:
                    fruitful = from_month > 1
                    for month in self._months:
                        if month < from_month:
                            continue
                        eve = date(year, month, 1).toordinal() - 1
                        for day in self._pick(month_length(year, month), eve % 7):
                            fruitful = True
                            if eve + day > last:
                                return
                            if eve + day >= first:
                                first = eve + day + 1
                                yield eve + day
                    if not fruitful:
                        barren.add(kind)
                        if len(barren) == _KINDS_OF_YEAR:
                            return
            from_month = 1

    def _pick(self, length: int, first_weekday: int) -> list[int]:
        days = self._picked.get((length, first_weekday))
        if days is None:
            days = self._picked[length, first_weekday] = sorted(set(self._pattern(Month(length, first_weekday))))
        return days


def on_working_days(positions: Sequence[int], months: Container[int], calendar: HolidayCalendar) -> DayRule:
    """The nth working days of these months; a negative position counts from the end."""

    def days(first: int, last: int) -> Iterator[int]:
        month_start = first - date.fromordinal(first).day + 1
        last_found = first
        while month_start <= min(last, last_found + CALENDAR_CYCLE_YEARS * 366):
            start = date.fromordinal(month_start)
            month = range(month_start, month_start + month_length(start.year, start.month))
            if start.month in months:
                working = [day for day in month if calendar.holiday_name(date.fromordinal(day)) is None]
                for day in sorted({working[n - 1 if n > 0 else n] for n in positions if abs(n) <= len(working)}):
                    last_found = day
                    if first <= day <= last:
                        yield day
            month_start = month.stop

    return days


def month_length(year: int, month: int) -> int:
    return 29 if month == 2 and isleap(year) else _MONTH_LENGTHS[month]
