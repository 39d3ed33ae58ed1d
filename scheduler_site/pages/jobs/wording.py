"""A job's settings in words."""

from common.words import listed, plural, span
from jobs.models import AlertKind, Job


def copied(copy: Job) -> str:
    return f"The copy {copy} is saved. It is disabled until you enable it."


def retries(job: Job) -> str:
    if not job.retries:
        return "None"
    growth = (
        f", then {job.retry_backoff:g} times as long each time" if job.retries > 1 and job.retry_backoff > 1 else ""
    )
    return f"{job.retries}, after {span(job.retry_seconds)}{growth}"


def alerts(job: Job) -> str:
    return listed(AlertKind(kind).label.lower() for kind in job.alert_on).capitalize() or "None"


def deadline(job: Job) -> str:
    if job.deadline_time is not None:
        return (
            f"By {job.deadline_time.isoformat('seconds' if job.deadline_time.second else 'minutes')} after it was due"
        )
    return f"Within {span(job.deadline_seconds)} of being due" if job.deadline_seconds else ""


def gists(job: Job) -> dict[str, str]:
    """What each folded section of the form holds, as saved."""
    timeout = f"timeout {span(job.timeout_seconds)}" if job.timeout_seconds else "no timeout"
    return {
        "queue": f"{job.get_priority_display()} priority, pool {job.pool}",
        "retries": f"{timeout}, {plural(job.retries + 1, 'attempt')}",
        "alerts": alerts(job).lower(),
    }
