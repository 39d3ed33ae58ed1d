"""The days that a file lists, on their way into or out of a calendar."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from calendars import countries
from calendars.days import MAX_DATES, UNNAMED_HOLIDAY, days_from
from calendars.models import Calendar
from common.tables import refusal

YEARS = range(1900, 2200)
MAX_DAYS_IN_A_ROW = 366
MAX_NAME = 200
YEARS_EXPORTED = 5


class ListedDay(NamedTuple):
    day: date
    name: str = ""
    working: bool = False


@dataclass
class Listing:
    """`notes` say what was left out or assumed."""

    by_date: dict[date, ListedDay] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def days(self) -> list[ListedDay]:
        return sorted(self.by_date.values())

    def add(self, first: date, last: date, name: str, working: bool) -> None:
        """Raises ValueError for a fault of this entry."""
        name = " ".join(name.split())
        if first.year not in YEARS or last.year not in YEARS:
            raise ValueError(f"{first} is not within the years {YEARS[0]} to {YEARS[-1]}.")
        if last < first:
            raise ValueError(f"It ends on {last}, before it starts on {first}.")
        if (last - first).days >= MAX_DAYS_IN_A_ROW:
            raise ValueError(f"It lasts longer than the limit of {MAX_DAYS_IN_A_ROW} days.")
        if len(name) > MAX_NAME:
            raise ValueError(f"The name is longer than the limit of {MAX_NAME} characters.")
        for day in days_from(first, last):
            earlier = self.by_date.get(day)
            if earlier and earlier.working != working:
                raise ValueError(f"{day} is listed both as a holiday and as a working day.")
            if not (earlier and earlier.name):
                self.by_date[day] = ListedDay(day, name, working)
        if len(self.by_date) > MAX_DATES:
            raise refusal(f"The file lists more than the limit of {MAX_DATES:,} days.")


def merged(calendar: Calendar, listing: Listing, replace: bool = False) -> dict[str, Any]:
    """The fields for `save_calendar`. The file wins over the calendar's own dates; `replace` drops those first."""
    holidays = {} if replace else {day: calendar.holiday_names.get(day, "") for day in calendar.holidays}
    workdays = set() if replace else set(calendar.workdays)
    usual = calendar.usual_days()
    for day, name, working in listing.days:
        key = day.isoformat()
        # What the country and the rules already say is not copied, so that it goes on following them.
        if working:
            holidays.pop(key, None)
            if usual.holiday_name(day) or day not in _make_up_days(calendar, day.year):
                workdays.add(key)
        else:
            workdays.discard(key)
            if key in holidays or usual.holiday_name(day) != name:
                holidays[key] = name or holidays.get(key, "")
    names = {day: name for day, name in holidays.items() if name}
    return {"holidays": sorted(holidays), "holiday_names": names, "workdays": sorted(workdays)}


def exported(calendar: Calendar, years: range | None = None) -> list[ListedDay]:
    """All of the calendar's own dates, and what its country and rules come to in these years. Not plain weekends."""
    this_year = date.today().year
    years = years or range(this_year, this_year + YEARS_EXPORTED)
    days, found = calendar.days(), []
    own = set(map(date.fromisoformat, [*calendar.holidays, *calendar.workdays]))
    for day in sorted(own.union(days_from(date(years[0], 1, 1), date(years[-1], 12, 31)))):
        kind, name = days.explain(day)
        if kind not in ("working", "weekend"):
            name = "" if name in (None, UNNAMED_HOLIDAY) else name
            found.append(ListedDay(day, name or "", kind in ("forced", "make_up")))
    return found


def _make_up_days(calendar: Calendar, year: int) -> frozenset[date]:
    return countries.public_year(calendar.country, calendar.region, year).make_up_days
