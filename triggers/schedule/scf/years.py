"""The days of a year as bits, 1 January being the lowest."""

from calendar import isleap
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from .syntax import Step, Unit

_CYCLE = 400  # the calendar repeats exactly after this many years


class YearShape(NamedTuple):
    """All that decides a year's days. The year before decides the ISO week of the first few."""

    first_weekday: int
    leap: bool
    after_leap: bool


def _shape(year: int) -> YearShape:
    return YearShape(date(year, 1, 1).weekday(), isleap(year), isleap(year - 1))


_SHAPES = [_shape(2000 + offset) for offset in range(_CYCLE)]


def shape_of(year: int) -> YearShape:
    return _SHAPES[year % _CYCLE]


def all_days(shape: YearShape) -> int:
    return (1 << 365 + shape.leap) - 1


@lru_cache(maxsize=8192)
def matching_days(step: Step, shape: YearShape) -> int:
    if step.unit not in (Unit.WY, Unit.DW):
        shape = shape_of(2000 if shape.leap else 2001)  # the weekdays make no difference
    days = _days_by_value(step.unit, shape)
    return sum(days.get(value, 0) for value in step.values)


@cache
def first_days(unit: Unit, shape: YearShape) -> int:
    """The days on which a unit of a day or more begins."""
    if unit is Unit.Y:
        return 1
    beginnings = {
        Unit.MY: Step(Unit.DM, range(1, 2)),
        Unit.WY: Step(Unit.DW, range(1, 2)),
        Unit.WM: Step(Unit.DM, range(1, 32, 7)),
    }
    return matching_days(beginnings[unit], shape) if unit in beginnings else all_days(shape)


@cache
def _days_by_value(unit: Unit, shape: YearShape) -> dict[int, int]:
    new_year = date(2000 + _SHAPES.index(shape), 1, 1)
    value_of = {
        Unit.MY: lambda day: day.month,
        Unit.WY: lambda day: day.isocalendar().week,
        Unit.WM: lambda day: (day.day + 6) // 7,
        Unit.DY: lambda day: (day - new_year).days + 1,
        Unit.DM: lambda day: day.day,
        Unit.DW: date.isoweekday,
    }[unit]
    days: dict[int, int] = {}
    for index in range(365 + shape.leap):
        value = value_of(new_year + timedelta(index))
        days[value] = days.get(value, 0) | 1 << index
    return days
