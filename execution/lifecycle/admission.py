"""The one door for every start, whatever its cause: it applies the overlap rule."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from execution import bulk
from execution.lifecycle import records
from execution.models import Cause, Run, State, WaitsFor
from jobs.models import Overlap


def open_runs(job_ids: Collection[int]) -> defaultdict[int | None, list[Run]]:
    """By job, oldest first, the unfinished runs that a new start would overlap."""
    found = defaultdict(list)
    if job_ids:
        for run in bulk.select(Run, f"finished_at IS NULL AND waits_for <> 'join' AND {bulk.among('job_id', job_ids)}"):
            found[run.job_id].append(run)
    return found


def admit(runs: Sequence[Run], now: datetime) -> list[Run]:
    """Queue, hold, merge or skip each start, and save. Returns for each the record that now stands for it.

    A record that is already final, such as a missed fire, is only saved in its place among them.
    """
    earlier = open_runs({run.job_id for run in runs if run.job_id and run.overlap != Overlap.ALLOW})
    standing = [run if run.finished_at else _place(run, earlier[run.job_id], now) for run in runs]
    records.save(list({id(run): run for run in standing}.values()))
    return standing


def _place(run: Run, earlier: list[Run], now: datetime) -> Run:
    if run.overlap == Overlap.ALLOW or not earlier:
        records.enqueue(run, now)
    elif run.details.get("catch_up"):
        records.hold(run, WaitsFor.TURN, _WAITING)
    elif run.overlap == Overlap.SKIP:
        name = f"Run #{earlier[0].pk}" if earlier[0].pk else "An earlier run"
        records.conclude(run, State.SKIPPED, f"{name} was still going, and the overlap rule is to skip.", now)
        return run
    elif waiting := next((other for other in reversed(earlier) if _can_merge(run, other)), None):
        waiting.count += 1
        waiting.last_scheduled_for = run.scheduled_for
        if waiting.count == 2:
            waiting.note = f"{waiting.note} Later starts were merged into it while it waited.".strip()
            records.hold(waiting, WaitsFor.TURN, _WAITING)
        return waiting
    else:
        records.hold(run, WaitsFor.TURN, _WAITING)
    earlier.append(run)
    return run


_WAITING = "Waiting for the job's earlier run to end, as its overlap rule says."


def _can_merge(run: Run, waiting: Run) -> bool:
    """Only if the waiting run will do the same work, so that no arguments, day or chain are lost."""
    if waiting.waits_for != WaitsFor.TURN or run.details != waiting.details:
        return False
    if Cause.RERUN in (run.cause, waiting.cause) or run.execution_user_id != waiting.execution_user_id:
        return False
    if run.trigger_id and run.trigger_id == waiting.trigger_id:
        return True
    if run.local_scheduled_for.date() != waiting.local_scheduled_for.date():
        return False
    job = run.job
    if job and Cause.AFTER_JOB in (run.cause, waiting.cause):
        return not (job.join or job.has_deadline or job.after_links.exists())
    return True


def release_waiting(job_ids: Collection[int], now: datetime) -> None:
    """Queue the oldest waiting run of each of these jobs that has nothing else going on."""
    released = [runs[0] for runs in open_runs(job_ids).values() if all(run.waits_for == WaitsFor.TURN for run in runs)]
    for run in released:
        records.enqueue(run, now)
    records.save(released)
