"""Holds the history against the ledger, the file to which the scripts themselves append."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

# "start" or "end", the run's id, and the attempt's number.
Entry = tuple[str, int, int]


def breaches(
    runs: Sequence[Any],
    ledger: Sequence[Entry],
    first_fires: Mapping[int, datetime],
    period: timedelta,
    until: datetime,
) -> list[str]:
    """Each begins with its kind and a colon."""
    of_job = defaultdict(list)
    for run in runs:
        of_job[run.job_id].append(run)
    return [
        *(text for job, first in first_fires.items() for text in _miscounted(job, of_job[job], first, period, until)),
        *_untrue(runs, ledger),
        *_overlapping(runs, ledger),
        *(f"left unfinished: run {run.pk} is {run.state}" for run in runs if run.finished_at is None),
    ]


def _miscounted(job: int, runs: Sequence[Any], first: datetime, period: timedelta, until: datetime) -> Iterator[str]:
    """A record into which fires merged may span a row of missed ones, so the narrowest take their instants first."""
    spans = [(run.scheduled_for, run.last_scheduled_for or run.scheduled_for, run) for run in runs]
    last = max([until, *(end for _, end, _ in spans)])
    unrecorded = set(range((last - first) // period + 1))
    for start, end, run in sorted(spans, key=lambda span: span[1] - span[0]):
        ends = [(instant - first) / period for instant in (start, end)]
        own = unrecorded.intersection(range(int(ends[0]), int(ends[1]) + 1))
        if len(own) != run.count or not own.issuperset(ends):
            yield f"not one record: run {run.pk} claims {run.count} fires from {start}, but {len(own)} were free"
        unrecorded -= own
    for number in unrecorded:
        yield f"not one record: job {job} has none for {first + number * period}"


def _untrue(runs: Sequence[Any], ledger: Sequence[Entry]) -> Iterator[str]:
    written, by_id = Counter(ledger), {run.pk: run for run in runs}
    for (word, run_id, attempt), times in written.items():
        run = by_id.get(run_id)
        if run is None or attempt > run.attempt:
            yield f"ran without a record: run {run_id}, attempt {attempt}"
        elif word == "start" and (times > 1 or attempt > 1 + len(run.details.get("attempts", ()))):
            yield f"ran twice: run {run_id}, attempt {attempt}"
    for run in runs:
        if run.state == "succeeded" and not written["end", run.pk, run.attempt]:
            yield f"succeeded without running: run {run.pk}"
        if run.state in ("failed", "timed_out", "cancelled") or not run.reason:
            yield f"ended wrongly: run {run.pk} is {run.state} ({run.reason})"


def _overlapping(runs: Sequence[Any], ledger: Sequence[Entry]) -> Iterator[str]:
    """A script that ends after a later one of its job has started was alive beside it."""
    job_of = {run.pk: run.job_id for run in runs if run.overlap != "allow"}
    latest: dict[int, tuple[int, int]] = {}
    for word, run_id, attempt in ledger:
        if (job := job_of.get(run_id)) and word == "start":
            latest[job] = run_id, attempt
        elif job and latest[job] != (run_id, attempt):
            yield f"overlapped: run {run_id} was still going when run {latest[job][0]} started"
