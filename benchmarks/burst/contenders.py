"""Each contender stores its jobs, starts its processes and is idle before they are due. Each returns seconds late."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

import redis

from benchmarks.stage import Stage, add_jobs
from tests.support.site import ROOT
from tests.support.waiting import wait_for

PEER = [sys.executable, "-m", "benchmarks.burst.peers"]
CELERY = [sys.executable, "-m", "celery", "--quiet", "--app", "benchmarks.burst.peers"]
IDLE_SECONDS = 1
PATIENCE_SECONDS = 300


def _due_after(seconds: float) -> int:
    return int(time.time() + seconds) + 1


def _sleep_until(due: float) -> None:
    if time.time() > due - IDLE_SECONDS:
        raise RuntimeError("Setting up took too long; is the machine busy?")
    time.sleep(due - time.time())


def _rarely(condition: Callable[[], bool]) -> None:
    """Looking must not take the contender's processor."""
    wait_for(lambda: time.sleep(0.5) or condition(), PATIENCE_SECONDS)


def duebell(scene: Stage, count: int, options: Sequence[str] = ()) -> float:
    from django.db import connection
    from django.db.models import Max

    from execution.models import Run, Step

    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE jobs_job, jobs_task, execution_run CASCADE")
    parts = [scene.site.start("dispatcher"), scene.site.start("worker", *options)]
    wait_for(lambda: all("is running" in part.log.read_text() for part in parts))
    due = _due_after(4 + count / 2000)
    add_jobs(count, [{"kind": "daily", "times": [f"{datetime.fromtimestamp(due, UTC):%H:%M:%S}"]}])
    _sleep_until(due)
    _rarely(lambda: parts[1].log.read_bytes().count(b": succeeded\n") >= count)
    for part in parts:
        scene.site.stop(part)
    assert Run.objects.count() == Run.objects.filter(state="succeeded").count() == Step.objects.count() == count
    # A step's start is read on the thread that runs the action, as the peers' tasks read theirs.
    return Step.objects.aggregate(last=Max("started_at"))["last"].timestamp() - due


def _peer(name: str, commands: Sequence[Sequence[str]], storing_rate: int, scene: Stage, count: int) -> float:
    assert scene.postgres and scene.redis  # noqa: PT018
    ledger = scene.folder / "starts"
    ledger.write_text("")
    redis.Redis.from_url(scene.redis.url).flushall()
    due = _due_after(8 + count / storing_rate)
    env = scene.site.env | {"PEER": name, "PEER_JOBS": str(count), "PEER_DUE": str(due), "PEER_LEDGER": str(ledger)}
    env |= {"PEER_DATABASE_URL": scene.postgres.new_database(), "PEER_BROKER_URL": scene.redis.url}
    subprocess.run([*PEER, "store"], env=env, cwd=ROOT, check=True)
    with ExitStack() as stack, open(scene.folder / f"{name}.log", "w") as log:
        for command in commands:
            process = stack.enter_context(subprocess.Popen(command, env=env, cwd=ROOT, stdout=log, stderr=log))
            stack.callback(process.terminate)
        wait_for(lambda: len(list(scene.folder.glob(f"starts.ready-{due}-*"))) == len(commands))
        _sleep_until(due)
        _rarely(lambda: ledger.read_bytes().count(b"\n") >= count)
    starts = dict(line.split() for line in ledger.read_text().splitlines())
    assert len(starts) == count
    assert min(map(float, starts.values())) >= due
    return max(map(float, starts.values())) - due


_WORKER = [*CELERY, "worker", "--without-gossip", "--without-mingle"]
_BEAT = [*CELERY, "beat", "--scheduler"]
CONTENDERS: dict[str, Callable[[Stage, int], float]] = {
    "duebell": duebell,
    "duebell-16-slots": partial(duebell, options=["--slots", "16"]),
    "duebell-100-slots": partial(duebell, options=["--slots", "100"]),
    "django-celery-beat": partial(
        _peer, "django-celery-beat", [_WORKER, [*_BEAT, "django_celery_beat.schedulers:DatabaseScheduler"]], 1500
    ),
    "redbeat": partial(_peer, "redbeat", [_WORKER, [*_BEAT, "redbeat.RedBeatScheduler"]], 1000),
    "apscheduler": partial(_peer, "apscheduler", [[*PEER, "apscheduler"]], 600),
    "celery": partial(_peer, "celery", [_WORKER, [*PEER, "send"]], 100_000),
}
