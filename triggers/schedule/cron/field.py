"""One field of a cron expression: a list of values, ranges and steps."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..errors import shown

MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
WEEKDAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")

_ITEM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d{1,4}))?")


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    wraps: bool = False
    longest_step: int = 9999

    def refuse(self, reason: str) -> ValueError:
        return ValueError(f"In the {self.name} field, {reason}.")

    def value(self, text: str) -> int:
        if text in self.names:
            return self.low + self.names.index(text)
        if text.isdigit() and len(text) <= 4 and self.low <= int(text) <= self.high:
            return int(text)
        names = f" or a name from {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise self.refuse(f"{shown(text)} is not a number from {self.low} to {self.high}{names}")

    def values(self, text: str) -> tuple[int, ...]:
        return _values(self, text)

    def item(self, text: str) -> list[int]:
        match = _ITEM.fullmatch(text)
        if not match:
            raise self.refuse(f"{shown(text)} is not a value, a range or a step" if text else "the list has a gap")
        start_text, end_text, step_text = match.groups()
        step = int(step_text or 1)
        if not 1 <= step <= self.longest_step:
            raise self.refuse(f"the step in {shown(text)} must be from 1 to {self.longest_step}")
        start = self.value(start_text) if start_text else self.low
        end = self.value(end_text) if end_text else start if start_text and not step_text else self.high
        if start > end and end_text == "SUN" and not self.wraps:
            end = self.high  # unix has a Sunday at each end of the week
        if start <= end:
            return list(range(start, end + 1, step))
        if not self.wraps:
            raise self.refuse(f"the range {shown(text)} ends before it starts")
        return [*range(start, self.high + 1), *range(self.low, end + 1)][::step]


@lru_cache(maxsize=1024)
def _values(field: Field, text: str) -> tuple[int, ...]:
    return tuple(sorted({value for item in text.split(",") for value in field.item(item)}))
