"""The seconds of a day as bits, midnight being the lowest, and the times of day that such bits stand for."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from ..batches import Ascending
from ..daytimes import WORTH_LISTING
from ..instants import SECOND
from .syntax import LENGTHS, VALUES, Step, Unit

SECONDS_A_DAY = 86_400
ALL_SECONDS = (1 << SECONDS_A_DAY) - 1

# Each layer is some seconds, and the offsets within each of them that fire. No two layers share an offset.
Layers = list[tuple[int, list[int]]]


@lru_cache(maxsize=512)
def matching_seconds(step: Step) -> int:
    width = LENGTHS[step.unit] // SECOND
    cycle = "".join(("1" if value in step.values else "0") * width for value in VALUES[step.unit])
    return int(cycle[::-1] * (SECONDS_A_DAY // len(cycle)), 2)


FIRST_SECONDS = {
    Unit.H: matching_seconds(Step(Unit.S, range(1))) & matching_seconds(Step(Unit.MH, range(1))),
    Unit.MH: matching_seconds(Step(Unit.S, range(1))),
    Unit.S: ALL_SECONDS,
    Unit.MS: ALL_SECONDS,
}


def times_of(layers: Layers) -> Ascending:
    times = _Span(layers, (3600, 60, 1), SECONDS_A_DAY)
    return [times[index] for index in range(len(times))] if len(times) <= WORTH_LISTING else times


def any_second_exceeds(layers: Layers, limit: int) -> bool:
    at_least = [ALL_SECONDS] + [0] * (limit + 1)  # the seconds that have at least 0, 1, 2… fires so far
    for seconds, offsets in layers:
        for count in range(limit + 1, 0, -1):
            at_least[count] |= at_least[max(0, count - len(offsets))] & seconds
    return at_least[-1] != 0


class _Span:
    """The fires of a day, an hour or a minute. It counts those of each part, and opens a part only when asked."""

    def __init__(self, layers: Layers, widths: tuple[int, ...], length: int) -> None:
        self._layers, self._widths = layers, widths
        counts = (
            sum(seconds.bit_count() * len(offsets) for seconds, offsets in self._cut(part))
            for part in range(length // widths[0])
        )
        self._before = [0, *accumulate(counts)]
        self._opened: dict[int, Ascending] = {}
        self._alike: dict[tuple[int, ...], Ascending] = {}

    def __len__(self) -> int:
        return self._before[-1]

    def __getitem__(self, index: int) -> int:
        part = bisect_right(self._before, index) - 1
        inner = self._opened.get(part)
        if inner is None:
            inner = self._opened[part] = self._open(part)
        return part * self._widths[0] * SECOND + inner[index - self._before[part]]

    def _cut(self, part: int) -> Layers:
        width = self._widths[0]
        return [(seconds >> part * width & (1 << width) - 1, offsets) for seconds, offsets in self._layers]

    def _open(self, part: int) -> Ascending:
        layers = self._cut(part)
        key = tuple(seconds for seconds, _ in layers)
        if key not in self._alike:
            if len(self._widths) > 1:
                self._alike[key] = _Span(layers, self._widths[1:], self._widths[0])
            else:
                self._alike[key] = sorted(offset for seconds, offsets in layers if seconds for offset in offsets)
        return self._alike[key]
