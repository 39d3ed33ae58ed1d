from django.core.exceptions import ValidationError
from django.utils import timezone

from accounts.models import Level, User
from calendars.models import Calendar
from execution import firing
from execution.lifecycle.records import lock_jobs
from jobs.models import Job
from operations import audit, checks, planning
from operations.checks import Data
from triggers.models import Trigger

PLAIN_FIELDS = ("name", "weekend", "country", "region", "holidays", "holiday_names", "workdays", "rules")


def save_calendar(actor: User, calendar: Calendar | None, data: Data) -> Calendar:
    """It takes effect on its triggers at once."""
    with checks.change():
        if calendar:
            calendar = checks.locked(calendar)
            checks.require(actor, calendar, Level.EDIT)
        calendar = calendar or Calendar()
        before = audit.snapshot(calendar)
        checks.assign(calendar, data, PLAIN_FIELDS, ("owner",))
        if not calendar.is_default:
            checks.set_owner(actor, calendar, data)
        checks.validate(calendar, unique=("owner", "name"))
        triggers, now = _live_triggers(calendar), timezone.now()
        # The calendar as it was answers for the time up to now; the second pass only plans.
        firing.record_fires(triggers, now)
        calendar.save()
        firing.record_fires(_live_triggers(calendar), now)
        audit.record_save(actor, calendar, before)
        return calendar


def _live_triggers(calendar: Calendar) -> list[Trigger]:
    if calendar.pk is None:
        return []
    reading = Trigger.objects.reading(calendar).filter(parked_reason="")
    lock_jobs(set(reading.values_list("job_id", flat=True)))
    return [trigger for trigger in reading.select_related("job") if planning.is_on(trigger)]


def delete_calendar(actor: User, calendar: Calendar) -> None:
    with checks.change():
        calendar = checks.locked(calendar)
        checks.require(actor, calendar, Level.OWN)
        if calendar.is_default:
            raise ValidationError("The default calendar cannot be deleted.")
        checks.refuse_if_used(actor, calendar, Job.objects.filter(triggers__calendar=calendar))
        checks.forget_grants(calendar)
        audit.delete(actor, calendar)
