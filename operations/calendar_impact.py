"""What a change to a calendar would do to coming fires. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Literal, NamedTuple

from django.utils import timezone

from accounts.models import User
from calendars.days import Days, days_from
from calendars.models import Calendar
from operations.calendar_handover import crossings
from operations.calendar_shifts import DAY, Comparison, Version
from operations.calendars import proposed_calendar
from operations.checks import Data
from operations.planning import is_on
from triggers.models import Trigger
from triggers.schedule import Drop, ScheduleError

YEARS_AHEAD = 5
MOST_CHANGES_FOR_A_TRIGGER = 100
# Changed days times triggers. With many of both, the look ahead gets shorter, but never under this many changed days.
MOST_WORK = 20_000
FEWEST_DAYS = 3

Kind = Literal["moves", "appears", "vanishes", "runs_now", "missed", "already_ran"]


@dataclass(frozen=True)
class Change:
    """`count` fires of one day; the instants are those of the first."""

    kind: Kind
    old: datetime | None
    new: datetime | None
    note: str = ""
    count: int = 1


class TriggerImpact(NamedTuple):
    trigger: Trigger
    changes: list[Change]
    # More of its fires change than are listed.
    more: bool


@dataclass
class Impact:
    """`triggers` are those that the actor may see. Other people's are only counted."""

    until: date
    triggers: list[TriggerImpact] = field(default_factory=list)
    hidden_triggers: int = 0
    hidden_jobs: int = 0
    # Triggers that read the calendar, whether or not they are affected.
    reading: int = 0
    no_working_day: bool = False

    @property
    def affected(self) -> int:
        return len(self.triggers) + self.hidden_triggers


def impact_of(actor: User, calendar: Calendar, data: Data) -> Impact:
    """What `save_calendar` would do with the same arguments. It raises what that would."""
    now = timezone.now()
    old, new = calendar.days(), proposed_calendar(actor, calendar, data).days()
    reading = Trigger.objects.reading(calendar).filter(parked_reason="")
    triggers = list(reading.select_related("job").order_by("job__name", "pk"))
    today, until = now.date(), date(now.year + YEARS_AHEAD, 12, 31)
    changed = _changed_days(old, new, today - DAY, until)
    if len(changed) > (most := max(FEWEST_DAYS, MOST_WORK // max(1, len(triggers)))):
        changed, until = changed[:most], changed[most] - DAY
    idle = all(new.holiday_name(day) for day in days_from(today, today + timedelta(days=366)))
    impact = Impact(until, reading=len(triggers), no_working_day=idle)
    # A past day can still move fires to come: by the count of working days, or as the end of a row of holidays.
    if _changed_days(old, new, today - timedelta(days=366), today - DAY):
        changed = sorted({today - DAY, today, today + DAY, *changed})
    visible, hidden_jobs = set(reading.allowing(actor).values_list("pk", flat=True)), set()
    for trigger in triggers if changed else ():
        wanted = MOST_CHANGES_FOR_A_TRIGGER + 1 if trigger.pk in visible else 1
        try:
            comparison = Comparison(Version(trigger, old), Version(trigger, new))
            changes = list(islice(_changes(comparison, trigger, changed, now), wanted))
        except ScheduleError:
            continue
        if changes and trigger.pk in visible:
            impact.triggers.append(TriggerImpact(trigger, changes[: wanted - 1], len(changes) == wanted))
        elif changes:
            impact.hidden_triggers += 1
            hidden_jobs.add(trigger.job_id)
    impact.hidden_jobs = len(hidden_jobs)
    return impact


def _changed_days(old: Days, new: Days, first: date, last: date) -> list[date]:
    return [day for day in days_from(first, last) if bool(old.holiday_name(day)) != bool(new.holiday_name(day))]


def _changes(comparison: Comparison, trigger: Trigger, days: list[date], now: datetime) -> Iterator[Change]:
    done = max(now, trigger.handled_until)
    if not comparison.moves:
        yield from _in_place(comparison, days, done)
        return
    crossed = crossings(comparison, trigger, done if is_on(trigger) else trigger.handled_until, now)
    kinds: dict[Kind, list[tuple[datetime, datetime]]] = {
        "runs_now": crossed.run_now,
        "missed": crossed.missed,
        "already_ran": [(old, new) for old, new in crossed.already_ran if old != new],
    }
    for kind, pairs in kinds.items():
        if pairs:
            yield Change(kind, *pairs[0], count=len(pairs))
    told = {new for pairs in (*kinds.values(), crossed.already_ran) for _, new in pairs}.union(crossed.overtaken)
    for origin in comparison.origins(days):
        groups: dict[object, list[Change]] = {}
        for shift in comparison.shifts(origin):
            old = shift.old.at if shift.old and shift.old.at > done else None
            new = shift.new.at if shift.new and shift.new.at > now else None
            if shift.new and (shift.new.at in told or (shift.old and shift.old.at == shift.new.at)):
                continue
            if old or new:
                kind = "moves" if old and new else "appears" if new else "vanishes"
                note = shift.new.note if shift.new else ""
                if old and shift.new and not new:
                    note = "it joins a fire whose time has passed"
                groups.setdefault((kind, (old or new or now).astimezone(comparison.zone).date()), []).append(
                    Change(kind, old, new, note)
                )
        yield from (replace(changes[0], count=len(changes)) for changes in groups.values())


def _in_place(comparison: Comparison, days: list[date], done: datetime) -> Iterator[Change]:
    """Holidays only drop this trigger's fires, which may be many, so they are counted and not listed."""
    for day in days:
        start, end = max(done, comparison.eve(day)), comparison.eve(day + DAY)
        old, new = (timeline.count_between(start, end) for timeline in (comparison.old, comparison.new))
        if old > new and (fire := comparison.old.next_fire(start)):
            entry = next(comparison.new.entries(start, end), None)
            yield Change("vanishes", fire.at, None, entry.note if isinstance(entry, Drop) else "", old - new)
        elif new > old and (fire := comparison.new.next_fire(start)):
            yield Change("appears", None, fire.at, count=new - old)
