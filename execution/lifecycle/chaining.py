"""Starting after-jobs when runs end."""

from collections.abc import Collection, Sequence
from datetime import datetime

from accounts.models import Level
from common.secrets import is_sealed
from execution import alerts, bulk
from execution.lifecycle import records
from execution.lifecycle.admission import admit
from execution.models import FAILURES, Cause, Run, State
from jobs import chains
from jobs.models import AfterJob, AlertKind, Job


def links_from(job_ids: Collection[int]) -> list[AfterJob]:
    """`chains.links_below`, after a cheap look for the usual case of none."""
    linked = bulk.rows(f"SELECT DISTINCT before_id FROM jobs_afterjob WHERE {bulk.among('before_id', job_ids)}")
    return chains.links_below(job_id for (job_id,) in linked)


def meets(run: Run, on: str) -> bool:
    """Whether a finished run sets off a link. One that never ran sets off none."""
    if on == AfterJob.On.SUCCESS:
        return run.state == State.SUCCEEDED
    if on == AfterJob.On.FAILURE:
        return run.state in FAILURES
    return run.state in (State.SUCCEEDED, *FAILURES) or (run.state == State.CANCELLED and run.attempt > 0)


def start_after_jobs(ended: Sequence[Run], links: Sequence[AfterJob], now: datetime) -> None:
    for run in ended:
        for link in links:
            if link.before_id == run.job_id and not link.job.join and meets(run, link.on):
                start(follower(link.job, [run]), [link], now)


def follower(job: Job, before: Sequence[Run]) -> Run:
    """An unsaved run of `job` that carries on the chain, its scheduled date and its arguments."""
    last = before[-1]
    run = records.new_run(job, job.owner, Cause.AFTER_JOB, last.scheduled_for, last.timezone)
    run.root_id, run.parent_id = last.chain_id, last.pk
    for earlier in before:
        same_owner = earlier.owner_id == job.owner_id
        for name, argument in earlier.details.get("arguments", {}).items():
            if same_owner or not is_sealed(argument["value"]):
                run.details.setdefault("arguments", {})[name] = argument
        # A chain that began against the test systems stays there.
        run.details |= {key: earlier.details[key] for key in ("profile", "no_fallback") if key in earlier.details}
    return run


def start(run: Run, links: Sequence[AfterJob], now: datetime) -> None:
    """Admit a follower, unless its job is disabled or a link to it has lost its right."""
    job = links[0].job
    for link in links:
        if not job.allows(link.before.owner, Level.RUN):
            reason = f"{link.before.owner}, the owner of {link.before}, may no longer run {job}."
            parent = Run.objects.filter(pk=run.parent_id or 0).first()
            alerts.raise_alert(link.before, AlertKind.FAILURE, reason, parent, now, must_tell=True)
            records.conclude(run, State.SKIPPED, reason, now)
    if not job.enabled:
        records.conclude(run, State.SKIPPED, f"The job was disabled by {job.disabled_by}.", now)
    admit([run], now)
