"""The end of an attempt: a retry, or a final state with all that follows from it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from common.words import span
from execution import alerts, bulk
from execution.lifecycle import records
from execution.lifecycle.admission import release_waiting
from execution.lifecycle.chaining import links_from, start_after_jobs
from execution.lifecycle.joins import settle_joins
from execution.models import FAILURES, Run, State, Step, WaitsFor
from jobs.models import Job
from triggers.models import Trigger
from triggers.schedule import ScheduleError


@dataclass(frozen=True)
class Outcome:
    state: str
    reason: str
    at: datetime
    exit_code: int | None = None
    # A right or a value is lacking. Trying again cannot help, and the owner is told whatever the job's alerts say.
    refused: bool = False


class Finisher:
    """Locks these jobs and all after them. Lock and check their runs next, then call `finish`."""

    def __init__(self, job_ids: Iterable[int | None]) -> None:
        own = {job_id for job_id in job_ids if job_id}
        links = links_from(own) if own else []
        self.jobs = records.lock_jobs(own | {link.job_id for link in links})
        self.links = [link for link in links if link.job_id in self.jobs and link.before_id in self.jobs]
        for link in self.links:
            link.before, link.job = self.jobs[link.before_id], self.jobs[link.job_id]

    def finish(self, endings: Sequence[tuple[Run, Outcome]], now: datetime) -> None:
        if not endings:
            return
        for run, outcome in endings:
            _end_attempt(run, outcome, self.jobs.get(run.job_id or 0), now)
        records.save([run for run, _ in endings])
        if lost := [run.pk for run, outcome in endings if outcome.state == State.LOST]:
            Step.objects.filter(run__in=lost, state=State.RUNNING).update(state=State.LOST, finished_at=now)
        ended = []
        for run, outcome in endings:
            if run.finished and (job := self.jobs.get(run.job_id or 0)):
                alerts.report_ending(run, job, now, must_tell=outcome.refused)
                ended.append(run)
        job_ids = {run.job_id for run in ended if run.job_id}
        release_waiting(job_ids, now)
        start_after_jobs(ended, self.links, now)
        settle_joins(ended, self.links, now)
        self._wake_delay_triggers(job_ids, now)

    def _wake_delay_triggers(self, job_ids: Collection[int], now: datetime) -> None:
        for trigger in bulk.select(Trigger, f"follows_last_run AND {bulk.among('job_id', job_ids)}"):
            trigger.job = self.jobs[trigger.job_id]
            trigger.last_finished_at = max(now, trigger.handled_until)
            try:
                trigger.plan(trigger.timeline())
            except ScheduleError:
                # The dispatcher parks it.
                trigger.due_at = now
            trigger.save(update_fields=["last_finished_at", "next_fire_at", "due_at"])


def _end_attempt(run: Run, outcome: Outcome, job: Job | None, now: datetime) -> None:
    run.exit_code = outcome.exit_code
    may_retry = outcome.state in FAILURES and not outcome.refused and not run.cancelled_by
    if not (job and may_retry and run.attempt <= job.retries):
        tries = f" This was attempt {run.attempt}." if run.attempt > 1 and run.state == State.RUNNING else ""
        records.conclude(run, outcome.state, outcome.reason + tries, outcome.at)
        return
    run.details.setdefault("attempts", []).append(
        {
            "number": run.attempt,
            "started_at": (run.attempt_started_at or outcome.at).isoformat(),
            "finished_at": outcome.at.isoformat(),
            "state": outcome.state,
            "reason": outcome.reason,
        }
    )
    delay = job.retry_delay(run.attempt)
    plan = f"Attempt {run.attempt + 1} of {job.retries + 1} follows after {span(delay)}."
    records.hold(run, WaitsFor.RETRY, f"{outcome.reason} {plan}")
    run.wake_at, run.pool = now + delay, job.pool
