"""Finds the days and the times of day at which an SCF interval fires."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from ..batches import Batch
from ..daytimes import DayTimes
from ..errors import ScheduleError
from ..instants import LAST_DAY, MILLISECOND
from ..zones import Zone
from .seconds import ALL_SECONDS, FIRST_SECONDS, Layers, any_second_exceeds, matching_seconds, times_of
from .syntax import VALUES, Interval, Step, Unit, steps_of
from .ways import evaluate
from .years import YearShape, all_days, first_days, matching_days, shape_of

# How many steps a search may evaluate without a result. Only dozens of contradictory steps come near it.
_MOST_WORK = 150_000

_ByOffsets = dict[tuple[int, ...], int]  # for some offsets within a second, the seconds in which they fire
_KindOfYear = tuple[YearShape, tuple[bool, ...]]  # with whether each Y step matches


class _Year(NamedTuple):
    matches: list[int]  # the days that each day step matches
    midnights: int  # the days on which a way of a day or more begins
    possible: int  # those, and the days on which a finer way may match


class _KindOfDay(NamedTuple):
    matches: tuple[int, ...]
    midnight: int


class Matcher:
    def __init__(self, interval: Interval) -> None:
        self._interval = interval
        steps = list(steps_of(interval))
        self._day_steps = [step for step in dict.fromkeys(steps) if step.unit < Unit.H]
        self._years_named = [step.values for step in self._day_steps if step.unit is Unit.Y]
        self._milliseconds = _alike_milliseconds({step for step in steps if step.unit is Unit.MS})
        self._work_a_year, self._work_a_day = len(steps), len(steps) * len(self._milliseconds)
        self._layers = lru_cache(maxsize=1)(self._find_layers)
        self._year = lru_cache(maxsize=64)(self._find_year)
        self._times = lru_cache(maxsize=16)(self._find_times)
        self._fires = lru_cache(maxsize=512)(lambda kind: any(self._layers(kind)))

    def days(self, first: int, last: int) -> Iterator[int]:
        barren: set[_KindOfYear] = set()
        work = 0
        for number in range(date.fromordinal(first).year, date.fromordinal(last).year + 1):
            kind = self._kind_of_year(number)
            if kind in barren:
                continue
            year, new_year = self._year(kind), date(number, 1, 1).toordinal()
            passed = max(0, first - new_year)
            left, fruitful = year.possible >> passed << passed, passed > 0
            work = _spend(work, self._work_a_year)
            while left:
                index = (left & -left).bit_length() - 1
                if new_year + index > last:
                    return
                if year.midnights >> index & 1 or self._fires(_kind_of_day(year, index)):
                    fruitful, work = True, 0
                    left &= left - 1
                    yield new_year + index
                else:
                    work = _spend(work, self._work_a_day)
                    left &= ~_days_like(year, index)
            if not fruitful:
                barren.add(kind)

    def times_on(self, day: int) -> DayTimes:
        number = date.fromordinal(day).year
        year = self._year(self._kind_of_year(number))
        return self._times(_kind_of_day(year, day - date(number, 1, 1).toordinal()))

    def exceeds(self, fires_a_second: int, first_day: int) -> bool:
        def too_many(kind: _KindOfDay) -> bool:
            return any_second_exceeds(_union(*self._layers(kind)), fires_a_second)

        # No day has more fires than one on which every day step matches, if there is such a day.
        if not too_many(_KindOfDay((1,) * len(self._day_steps), 1)):
            return False
        numbers = range(date.fromordinal(first_day).year, date.fromordinal(LAST_DAY).year + 1)
        checked: set[_KindOfDay] = set()
        work = 0
        for year in map(self._year, dict.fromkeys(map(self._kind_of_year, numbers))):
            work, left = _spend(work, self._work_a_year), year.possible
            while left:
                index = left.bit_length() - 1
                if (kind := _kind_of_day(year, index)) not in checked:
                    if too_many(kind):
                        return True
                    work = _spend(work, self._work_a_day)
                    checked.add(kind)
                left &= ~_days_like(year, index)
        return False

    def _kind_of_year(self, number: int) -> _KindOfYear:
        return shape_of(number), tuple([number in years for years in self._years_named]) if self._years_named else ()

    def _find_year(self, kind: _KindOfYear) -> _Year:
        shape, whole = kind[0], all_days(kind[0])
        named = dict(zip(self._years_named, kind[1], strict=True))
        matches = {
            step: whole * named[step.values] if step.unit is Unit.Y else matching_days(step, shape)
            for step in self._day_steps
        }
        midnights = finer = 0
        for (unit, _), days in evaluate(self._interval, lambda step: matches.get(step, whole)).items():
            if unit < Unit.H:
                midnights |= days & first_days(unit, shape)
            else:
                finer |= days
        return _Year(list(matches.values()), midnights, midnights | finer)

    def _find_times(self, kind: _KindOfDay) -> DayTimes:
        fixed, following = self._layers(kind)
        if not fixed or not following:
            return DayTimes.of(times_of(_union(fixed, following)), follow_clock=not fixed)
        return DayTimes(
            times_of(_union(fixed, following)), times_of(_union(fixed, {})), times_of(_union({}, following))
        )

    def _find_layers(self, kind: _KindOfDay) -> tuple[_ByOffsets, _ByOffsets]:
        """The fixed fires of such a day, and those that follow the clock."""
        today = dict(zip(self._day_steps, kind.matches, strict=True))
        fixed: _ByOffsets = {(0,): 1} if kind.midnight else {}
        following: _ByOffsets = {}
        for offsets in self._milliseconds:
            millisecond = offsets[0] // MILLISECOND

            def seconds_of(step: Step, millisecond: int = millisecond) -> int:
                if Unit.H <= step.unit < Unit.MS:
                    return matching_seconds(step)
                return ALL_SECONDS if (millisecond in step.values if step.unit is Unit.MS else today[step]) else 0

            for (unit, fixes_hour), seconds in evaluate(self._interval, seconds_of, coarsest=Unit.DW).items():
                begins_here = unit is Unit.MS or (unit >= Unit.H and millisecond == 0)
                if begins_here and (firing := seconds & FIRST_SECONDS[unit]):
                    found = fixed if fixes_hour else following
                    found[offsets] = found.get(offsets, 0) | firing
        return fixed, following


@dataclass(slots=True)
class MatchingSource:
    zone: Zone
    matcher: Matcher

    def days(self, first: int, last: int) -> Iterator[int]:
        return self.matcher.days(first, last)

    def on(self, day: int) -> list[Batch]:
        return self.matcher.times_on(day).on(day, self.zone)


def _spend(work: int, more: int) -> int:
    if work + more > _MOST_WORK:
        raise ScheduleError("schedule.expression", "This expression is too intricate to work out. Split it up.")
    return work + more


def _alike_milliseconds(steps: set[Step]) -> list[tuple[int, ...]]:
    """The offsets within a second, grouped so that no step tells two in a group apart. 0 is on its own."""
    groups: dict[tuple[bool, ...], list[int]] = {}
    for value in VALUES[Unit.MS][1:] if steps else ():
        if any(matches := tuple(value in step.values for step in steps)):
            groups.setdefault(matches, []).append(value * MILLISECOND)
    return [(0,), *map(tuple, groups.values())]


def _union(fixed: _ByOffsets, following: _ByOffsets) -> Layers:
    layers: dict[int, list[int]] = {}
    for offsets in fixed | following:
        layers.setdefault(fixed.get(offsets, 0) | following.get(offsets, 0), []).extend(offsets)
    return list(layers.items())


def _kind_of_day(year: _Year, index: int) -> _KindOfDay:
    return _KindOfDay(tuple([days >> index & 1 for days in year.matches]), year.midnights >> index & 1)


def _days_like(year: _Year, index: int) -> int:
    alike = -1
    for days in (*year.matches, year.midnights):
        alike &= days if days >> index & 1 else ~days
    return alike
