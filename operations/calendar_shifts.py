"""Follows each fire of a trigger from one calendar to another.

A fire stays the same fire wherever holidays put it: it is known by the day that its schedule names, or by its
position among the month's working days, and by its time of day.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from calendars.days import Days
from triggers.models import HolidayAction, Trigger
from triggers.schedule import Fire
from triggers.schedule.moves import LONGEST_MOVE

DAY = timedelta(days=1)
_MOVING = (HolidayAction.BEFORE, HolidayAction.AFTER)


class Version(NamedTuple):
    trigger: Trigger
    days: Days


class Shift(NamedTuple):
    """One fire under the old calendar and under the new. `postponed`: holidays could only make the old one later."""

    origin: date
    old: Fire | None
    new: Fire | None
    postponed: bool


class Comparison:
    """Two versions of one schedule. Raises `ScheduleError` if it cannot be read."""

    def __init__(self, old: Version, new: Version) -> None:
        self._versions = old, new
        self.old, self.new = (trigger.timeline(days) for trigger, days in self._versions)
        self.zone = self.new.zone
        self._positions: list[int] = new.trigger.schedule.get("working_days") or []
        self.moves = bool(self._positions) or any(trigger.holiday_action in _MOVING for trigger, _ in self._versions)

    def origins(self, days: Iterable[date]) -> Iterator[date]:
        """The days (or the 1st of the months) whose fires may land on these ascending days, or depend on them."""
        latest = date.min
        for day in days:
            if day < latest:
                continue
            first = last = day.replace(day=1) if self._positions else day
            if self.moves and not self._positions:
                first, last = self._edge(day, -DAY), self._edge(day, DAY)
            origin = max(first, latest + DAY)
            while origin <= last:
                yield origin
                latest, origin = origin, origin + DAY

    def shifts(self, origin: date) -> list[Shift]:
        if not self._positions:
            postponed = self._versions[0].trigger.holiday_action == HolidayAction.AFTER
            return self._paired(origin, self.old.moved_from(origin), self.new.moved_from(origin), postponed)
        found = []
        for position in self._positions:
            old, new = (self._in_month(version, position, origin) for version in self._versions)
            found += self._paired(origin, old, new, postponed=position > 0)
        return found

    def eve(self, day: date) -> datetime:
        """The last instant before this local day."""
        return datetime.combine(day, time(), self.zone) - timedelta.resolution

    def _edge(self, day: date, step: timedelta) -> date:
        """The nearest day that way which both calendars work on. No fire moves past it."""
        for _ in range(LONGEST_MOVE):
            day += step
            if all(days.holiday_name(day) is None for _, days in self._versions):
                break
        return day

    def _in_month(self, version: Version, position: int, month: date) -> list[Fire]:
        single = copy(version.trigger)
        single.schedule = single.schedule | {"working_days": [position]}
        entries = single.timeline(version.days).entries(self.eve(month), self.eve((month + 31 * DAY).replace(day=1)))
        return [entry for entry in entries if isinstance(entry, Fire)]

    def _paired(self, origin: date, old: list[Fire], new: list[Fire], postponed: bool) -> list[Shift]:
        # In order where that is possible, because a clock change can alter a fire's time of day.
        if len(old) == len(new):
            return [Shift(origin, *pair, postponed) for pair in zip(old, new, strict=True)]
        was, now = ({fire.at.astimezone(self.zone).time(): fire for fire in fires} for fires in (old, new))
        return [Shift(origin, was.get(clock), now.get(clock), postponed) for clock in sorted(was | now)]
