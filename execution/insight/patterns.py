"""Triggers that will fire at the same instants share a pattern, so that their fires are worked out once."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from calendars.days import Days
from calendars.models import Calendar
from jobs.models import Job
from triggers.models import Trigger
from triggers.schedule import Schedule, ScheduleError, Timeline, parse_schedule
from triggers.schedule.batches import Batch
from triggers.schedule.instants import to_instant

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_BY_THE_CALENDAR_ALONE = {"once", "monthly", "yearly", "advanced", "cron"}
_KEPT = 2**15


class Pattern(NamedTuple):
    """All that decides a trigger's coming fires, and nothing else."""

    schedule: str
    timezone: str
    valid_from: str
    valid_until: str
    holiday_action: str
    days: Days | None
    registered: datetime = _LONG_AGO
    last_finished: datetime | None = None
    fired: int = 0
    # The instant up to which `fired` counts.
    counted_until: datetime | None = None

    def batches(self, first: int, last: int) -> Iterator[Batch]:
        """Its fires and drops from the instant `first` to `last`. One that cannot be read has none."""
        timeline = _timeline(self)
        if timeline is None:
            return iter(())
        if self.counted_until is None:
            return timeline.batches(first - 1, last)
        counted = timeline.counted_batches(to_instant(self.counted_until, "after"), last)
        return (part for batch in counted if (part := batch.between(first, last)))

    def describe(self) -> str:
        timeline = _timeline(self)
        return timeline.describe() if timeline else ""


Groups = dict[Pattern, list[int]]


def group(triggers: QuerySet[Trigger]) -> Groups:
    """By pattern, the ids of those triggers that are switched on and have fires to come."""
    job_is_on = Exists(Job.objects.filter(pk=OuterRef("job"), enabled=True))
    waits_for_its_run = Q(job_is_on, follows_last_run=True, enabled=True, parked_reason="")
    # As text, because Django takes ten times longer over an instant, and few of these are needed.
    schedule, *instants = (
        Cast(name, TextField()) for name in ("schedule", "registered_at", "last_finished_at", "handled_until")
    )
    rows = list(
        triggers.filter(Q(due_at__isnull=False) | waits_for_its_run)
        .order_by()
        .values_list(
            *(schedule, "timezone", "valid_from", "valid_until", "holiday_action"),
            *("reads_calendar", "calendar", "pk", "fired", *instants),
        )
    )
    used = Calendar.objects.filter(Q(is_default=True) | Q(pk__in={row[6] for row in rows} - {None}))
    calendars = {None if calendar.is_default else calendar.pk: calendar.days() for calendar in used}
    groups = defaultdict(list)
    for row in rows:
        reads_calendar, calendar_id, pk, fired, registered, last_finished, handled_until = row[5:]
        key = (*row[:5], calendars.get(calendar_id) if reads_calendar else None)
        anchored, follows_last_run, limited = _traits(row[0])
        # A move to the day before is dropped if that is before registration.
        if anchored or row[4] == "before":
            key += (_instant(registered), _instant(last_finished) if follows_last_run else None)
            key += (fired, _instant(handled_until)) if limited else ()
        groups[key].append(pk)
    return {Pattern(*key): ids for key, ids in groups.items()}


@lru_cache(maxsize=_KEPT)
def _instant(text: str | None) -> datetime | None:
    """PostgreSQL writes the offset, and SQLite holds UTC without one."""
    if text is None:
        return None
    instant = datetime.fromisoformat(text)
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)


@lru_cache(maxsize=_KEPT)
def kept_batches(pattern: Pattern, first: int, last: int) -> tuple[Batch, ...]:
    return tuple(pattern.batches(first, last))


@lru_cache(maxsize=_KEPT)
def _traits(text: str) -> tuple[bool, bool, bool]:
    try:
        schedule = parse_schedule(json.loads(text))
    except ScheduleError:
        return False, False, False
    return _counts_from_registration(schedule), schedule.follows_last_run, bool(schedule.fire_limit)


def _counts_from_registration(schedule: Schedule) -> bool:
    """True is always safe, so that is the answer for a kind that is not known here."""
    if schedule.kind in ("daily", "weekly"):
        return getattr(schedule, "every", None) != 1
    if schedule.kind == "recurring":
        return schedule.follows_last_run
    return schedule.kind not in _BY_THE_CALENDAR_ALONE


@lru_cache(maxsize=_KEPT)
def _timeline(pattern: Pattern) -> Timeline | None:
    try:
        return Timeline.build(
            json.loads(pattern.schedule),
            registered=pattern.registered,
            timezone=pattern.timezone,
            valid_from=pattern.valid_from,
            valid_until=pattern.valid_until,
            holiday_action=pattern.holiday_action,
            calendar=pattern.days,
            last_finished=pattern.last_finished,
            fired=pattern.fired,
        )
    except ScheduleError:
        return None
