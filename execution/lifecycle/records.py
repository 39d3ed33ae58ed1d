"""Making a run, and the moves that it can make."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings

from accounts.models import User
from execution import bulk
from execution.models import Run, State
from jobs.models import Job

_MOVING_FIELDS = (
    *("state", "reason", "note", "count", "last_scheduled_for", "waits_for", "wake_at"),
    *("queued_at", "rank", "finished_at", "exit_code", "lease_until", "details", "pool", "overlap"),
)


def lock_jobs(job_ids: Collection[int]) -> dict[int, Job]:
    return bulk.by_id(Job, job_ids, bulk.lock())


def new_run(job: Job, user: User, cause: str, scheduled_for: datetime, timezone: str, **fields: Any) -> Run:
    """An unsaved run that acts as `user`."""
    run = bulk.new(
        Run,
        job_id=job.pk,
        job_name=job.name,
        owner_id=job.owner_id,
        execution_user_id=user.pk,
        user_priority=user.priority,
        job_priority=job.priority,
        pool=job.pool,
        cause=cause,
        scheduled_for=scheduled_for,
        timezone=timezone,
        **{"overlap": job.overlap, **fields},
    )
    run.job = job
    return run


def enqueue(run: Run, now: datetime) -> None:
    run.state, run.waits_for, run.wake_at, run.queued_at = State.QUEUED, "", None, now
    # Waiting one ageing step is worth one level, and no row is ever rewritten to age it.
    run.rank = now.timestamp() - run.level * settings.AGEING_SECONDS
    run.explain("Waiting for a free slot on a worker.")


def hold(run: Run, waits_for: str, reason: str) -> None:
    run.state, run.waits_for, run.lease_until = State.WAITING, waits_for, None
    run.explain(reason)


def conclude(run: Run, state: str, reason: str, now: datetime) -> None:
    run.state, run.finished_at = state, now
    run.waits_for, run.wake_at, run.lease_until = "", None, None
    run.explain(reason)


def save(runs: Sequence[Run]) -> None:
    bulk.update([run for run in runs if run.pk], _MOVING_FIELDS)
    bulk.insert([run for run in runs if not run.pk])
