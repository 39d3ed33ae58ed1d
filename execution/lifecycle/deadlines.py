from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from execution.lifecycle.chaining import links_from
from execution.models import Cause, Deadline, Run
from jobs.models import AfterJob, Job


def set_deadlines(roots: Sequence[Run], now: datetime) -> None:
    """Note when each job that these first runs of their chains should lead to must have succeeded."""
    expected: dict[int | None, list[Job]] = {}
    for link in links_from({run.job_id for run in roots if run.job_id}):
        if link.on != AfterJob.On.FAILURE and link.job.enabled:
            expected.setdefault(link.before_id, []).append(link.job)
    deadlines = [
        Deadline(job=job, chain_id=run.pk, due_at=_due_at(job, run))
        for run in roots
        if run.job
        for job in _with_followers(run.job, expected)
        if job.has_deadline
    ]
    # Someone who runs a past date by hand knows that it is late.
    by_hand = {run.pk for run in roots if run.cause == Cause.MANUAL}
    Deadline.objects.bulk_create([found for found in deadlines if found.due_at > now or found.chain_id not in by_hand])


def _with_followers(job: Job, expected: dict[int | None, list[Job]]) -> list[Job]:
    found = [job]
    for earlier in found:
        found += [later for later in expected.get(earlier.pk, ()) if later not in found]
    return found


def _due_at(job: Job, run: Run) -> datetime:
    if job.deadline_time is None:
        return run.scheduled_for + timedelta(seconds=job.deadline_seconds or 0)
    local = run.local_scheduled_for
    day = local.date() + timedelta(days=job.deadline_time <= local.time())
    return datetime.combine(day, job.deadline_time, local.tzinfo).astimezone(UTC)
