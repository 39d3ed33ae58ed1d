"""Raising alerts, in the transaction of what they report. The caller holds the job's lock."""

import re
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F

from execution.models import FAILURES, Alert, LogChunk, Run, State
from jobs.models import AlertKind, Job

TAIL_LINES = 30
TAIL_CHARACTERS = 4000
# A failure after a recovery is news, but a job that flaps is gathered like any other.
MOST_FRESH_FAILURES = 3
_TURNS = {AlertKind.FAILURE, AlertKind.RECOVERY}
_OPPOSITES: dict[str, list[str]] = {
    AlertKind.FAILURE: [AlertKind.RECOVERY, AlertKind.SUCCESS],
    AlertKind.RECOVERY: [AlertKind.FAILURE],
    AlertKind.SUCCESS: [AlertKind.FAILURE],
}
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)")


def report_ending(run: Run, job: Job, now: datetime, must_tell: bool = False) -> None:
    if run.state in FAILURES:
        raise_alert(job, AlertKind.FAILURE, run.reason, run, now, must_tell)
        if job.failing_since is None:
            _set_failing_since(job, now)
    elif run.state == State.SUCCEEDED:
        recovered = job.failing_since is not None and AlertKind.RECOVERY in job.alert_on
        if job.failing_since is not None:
            _set_failing_since(job, None)
        if recovered:
            raise_alert(job, AlertKind.RECOVERY, f"The job has recovered. {run.reason}", run, now)
        else:
            raise_alert(job, AlertKind.SUCCESS, run.reason, run, now)


def raise_alert(job: Job, kind: str, reason: str, run: Run | None, now: datetime, must_tell: bool = False) -> None:
    """The first of a kind goes out at once. Repeats gather in one that goes when the gathering time is over."""
    if kind not in job.alert_on and not must_tell:
        return
    window = timedelta(seconds=settings.GATHER_SECONDS)
    of_job = Alert.objects.filter(job=job)
    content = {"run_id": run and run.pk, "reason": reason, "log_tail": _log_tail(run), "updated_at": now}
    held = of_job.filter(posted=False, send_at__gt=now)
    alert = held.filter(kind=kind).first()
    if alert:
        held.filter(pk=alert.pk).update(count=F("count") + 1, read=False, **content)
    else:
        recent = list(of_job.filter(send_at__gt=now - window).values_list("kind", "send_at"))
        alike = [sent for other, sent in recent if other == kind]
        fresh = not alike or (len(alike) < MOST_FRESH_FAILURES and {kind, recent[0][0]} == _TURNS)
        send_at = now if fresh else max(alike) + window
        alert = Alert.objects.create(job=job, kind=kind, created_at=now, send_at=send_at, **content)
    # The last word must be true, so older news to the contrary does not go out after this.
    held.filter(kind__in=_OPPOSITES.get(kind, []), send_at__gt=alert.send_at).update(send_at=alert.send_at)


def _set_failing_since(job: Job, instant: datetime | None) -> None:
    job.failing_since = instant
    Job.objects.filter(pk=job.pk).update(failing_since=instant)


def _log_tail(run: Run | None) -> str:
    if run is None or not run.attempt:
        return ""
    last_chunks = LogChunk.objects.filter(run=run).order_by("-attempt", "-number").values_list("text", flat=True)
    text = "".join(reversed(last_chunks[:TAIL_LINES]))
    text = _TERMINAL_ESCAPE.sub("", text[-2 * TAIL_CHARACTERS :])[-TAIL_CHARACTERS:]
    return "\n".join(text.splitlines()[-TAIL_LINES:])
