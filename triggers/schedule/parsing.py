"""From JSON or pasted text to a schedule."""

import marshal
import re
from collections.abc import Mapping
from functools import lru_cache

from pydantic import ValidationError

from . import fields, words
from .cron import guess_dialect
from .errors import ScheduleError, shown
from .kinds import KINDS, Schedule

_LARGEST_CACHED = 4096
# A schedule, and then a word that no Quartz day of week could be: a path, or a name that is not a weekday's.
_CRONTAB_LINE = re.compile(
    r"(@\w+|(?:[^\s?]+ ){4}[^\s?]+) (?:[.~$]|/[a-z]|(?!sun|mon|tue|wed|thu|fri|sat)[a-z]{2})", re.IGNORECASE
)
_kind = fields.one_of(*KINDS)


def parse_schedule(data: object) -> Schedule:
    if type(data) is not dict:
        return data if isinstance(data, Schedule) else _parse(data)
    try:
        # The quickest key that tells 1 from true. These bytes never leave the process.
        key = marshal.dumps(data, 2)
    except ValueError:
        return _parse(data)
    return _parse_cached(key) if len(key) <= _LARGEST_CACHED else _parse(data)


def recognise(text: object) -> Schedule:
    """The schedule that a pasted unix cron, Quartz or SCF expression stands for."""
    expression = fields.read("schedule.expression", fields.text, text).strip("\ufeff\"'` ")
    if expression.upper().split()[:1] == ["T"]:
        return parse_schedule({"kind": "scf", "expression": expression})
    if not expression.startswith("@") and len(expression.split()) < 5:
        raise ScheduleError(
            "schedule.expression",
            "This is not a schedule that can be pasted. Use unix cron (30 2 * * *), Quartz (0 30 2 * * ?) "
            "or SCF (T II * * MH * * 5).",
        )
    if line := _CRONTAB_LINE.match(expression):
        raise ScheduleError(
            "schedule.expression",
            f"This is a crontab line with its command. Paste only the schedule, {shown(line[1])}, "
            "or import the whole crontab.",
        )
    return parse_schedule({"kind": "cron", "expression": expression, "dialect": guess_dialect(expression)})


@lru_cache(maxsize=16_384)
def _parse_cached(key: bytes) -> Schedule:
    return _parse(marshal.loads(key))


def _parse(data: object) -> Schedule:
    if not isinstance(data, Mapping):
        raise ScheduleError("schedule", "Give the schedule as an object with a kind and that kind's fields.")
    if data.get("kind") is None:
        raise ScheduleError("schedule.kind", f"Give the schedule's kind: {words.join(list(KINDS), 'or')}.")
    model = KINDS[fields.read("schedule.kind", _kind, data["kind"])]
    known = model.__pydantic_fields__
    for name in data:
        if name != "kind" and name not in known:
            nameable = isinstance(name, str) and name.isidentifier() and len(name) <= 40
            raise ScheduleError(
                f"schedule.{name}" if nameable else "schedule",
                f"{shown(name)} is not a field of the kind '{model.kind}', which has {words.join(list(known))}.",
            )
    try:
        return model.model_validate({name: data[name] for name in known if data.get(name) is not None})
    except ValidationError as error:
        raise _first_fault(error, model) from None


def _first_fault(error: ValidationError, model: type[Schedule]) -> ScheduleError:
    fault = error.errors(include_url=False, include_input=False)[0]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, ScheduleError):
        return cause
    field = f"schedule.{fault['loc'][0]}" if fault["loc"] else model.main_field
    return ScheduleError(field, str(cause or "This field is required."))
