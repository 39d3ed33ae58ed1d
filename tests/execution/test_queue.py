"""The order of the queue, and overlap rules."""

import pytest

from execution.models import Run
from operations import runs
from tests.support import make


def test_the_users_priority_counts_first_then_the_jobs_then_the_time(db, clock):
    high, low = make.user("high", trusted=True, priority=3), make.user("low", trusted=True, priority=2)
    for user, priority in [(low, "lower"), (low, "highest"), (high, "lowest"), (low, "lower"), (high, "medium")]:
        clock.shift(1)
        runs.run_now(user, make.job(user, priority=priority, name=f"{user} {priority} {Run.objects.count()}"))
    order = [run.job_name for run in make.work()]
    assert order == ["high medium 4", "high lowest 2", "low highest 1", "low lower 0", "low lower 3"]


def test_the_lowest_starts_within_24_ageing_steps_behind_a_steady_flow_of_the_highest(db, clock, settings):
    top, bottom = make.user("top", trusted=True, priority=4), make.user("bottom", trusted=True, priority=0)
    urgent = make.job(top, priority="highest", overlap="allow")
    verify = runs.run_now(bottom, make.job(bottom, priority="lowest"))
    started = []
    while verify not in started and len(started) < 40:
        runs.run_now(top, urgent)
        [attempt] = make.claim()
        make.complete(attempt)
        started.append(attempt.run)
        clock.shift(settings.AGEING_SECONDS)
    assert started.index(verify) == 24


@pytest.mark.parametrize(
    ("overlap", "records"),
    [
        ("allow", [("running", 1), ("queued", 1), ("queued", 1), ("queued", 1)]),
        ("skip", [("running", 1), ("skipped", 1), ("skipped", 1), ("skipped", 1)]),
        ("wait", [("running", 1), ("waiting", 3)]),
    ],
)
def test_fires_during_a_run_follow_the_overlap_rule(owner, clock, overlap, records):
    trigger = make.trigger(make.job(owner, overlap=overlap), {"kind": "simple", "every_seconds": 60})
    clock.move_to(trigger.next_fire_at)
    make.dispatch()
    [attempt] = make.claim()
    for _ in range(3):
        clock.shift(60)
        make.dispatch()
    assert list(Run.objects.order_by("id").values_list("state", "count")) == records
    make.complete(attempt)
    assert len(make.work()) == sum(state in ("queued", "waiting") for state, _ in records)


def test_a_start_with_other_arguments_is_not_merged_away(owner):
    job = make.job(owner, 'echo "$PARAM_REGION"')
    for region in ("north", "south", "south", "west"):
        runs.run_now(owner, job, {"region": region})
    assert [(run.log_text(), run.count) for run in make.work()] == [("north\n", 1), ("south\n", 2), ("west\n", 1)]


def test_cancelling_a_queued_run_lets_the_waiting_one_go(owner):
    job = make.job(owner)
    first, second = runs.run_now(owner, job), runs.run_now(owner, job)
    assert runs.cancel(owner, first).state == "cancelled"
    assert make.work() == [second]
