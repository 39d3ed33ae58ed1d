"""Triggers that will fire at the same instants share a pattern, so that their fires are worked out once."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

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


class _Sorted(NamedTuple):
    settled: Groups
    # By id, the triggers whose pattern also depends on how far they have come.
    moving: dict[int, Pattern]


def group(triggers: QuerySet[Trigger]) -> Groups:
    """By pattern, the ids of those triggers that are switched on and have fires to come. Do not change the lists."""
    job_is_on = Exists(Job.objects.filter(pk=OuterRef("job"), enabled=True))
    waits_for_its_run = Q(job_is_on, follows_last_run=True, enabled=True, parked_reason="")
    rows = frozenset(
        triggers.filter(Q(due_at__isnull=False) | waits_for_its_run)
        .order_by()
        .values_list(
            *(Cast("schedule", TextField()), "timezone", "valid_from", "valid_until", "holiday_action"),
            # As text, because Django takes longer over one instant than over the rest of the row.
            *("reads_calendar", "calendar", "pk", Cast("registered_at", TextField())),
        )
    )
    used = Calendar.objects.filter(Q(is_default=True) | Q(pk__in={row[6] for row in rows} - {None}))
    calendars = {None if calendar.is_default else calendar.pk: calendar.days() for calendar in used}
    kept = _place_for(hash(rows), frozenset(calendars.items()))
    if not kept:
        kept[:] = [_sort(rows, calendars)]
    return kept[0].settled | _as_they_stand(kept[0].moving)


@lru_cache(maxsize=32)
def _place_for(digest: int, calendars: Hashable) -> list[_Sorted]:
    """Where the same rows were sorted before, if they were. No fire changes them, and every edit that matters does."""
    return []


def _sort(rows: Iterable[tuple[Any, ...]], calendars: dict[int | None, Days]) -> _Sorted:
    settled, moving = defaultdict(list), {}
    for schedule, zone, begins, ends, action, reads_calendar, calendar_id, pk, registered in rows:
        pattern = Pattern(schedule, zone, begins, ends, action, calendars.get(calendar_id) if reads_calendar else None)
        anchored, follows_last_run, limited = _traits(pattern.schedule)
        # A move to the day before is dropped if that is before registration.
        if anchored or pattern.holiday_action == "before":
            # PostgreSQL writes the offset, and SQLite holds UTC without one.
            instant = datetime.fromisoformat(registered)
            pattern = pattern._replace(registered=instant if instant.tzinfo else instant.replace(tzinfo=UTC))
        if follows_last_run or limited:
            moving[pk] = pattern
        else:
            settled[pattern].append(pk)
    return _Sorted(dict(settled), moving)


def _as_they_stand(moving: dict[int, Pattern]) -> Groups:
    groups = defaultdict(list)
    progress = Trigger.objects.filter(pk__in=moving).values_list("pk", "last_finished_at", "fired", "handled_until")
    for pk, last_finished, fired, handled_until in progress:
        pattern = moving[pk]
        _, follows_last_run, limited = _traits(pattern.schedule)
        if follows_last_run:
            pattern = pattern._replace(last_finished=last_finished)
        if limited:
            pattern = pattern._replace(fired=fired, counted_until=handled_until)
        groups[pattern].append(pk)
    return groups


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
