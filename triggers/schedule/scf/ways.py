"""Evaluates an interval for many days, or many seconds, at once: each is one bit of a whole number.

An interval can have more ways of matching than could ever be listed. But all that matters about a way is its finest
unit and whether it names particular hours, so the ways are merged under those two facts.
"""

from collections.abc import Callable

from .syntax import VALUES, Interval, Step, Unit

Ways = dict[tuple[Unit, bool], int]


def evaluate(interval: Interval, bits_of: Callable[[Step], int], coarsest: Unit = Unit.Y) -> Ways:
    """For each finest unit, and whether the hour is fixed: where such a way matches.

    Units coarser than `coarsest` are not told apart from it.
    """
    if isinstance(interval, Step):
        bits = bits_of(interval)
        fixes_hour = interval.unit is Unit.H and interval.values != VALUES[Unit.H]
        return {(max(interval.unit, coarsest), fixes_hour): bits} if bits else {}
    ways = evaluate(interval.parts[0], bits_of, coarsest)
    for part in interval.parts[1:]:
        if not interval.needs_all:
            for key, bits in evaluate(part, bits_of, coarsest).items():
                ways[key] = ways.get(key, 0) | bits
        elif ways:
            ways = _both(ways, evaluate(part, bits_of, coarsest))
    return ways


def _both(left: Ways, right: Ways) -> Ways:
    ways: Ways = {}
    for (left_unit, left_fixed), left_bits in left.items():
        for (right_unit, right_fixed), right_bits in right.items():
            if bits := left_bits & right_bits:
                key = (max(left_unit, right_unit), left_fixed or right_fixed)
                ways[key] = ways.get(key, 0) | bits
    return ways
