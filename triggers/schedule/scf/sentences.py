"""Puts an SCF expression into plain words."""

from collections.abc import Sequence

from .. import words
from .syntax import VALUES, Interval, Step, Task, Unit

_MOST_WAYS_LISTED = 8
_NOUNS = {
    Unit.Y: "year",
    Unit.MY: "month",
    Unit.WY: "week of the year",
    Unit.WM: "week of the month",
    Unit.DY: "day of the year",
    Unit.DM: "day of the month",
    Unit.DW: "weekday",
    Unit.H: "hour",
    Unit.MH: "minute",
    Unit.S: "second",
    Unit.MS: "millisecond",
}

_Way = dict[Unit, Sequence[int]]


def describe_task(task: Task) -> str:
    if task.period:
        text = words.every(task.period)
    elif (ways := _ways(task.interval)) is None:
        text = f"whenever {_condition(task.interval)}"
    else:
        text = "; and ".join(dict.fromkeys(map(_say_way, ways))) or "never, as its parts cannot all match at once"
    period = words.period(task.start, task.end)
    return words.sentence(f"{text}, {period}" if period else text)


def _ways(interval: Interval) -> list[_Way] | None:
    """Each way of matching, or None if there are too many to read."""
    if isinstance(interval, Step):
        return [{interval.unit: interval.values}]
    ways: list[_Way] = [{}] if interval.needs_all else []
    for part in interval.parts:
        if (own := _ways(part)) is None:
            return None
        if interval.needs_all:
            ways = [way for left in ways for right in own if all((way := _both(left, right)).values())]
        else:
            ways += own
        if len(ways) > _MOST_WAYS_LISTED:
            return None
    return ways


def _both(left: _Way, right: _Way) -> _Way:
    return left | right | {unit: sorted({*left[unit]} & {*right[unit]}) for unit in left.keys() & right.keys()}


def _say_way(way: _Way) -> str:
    finest = max(way)
    clock = [way.get(unit, VALUES[unit] if unit < finest else [0]) for unit in (Unit.H, Unit.MH, Unit.S, Unit.MS)]
    narrowed = {unit: values for unit, values in way.items() if len(values) < len(VALUES[unit])}
    return words.times_on_days(words.times_of_day(*clock), _say_days(narrowed, finest))


def _say_days(way: _Way, finest: Unit) -> str:
    weekdays = [0] if finest is Unit.WY else [value - 1 for value in way.get(Unit.DW, VALUES[Unit.DW])]
    months: Sequence[int] | None = [1] if finest is Unit.Y else way.get(Unit.MY)
    first_dates: Sequence[int] = {Unit.Y: [1], Unit.MY: [1], Unit.WM: range(1, 32, 7)}.get(finest, VALUES[Unit.DM])
    weeks = way.get(Unit.WM, VALUES[Unit.WM])
    dates = [day for day in way.get(Unit.DM, first_dates) if (day + 6) // 7 in weeks]
    if not dates:
        return "on no day at all"
    if len(dates) == 31:
        phrases = [words.weekdays(weekdays), words.in_months(months)]
    else:
        which = words.weekdays_on_dates(weekdays, dates) if len(weekdays) < 7 else words.month_days(dates)
        phrases = [f"on {which} of {words.months(months)}"]
    if Unit.DY in way:
        days = f"{_numbered('day', way[Unit.DY])} of the year"
        phrases = [f"on {days}"] if phrases == ["every day", ""] else [*phrases, f"if it is among {days}"]
    if Unit.WY in way:
        phrases.append(f"in {_numbered('week', way[Unit.WY])} of the year")
    if Unit.Y in way:
        phrases.append(_say_years(way[Unit.Y]))
    return " ".join(filter(None, phrases))


def _say_years(years: Sequence[int]) -> str:
    step = words.even_step(years)
    open_start, open_end = years[0] == 0, years[-1] + step > VALUES[Unit.Y][-1]
    if not step or not (open_start or open_end):
        return words.in_years(years)
    which = (
        "any year" if step == 1 else f"years divisible by {step}" if open_start else f"every {words.ordinal(step)} year"
    )
    return f"in {which}{'' if open_start else f' from {years[0]}'}{'' if open_end else f' up to {years[-1]}'}"


def _numbered(noun: str, values: Sequence[int]) -> str:
    return f"{noun}{'s' if len(values) > 1 else ''} {words.runs(values)}"


def _condition(interval: Interval, *, nested: bool = False) -> str:
    if isinstance(interval, Step):
        return f"the {_NOUNS[interval.unit]} is {_say_values(interval)}"
    text = (" and " if interval.needs_all else " or ").join(_condition(part, nested=True) for part in interval.parts)
    return f"({text})" if nested and len(interval.parts) > 1 else text


def _say_values(step: Step) -> str:
    names = {Unit.MY: words.MONTHS, Unit.DW: words.WEEKDAYS}.get(step.unit)
    values = step.values
    if not names and len(values) > 4 and values.step > 1:
        return f"{values[0]} to {values[-1]} in steps of {values.step}"
    return words.runs(values, (lambda value: names[value - 1]) if names else str, "or")
