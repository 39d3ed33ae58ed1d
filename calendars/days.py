"""Which days of a calendar are holidays, and why."""

import json
from calendar import day_name, monthrange
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from calendars import countries
from common.typed import parse_date

MAX_DATES = 10_000
MAX_RULES = 100
UNNAMED_HOLIDAY = "a holiday"
UNNAMED_RULE = "a recurring holiday"

DayKind = Literal["working", "forced", "make_up", "weekend", "public", "rule", "own"]
WeekdayName = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[str, ...] = get_args(WeekdayName)
Weekday = Annotated[WeekdayName, BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)]
Day = Annotated[date, BeforeValidator(lambda day: day if isinstance(day, date) else parse_date(str(day)))]
DayList = Annotated[list[Day], Field(max_length=MAX_DATES), AfterValidator(lambda days: sorted(set(days)))]
Name = Annotated[str, Field(max_length=200)]


def days_from(first: date, last: date) -> Iterator[date]:
    return (first + timedelta(offset) for offset in range((last - first).days + 1))


class Rule(BaseModel):
    """A holiday in every month, or in one `month` each year: on a `day`, or on the `nth` `weekday`. -1 is the last."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name | None = None
    month: Annotated[int, Field(ge=1, le=12)] | None = None
    day: Annotated[int, Field(ge=-1, le=31)] | None = None
    weekday: Weekday | None = None
    nth: Annotated[int, Field(ge=-1, le=5)] | None = None

    @model_validator(mode="after")
    def _names_a_day(self) -> Self:
        by_day = self.day and self.weekday is None and self.nth is None
        by_weekday = self.day is None and self.weekday and self.nth
        if not (by_day or by_weekday):
            raise ValueError("Give either day (1 to 31, or -1 for the last) or both weekday and nth (1 to 5, or -1)")
        if self.month and self.day and self.day > monthrange(2000, self.month)[1]:
            raise ValueError(f"Month {self.month} never has a day {self.day}")
        return self

    def matches(self, day: date) -> bool:
        if self.month not in (None, day.month):
            return False
        days_left = monthrange(day.year, day.month)[1] - day.day
        if self.day:
            return self.day == day.day or (self.day == -1 and days_left == 0)
        in_week = days_left < 7 if self.nth == -1 else (day.day + 6) // 7 == self.nth
        return in_week and WEEKDAYS[day.weekday()] == self.weekday


class DaysSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    weekend: Annotated[list[Weekday], AfterValidator(lambda days: [day for day in WEEKDAYS if day in days])]
    country: Annotated[str, AfterValidator(countries.country_code)]
    region: str
    holidays: DayList
    holiday_names: Annotated[dict[Day, Name], Field(max_length=MAX_DATES)]
    workdays: DayList
    rules: Annotated[list[Rule], Field(max_length=MAX_RULES)]

    @field_validator("region")
    @classmethod
    def _region_of_country(cls, region: str, info: ValidationInfo) -> str:
        return countries.region_code(info.data["country"], region) if "country" in info.data else region

    @field_validator("holiday_names")
    @classmethod
    def _names_of_holidays(cls, names: dict[date, str], info: ValidationInfo) -> dict[date, str]:
        return {day: names[day] for day in info.data.get("holidays", []) if names.get(day)}


class Days:
    """A forced working day beats all else. A make-up working day beats only the weekend."""

    def __init__(self, spec: DaysSpec) -> None:
        self._spec = spec
        self._weekend = {WEEKDAYS.index(name) for name in spec.weekend}
        self._holidays = set(spec.holidays)
        self._workdays = set(spec.workdays)

    @classmethod
    def of(cls, data: dict[str, Any]) -> "Days":
        return _days_of(json.dumps(data, default=str))

    def holiday_name(self, day: date) -> str | None:
        return self.explain(day)[1]

    def explain(self, day: date) -> tuple[DayKind, str | None]:
        """What decides the day and, if it is a holiday, its name."""
        if day in self._workdays:
            return "forced", None
        public = countries.public_year(self._spec.country, self._spec.region, day.year)
        if day in self._holidays:
            return "own", self._spec.holiday_names.get(day) or public.holidays.get(day) or UNNAMED_HOLIDAY
        if day in public.holidays:
            return "public", public.holidays[day]
        for rule in self._spec.rules:
            if rule.matches(day):
                return "rule", rule.name or UNNAMED_RULE
        if day.weekday() not in self._weekend:
            return "working", None
        return ("make_up", None) if day in public.make_up_days else ("weekend", day_name[day.weekday()])


@lru_cache(maxsize=256)
def _days_of(text: str) -> Days:
    return Days(DaysSpec.model_validate(json.loads(text)))
