"""Time zones, and what a clock change does to a local time."""

from bisect import bisect_left
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from .errors import ScheduleError, shown
from .instants import DAY, FIRST_DAY, HOUR, LAST_DAY, MICROSECOND, SECOND, to_datetime

_WIDEST_OFFSET = 16 * HOUR


class Offsets(NamedTuple):
    """A zone's offset from UTC around one day: `before` up to the instant `change`, and `after` from then on."""

    before: int
    after: int
    change: int | None


class Zone:
    def __init__(self, name: str) -> None:
        self.info = ZoneInfo(name)
        self.offsets = lru_cache(maxsize=1024)(self._find_offsets)

    def day_of(self, instant: int) -> int:
        before, after, change = self.offsets(instant // DAY)
        return (instant + (before if change is None or instant < change else after)) // DAY

    def resolve(self, wall: int) -> int:
        """The instant of a fixed local time: the end of a gap that skips it, the first pass of a repeat."""
        before, after, change = self.offsets(wall // DAY)
        if change is None or wall - before < change:
            return wall - before
        return max(wall - after, change)

    def midnight(self, day: int) -> int:
        return self.resolve(day * DAY)

    def _find_offsets(self, day: int) -> Offsets:
        midnight = min(max(day, FIRST_DAY), LAST_DAY) * DAY
        start, stop = midnight - _WIDEST_OFFSET, midnight + DAY + _WIDEST_OFFSET
        before, after = self._offset_at(start), self._offset_at(stop)
        if before == after:
            return Offsets(before, after, None)
        # zoneinfo does not list its transitions, so the one in between is found by halving.
        seconds = range(start, stop + SECOND, SECOND)
        index = bisect_left(seconds, True, key=lambda instant: self._offset_at(instant) != before)
        return Offsets(before, after, seconds[index])

    def _offset_at(self, instant: int) -> int:
        offset = to_datetime(instant).astimezone(self.info).utcoffset()
        return offset // MICROSECOND if offset else 0


def find_zone(name: object) -> Zone:
    if not isinstance(name, str):
        raise ScheduleError("timezone", "Give the time zone's name, such as Europe/London.")
    known = name if name == "UTC" else _names().get(name.strip().lower())
    if known is None:
        raise ScheduleError("timezone", f"{shown(name)} is not a time zone. Use a name such as Europe/London.")
    return _zone(known)


@cache
def _names() -> dict[str, str]:
    # "localtime" is a link that some systems add; it would mean something else on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


_zone = cache(Zone)
