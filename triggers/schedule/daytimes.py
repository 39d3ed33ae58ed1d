"""A schedule's times of day, and the instants that they become on one day in one zone."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import time
from typing import NamedTuple

from . import words
from .batches import Ascending, Batch
from .instants import DAY, HOUR, MINUTE, SECOND, since_midnight
from .zones import Zone

WORTH_LISTING = 100


class _Grid:
    """Every sum of an outer and an inner offset, in order."""

    def __init__(self, outer: Sequence[int], inner: Ascending) -> None:
        self._outer, self._inner, self._width = outer, inner, len(inner)

    def __len__(self) -> int:
        return len(self._outer) * self._width

    def __getitem__(self, index: int) -> int:
        return self._outer[index // self._width] + self._inner[index % self._width]


def clock_grid(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> Ascending:
    """The times of day that have one of these hours, minutes and seconds."""
    if len(hours) * len(minutes) * len(seconds) <= WORTH_LISTING:
        return [h * HOUR + m * MINUTE + s * SECOND for h in hours for m in minutes for s in seconds]
    in_hour = _Grid([m * MINUTE for m in minutes], [s * SECOND for s in seconds])
    return _Grid([h * HOUR for h in hours], in_hour)


class DayTimes(NamedTuple):
    """Offsets from midnight. `every` is the union of the `fixed` ones and those `following` the clock."""

    every: Ascending
    fixed: Ascending
    following: Ascending

    @classmethod
    def of(cls, offsets: Ascending, *, follow_clock: bool) -> "DayTimes":
        return cls(offsets, (), offsets) if follow_clock else cls(offsets, offsets, ())

    @classmethod
    def at(cls, times: Iterable[time]) -> "DayTimes":
        return cls.of(sorted(map(since_midnight, times)), follow_clock=False)

    def on(self, day: int, zone: Zone) -> list[Batch]:
        before, _, change = zone.offsets(day)
        if change is None:
            return [Batch(day * DAY - before, self.every, 0, len(self.every))]
        return self.part_on(day, zone, 0, DAY)

    def part_on(self, day: int, zone: Zone, start: int, stop: int) -> list[Batch]:
        """The fires of the times of day from `start` up to, but not including, `stop`."""
        before, after, change = zone.offsets(day)
        midnight = day * DAY

        def part(offsets: Ascending, low: int, high: int, utc_offset: int) -> Batch:
            first = bisect_left(offsets, max(low, start))
            return Batch(midnight - utc_offset, offsets, first, bisect_left(offsets, min(high, stop), first))

        if change is None:
            return [part(self.every, 0, DAY, before)]
        # The clock shows `leaves` as it changes, and `resumes` straight afterwards.
        leaves, resumes = change + before - midnight, change + after - midnight
        if leaves < resumes:
            earlier, later = part(self.every, 0, leaves, before), part(self.every, resumes, DAY, after)
            skipped = part(self.fixed, leaves, resumes, before)
            if not skipped:
                return [earlier, later]
            verb = "does" if len(skipped) == 1 else "do"
            stand_in = Batch.of((change,), f"{_name_times(skipped)} {verb} not exist on this day")
            return [earlier, stand_in, later.between(change + 1, change + 2 * DAY)]
        first_pass = part(self.every, resumes, leaves, before)
        if first_pass and not self.following:
            verb = "comes" if len(first_pass) == 1 else "come"
            first_pass.note = f"{_name_times(first_pass)} {verb} twice on this day; only the first counts"
        return [
            part(self.every, 0, resumes, before),
            first_pass,
            part(self.following, resumes, leaves, after),
            part(self.every, leaves, DAY, after),
        ]


def _name_times(batch: Batch) -> str:
    if len(batch) > 3:
        return f"{words.clock(batch.first - batch.base)} to {words.clock(batch.last - batch.base)}"
    return words.join([words.clock(batch[index] - batch.base) for index in range(len(batch))])
