"""The queue is the table of runs. A worker claims from it, and holds what it claimed by a lease."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.conf import settings

from execution import bulk
from execution.models import Run

NOT_PAUSED = "NOT EXISTS (SELECT 1 FROM execution_pause WHERE ended_at IS NULL)"


def _queued_in(pools: Sequence[str]) -> str:
    return f"state = 'queued' AND pool IN ({', '.join(['%s'] * len(pools))}) AND {NOT_PAUSED}"


def has_work(pools: Sequence[str]) -> bool:
    return bool(bulk.rows(f"SELECT 1 FROM execution_run WHERE {_queued_in(pools)} LIMIT 1", pools))


def claim(worker_id: int, pools: Sequence[str], most: int, now: datetime) -> list[Run]:
    """Take the best-ranked queued runs. It is one statement, so no two workers get the same run."""
    runs = bulk.fetch(
        Run,
        f"WITH best AS MATERIALIZED (SELECT id FROM execution_run WHERE {_queued_in(pools)} "
        f"ORDER BY rank, id LIMIT {most:d}{bulk.lock(skip=True)}) "
        "UPDATE execution_run SET state = 'running', reason = trim('It is running. ' || note), attempt = attempt + 1, "
        "worker_id = %s, started_at = coalesce(started_at, %s), attempt_started_at = %s, "
        f"lease_until = {bulk.database_time(settings.LEASE_SECONDS)} "
        f"WHERE id IN (SELECT id FROM best) RETURNING {bulk.columns(Run)}",
        [*pools, worker_id, bulk.stamp(now), bulk.stamp(now)],
    )
    return sorted(runs, key=lambda run: (run.rank, run.pk))


def renew(held: Collection[tuple[int, int]]) -> set[tuple[int, int]]:
    """Extend the leases of these attempts, each a run's id and the attempt's number. Returns those that were.

    Each claim raises the number, so it tells this worker's attempt from a later one.
    """
    if not held:
        return set()
    pairs = ", ".join(f"({run_id:d}, {attempt:d})" for run_id, attempt in held)
    these = bulk.among("id", [run_id for run_id, _ in held])
    mine = f"state = 'running' AND {these} AND (id, attempt) IN (VALUES {pairs})"
    renewed = bulk.rows(
        f"UPDATE execution_run SET lease_until = {bulk.database_time(settings.LEASE_SECONDS)} "
        f"WHERE id IN (SELECT id FROM execution_run WHERE {mine} ORDER BY id{bulk.lock()}) RETURNING id, attempt"
    )
    return set(renewed)


def still_running(run_ids: Collection[int]) -> dict[tuple[int, int], str]:
    """By id and attempt, who has cancelled each of these runs that is running, if anyone."""
    found = bulk.rows(f"SELECT id, attempt, cancelled_by, state FROM execution_run WHERE {bulk.among('id', run_ids)}")
    return {(run_id, attempt): name for run_id, attempt, name, state in found if state == "running"}
