"""A job that joins waits for all the jobs before it in the same chain, and has one record for each round.

A round ends when the join starts or can no longer be met. Rerunning a job before it begins a new one, which goes
by that rerun's id.
"""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from common.words import listed
from execution.lifecycle import chaining, records
from execution.models import Cause, Run, State, WaitsFor
from jobs import chains
from jobs.models import AfterJob, Job


def settle_joins(ended: Sequence[Run], links: Sequence[AfterJob], now: datetime) -> None:
    """Look again at each join below the runs that ended. Their plain after-jobs have been started."""
    if not any(link.job.join for link in links):
        return
    for chain_id in {run.chain_id for run in ended}:
        causes = [run for run in ended if run.chain_id == chain_id and run.job_id]
        chain = _Chain(chain_id)
        cause_ids = {run.job_id for run in causes}
        for job_id in chains.depths(chain.links):
            into = chain.links_into(job_id)
            if into and into[0].job.join and chain.ancestors(job_id) & cause_ids:
                chain.settle(into[0].job, causes[-1], now)


class _Chain:
    def __init__(self, chain_id: int) -> None:
        # A rerun that was cancelled or skipped before it started has changed nothing.
        withdrawn = Q(cause=Cause.RERUN, attempt=0, finished_at__isnull=False)
        self.runs = list(Run.objects.in_chain(chain_id).exclude(withdrawn).order_by("id"))
        self.links = chains.links_below({run.job_id for run in self.runs if run.job_id})

    def links_into(self, job_id: int) -> list[AfterJob]:
        return [link for link in self.links if link.job_id == job_id]

    def ancestors(self, job_id: int) -> set[int]:
        found = [job_id]
        for later in found:
            found += {link.before_id for link in self.links_into(later)}.difference(found)
        return set(found[1:])

    def latest(self, job_id: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.job_id == job_id), None)

    def may_yet_end(self, job_id: int) -> bool:
        job_ids = {job_id, *self.ancestors(job_id)}
        return any(run.job_id in job_ids and not run.finished for run in self.runs)

    def last_rerun_above(self, job_id: int) -> Run | None:
        ancestors = self.ancestors(job_id)
        return next((run for run in reversed(self.runs) if run.cause == Cause.RERUN and run.job_id in ancestors), None)

    def why_unmet(self, link: AfterJob, run: Run | None) -> str:
        """Empty if the last run of the job before the link meets it."""
        if run is None:
            return f"{link.before} did not run"
        rerun = self.last_rerun_above(link.before_id)
        if rerun and rerun.pk > max(run.pk, run.details.get("join_round", 0)):
            return f"{link.before} has not run since {rerun.job_name} was rerun"
        if chaining.meets(run, link.on):
            return ""
        state = run.get_state_display().lower()
        ending = state if run.state in (State.SUCCEEDED, State.FAILED, State.TIMED_OUT) else f"was {state}"
        return f"{link.before} {ending}" + (" instead of failing" if run.state == State.SUCCEEDED else "")

    def settle(self, job: Job, cause: Run, now: datetime) -> None:
        rerun = self.last_rerun_above(job.pk)
        this_round = rerun.pk if rerun else 0
        latest = self.latest(job.pk)
        waiting = latest if latest and latest.waits_for == WaitsFor.JOIN else None
        if latest and not waiting and latest.details.get("join_round", 0) >= this_round:
            return
        into = self.links_into(job.pk)
        awaited = [link for link in into if self.may_yet_end(link.before_id)]
        if len(awaited) == len(into) and not waiting:
            return
        ended = [(link, self.latest(link.before_id)) for link in into if link not in awaited]
        unmet = [why for link, run in ended if (why := self.why_unmet(link, run))]

        run = chaining.follower(job, [run for _, run in ended if run] or [cause])
        run.details["join_round"] = this_round
        if waiting:
            run.pk = waiting.pk
            self.runs.remove(waiting)
        self.runs.append(run)
        if unmet:
            records.conclude(run, State.SKIPPED, f"The join can no longer be met: {listed(unmet)}.", now)
            records.save([run])
        elif awaited:
            records.hold(run, WaitsFor.JOIN, f"Waiting for {listed(link.before for link in awaited)} to end.")
            records.save([run])
        else:
            chaining.start(run, into, now)
