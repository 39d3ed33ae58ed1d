"""What the engine asks of a holiday calendar, and the plain one that a preview can spell out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Protocol

from . import fields, words
from .errors import ScheduleError, shown

MOST_DATES = 10_000


class HolidayCalendar(Protocol):
    def holiday_name(self, day: date) -> str | None:
        """Why nobody works on this day ("Spring Bank Holiday", "Saturday"), or None on a working day."""


@dataclass(frozen=True)
class PlainCalendar:
    weekend: frozenset[int] = frozenset({5, 6})
    holidays: frozenset[date] = frozenset()
    workdays: frozenset[date] = frozenset()

    @classmethod
    def parse(cls, data: object) -> "PlainCalendar":
        if not isinstance(data, Mapping):
            raise ScheduleError("calendar", "Give the calendar's weekend, holidays and workdays as an object.")
        readers: dict[str, Callable[[object], object]] = {
            "weekend": _weekday_number,
            "holidays": fields.local_date,
            "workdays": fields.local_date,
        }
        values: dict[str, frozenset] = {}
        for key, value in data.items():
            if key not in readers:
                raise ScheduleError("calendar", f"{shown(key)} is not one of weekend, holidays and workdays.")
            if value is not None:
                reader = fields.list_of(readers[key], most=MOST_DATES, allow_empty=True)
                values[key] = frozenset(fields.read(f"calendar.{key}", reader, value))
        return cls(**values)

    def holiday_name(self, day: date) -> str | None:
        if day in self.workdays:
            return None
        if day in self.holidays:
            return "a holiday"
        return words.WEEKDAYS[day.weekday()] if day.weekday() in self.weekend else None


def _weekday_number(value: object) -> int:
    return fields.WEEKDAYS.index(fields.weekday(value))


WEEKENDS_ONLY = PlainCalendar()
