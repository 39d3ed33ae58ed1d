"""The phrases from which descriptions and notes are made. They never depend on the machine's locale."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from itertools import pairwise

from .instants import DAY, HOUR, MILLISECOND, MINUTE, SECOND, since_midnight

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}
_UNITS = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"), (MILLISECOND, "millisecond"))


def sentence(*phrases: str) -> str:
    text = " ".join(filter(None, phrases))
    return f"{text[0].upper()}{text[1:]}."


def join(items: Sequence[str], conjunction: str = "and") -> str:
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def runs(numbers: Iterable[int], name: Callable[[int], str] = str, conjunction: str = "and") -> str:
    """A list in which three or more neighbours read "1 to 5"."""
    groups: list[list[int]] = []
    for number in sorted(numbers):
        if groups and groups[-1][-1] == number - 1:
            groups[-1].append(number)
        else:
            groups.append([number])
    items: list[str] = []
    for group in groups:
        items += [f"{name(group[0])} to {name(group[-1])}"] if len(group) > 2 else map(name, group)
    return join(items, conjunction)


def clock(offset: int) -> str:
    """HH:MM, with seconds and milliseconds only where there are any."""
    text = f"{offset // HOUR:02}:{offset // MINUTE % 60:02}"
    if offset % MINUTE:
        text += f":{offset // SECOND % 60:02}"
    if offset % SECOND:
        text += f".{offset // MILLISECOND % 1000:03}"
    return text


def duration(length: int) -> str:
    parts = []
    for size, noun in _UNITS:
        number, length = divmod(length, size)
        if number:
            parts.append(counted(number, noun))
    return join(parts)


def every(length: int) -> str:
    return "every " + dict(_UNITS).get(length, duration(length))


def short_date(day: int) -> str:
    """Mon 31 May"""
    value = date.fromordinal(day)
    return f"{WEEKDAYS[value.weekday()][:3]} {value.day} {MONTHS[value.month - 1][:3]}"


def long_date(value: date) -> str:
    """31 May 2027, and "at 22:00" if it has a time."""
    text = f"{value.day} {MONTHS[value.month - 1]} {value.year}"
    return f"{text} at {clock(since_midnight(value))}" if isinstance(value, datetime) else text


def period(start: date | None, end: date | None) -> str:
    return " ".join(f"{word} {long_date(value)}" for word, value in (("from", start), ("until", end)) if value)


def weekday_names(numbers: Iterable[int], conjunction: str = "and") -> str:
    return runs(numbers, WEEKDAYS.__getitem__, conjunction)


def weekdays(numbers: Iterable[int]) -> str:
    """As in "on Monday to Friday" or "every day", with 0 as Monday."""
    chosen = set(numbers)
    return "every day" if len(chosen) == 7 else "on " + weekday_names(chosen)


def month_days(days: Iterable[int], conjunction: str = "and") -> str:
    return "the " + runs(days, ordinal, conjunction)


def weekdays_on_dates(numbers: Iterable[int], days: Iterable[int]) -> str:
    return f"any {weekday_names(numbers, 'or')} that falls on {month_days(days, 'or')}"


def months(numbers: Sequence[int] | None) -> str:
    return "every month" if not numbers or len(numbers) == 12 else runs(numbers, lambda n: MONTHS[n - 1])


def in_months(numbers: Sequence[int] | None) -> str:
    return "" if not numbers or len(numbers) == 12 else "in " + months(numbers)


def in_years(numbers: Iterable[int] | None) -> str:
    years = sorted(numbers or ())
    if len(years) > 4 and (step := even_step(years)) > 1:
        return f"in every {ordinal(step)} year from {years[0]} to {years[-1]}"
    return "in " + runs(years) if years else ""


def nth_weekday(weekday: int, nth: int) -> str:
    return f"the {NTH[nth]} {WEEKDAYS[weekday]}"


def times_of_day(
    hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int], milliseconds: Sequence[int] = (0,)
) -> str:
    """The times that have one value of each part: "at 09:00 and 17:00", "every 15 minutes from 09:00 to 17:45"."""
    parts = [(hours, HOUR), (minutes, MINUTE), (seconds, SECOND), (milliseconds, MILLISECOND)]
    count = len(hours) * len(minutes) * len(seconds) * len(milliseconds)
    if count <= 4 or (count == len(hours) and not even_step(hours)):
        offsets = [0]
        for values, size in parts:
            offsets = [offset + value * size for offset in offsets for value in values]
        return "at " + join([clock(offset) for offset in offsets])
    first, last = (sum(values[end] * size for values, size in parts) for end in (0, -1))
    span = f"from {clock(first)} to {clock(last)}"
    if count == len(hours):
        if count < 24:
            return f"{every(even_step(hours) * HOUR)} {span}"
        if first % MINUTE == 0:
            return f"every hour at {counted(minutes[0], 'minute')} past" if first else "every hour on the hour"
    rhythm = _within_hour(minutes, seconds, milliseconds)
    if len(hours) == 24:
        return rhythm
    if len(hours) == 1 or even_step(hours) == 1:
        return f"{rhythm} {span}"
    return f"{rhythm}, in the hours that start at {runs(hours, lambda hour: clock(hour * HOUR))}"


def times_on_days(times: str, days: str) -> str:
    """Join the two halves, leaving out an "every day" that a phrase such as "every minute" already implies."""
    if days.startswith("every day") and (" each " in times or times.startswith("every")) and ":" not in times:
        return times + days.removeprefix("every day")
    return f"{times}, {days}" if ", in " in times else f"{times} {days}"


def _within_hour(minutes: Sequence[int], seconds: Sequence[int], milliseconds: Sequence[int]) -> str:
    levels = [
        (milliseconds, 1000, MILLISECOND, "millisecond", "second"),
        (seconds, 60, SECOND, "second", "minute"),
        (minutes, 60, MINUTE, "minute", "hour"),
    ]
    phrases: list[str] = []
    for values, size, length, noun, whole in levels:
        if not phrases and list(values) == [0]:
            continue
        step = even_step(values)
        if not phrases and values[0] == 0 and step * len(values) == size:
            phrases.append(every(step * length))
        elif len(values) < size:
            if step > 1 and len(values) > 6:
                which = f"every {ordinal(step)} {noun} from {values[0]} to {values[-1]}"
            else:
                which = f"{noun}{'s' if len(values) > 1 else ''} {runs(values)}"
            phrases.append(f"{'in' if phrases else 'at'} {which} of each {whole}")
    return ", ".join(phrases)


def even_step(values: Sequence[int]) -> int:
    """The distance between neighbours, if it is always the same; else 0."""
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else 0
