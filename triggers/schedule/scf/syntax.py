"""Reads an SCF expression into a tree. A malformed one raises ValueError with a sentence."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from .. import instants
from ..errors import shown

MOST_LEVELS = 32
MOST_STEPS = 256


class Unit(IntEnum):
    """From the coarsest to the finest."""

    Y = 1
    MY = 2
    WY = 3
    WM = 4
    DY = 5
    DM = 6
    DW = 7
    H = 8
    MH = 9
    S = 10
    MS = 11


VALUES = {
    Unit.Y: range(10_000),
    Unit.MY: range(1, 13),
    Unit.WY: range(1, 54),
    Unit.WM: range(1, 6),
    Unit.DY: range(1, 367),
    Unit.DM: range(1, 32),
    Unit.DW: range(1, 8),
    Unit.H: range(24),
    Unit.MH: range(60),
    Unit.S: range(60),
    Unit.MS: range(1000),
}
LENGTHS = {Unit.H: instants.HOUR, Unit.MH: instants.MINUTE, Unit.S: instants.SECOND, Unit.MS: instants.MILLISECOND}


class Step(NamedTuple):
    unit: Unit
    values: range


class Group(NamedTuple):
    needs_all: bool
    parts: tuple["Step | Group", ...]


Interval = Step | Group


class Task(NamedTuple):
    """If `period` is not 0, the interval is a plain period of that length."""

    start: datetime | None
    end: datetime | None
    interval: Interval
    period: int


def steps_of(interval: Interval) -> Iterator[Step]:
    if isinstance(interval, Step):
        yield interval
    else:
        for part in interval.parts:
            yield from steps_of(part)


def parse_task(expression: str) -> Task:
    tokens = expression.upper().split()
    if tokens[:2] != ["T", "II"] or not expression.isascii():
        raise ValueError("An SCF expression is written T II <start> <end> <interval>, as in T II * * MH * * 5.")
    reader = _Reader(tokens[2:])
    start, end = reader.stamp("start"), reader.stamp("end")
    if start and end and end < start:
        raise ValueError("The end stamp is before the start stamp.")
    interval = reader.interval(level=0)
    if (extra := next(reader.tokens, None)) is not None:
        raise ValueError(f"{shown(extra)} comes after the end of the interval. Check the counts after & and |.")
    return Task(start, end, interval, reader.period)


class _Reader:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = iter(tokens)
        self.period = 0
        self._steps = 0

    def stamp(self, which: str) -> datetime | None:
        token = self._take(f"the {which} stamp")
        if token == "*":
            return None
        if match := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})", token):
            year, month, day, hour, minute, second, millisecond = map(int, match.groups())
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second, millisecond * 1000)
        raise ValueError(f"The {which} stamp {shown(token)} is neither * nor a real time written YYYYMMDDhhmmssfff.")

    def interval(self, level: int) -> Interval:
        """`level` is the number of groups around it."""
        token = self._take("an interval. Check the counts after & and |" if level else "the interval")
        if token in ("&", "|"):
            if level == MOST_LEVELS:
                raise ValueError(f"An SCF expression can have at most {MOST_LEVELS} levels.")
            count = self._number(f"the count after {token}", range(1, MOST_STEPS + 1))
            if count is None:
                raise ValueError(f"The count after {token} must be a number.")
            return Group(token == "&", tuple(self.interval(level + 1) for _ in range(count)))
        if token not in Unit.__members__:
            raise ValueError(f"{shown(token)} is not &, | or one of the units {', '.join(Unit.__members__)}.")
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise ValueError(f"An SCF expression can have at most {MOST_STEPS} steps.")
        return self._step(Unit[token], lone=level == 0)

    def _step(self, unit: Unit, *, lone: bool) -> Step:
        allowed = VALUES[unit]
        start = self._number(f"the start of {unit.name}", allowed)
        stop = self._number(f"the stop of {unit.name}", range(allowed.start, allowed.stop + 1))
        step = self._number(f"the step of {unit.name}", range(1, 10**10)) or 1
        if step > len(allowed):
            if not (lone and unit in LENGTHS and start is None and stop is None):
                raise ValueError(
                    f"The step of {unit.name} can be at most {len(allowed)}. Only a lone H, MH, S or MS step "
                    "whose start and stop are * can be longer than its unit's range."
                )
            self.period = step * LENGTHS[unit]
        values = range(allowed.start if start is None else start, allowed.stop if stop is None else stop, step)
        if not values:
            raise ValueError(f"The stop of {unit.name} must be above its start.")
        return Step(unit, values)

    def _number(self, what: str, allowed: range) -> int | None:
        token = self._take(what)
        if token == "*":
            return None
        if not (token.isdigit() and len(token) <= 20 and int(token) in allowed):
            raise ValueError(f"{shown(token)} cannot be {what}: use a number from {allowed[0]} to {allowed[-1]}.")
        return int(token)

    def _take(self, what: str) -> str:
        token = next(self.tokens, None)
        if token is None:
            raise ValueError(f"The expression ends too soon: it lacks {what}.")
        return token
