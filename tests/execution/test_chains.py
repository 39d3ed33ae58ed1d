"""Several tasks, retries, after-jobs and joins."""

import random
from datetime import date

import pytest
from django.core.exceptions import ValidationError

from execution.models import Run
from operations import jobs, runs
from tests.execution.support import lines
from tests.support import make


def after(*followers, on="success"):
    return [{"job": job, "on": on} for job in followers]


@pytest.mark.parametrize(("go_on", "done"), [(False, ["one", "two"]), (True, ["one", "two", "three"])])
def test_tasks_run_in_order_and_stop_at_a_failure_unless_told_to_go_on(owner, tmp_path, go_on, done):
    ledger = tmp_path / "ledger"
    tasks = [make.task(owner, f"echo {word} >> {ledger}; [ {word} != two ]") for word in ("one", "two", "three")]
    runs.run_now(owner, make.job(owner, tasks=tasks, continue_on_failure=go_on))
    [run] = make.work()
    assert (run.state, lines(ledger)) == ("failed", done)


def test_retries_back_off_and_repeat_only_the_failed_step(owner, clock, tmp_path):
    ledger = tmp_path / "ledger"
    tasks = [make.task(owner, f"echo good >> {ledger}"), make.task(owner, f"echo bad >> {ledger}; false")]
    run = runs.run_now(owner, make.job(owner, tasks=tasks, retries=2, retry_seconds=10, retry_backoff=3))
    attempts_at = []
    for second in range(0, 100, 5):
        make.dispatch()
        attempts_at += [second] * len(make.work())
        clock.shift(5)
    run.refresh_from_db()
    assert (attempts_at, run.state, run.attempt) == ([0, 10, 40], "failed", 3)
    assert lines(ledger) == ["good", "bad", "bad", "bad"]


@pytest.mark.parametrize(("script", "started"), [("true", {"success", "always"}), ("false", {"failure", "always"})])
def test_after_jobs_start_on_their_ending_with_the_date_and_the_arguments(owner, script, started):
    echo = make.task(owner, 'echo "$DUEBELL_DATE $PARAM_REGION"')
    links = [{"job": make.job(owner, tasks=[echo], name=on), "on": on} for on in ("success", "failure", "always")]
    day = date(2027, 5, 28)
    runs.run_now(owner, make.job(owner, script, after_jobs=links), {"region": "north"}, day)
    _, *followers = make.work()
    assert {run.job_name: run.log_text() for run in followers} == dict.fromkeys(started, "2027-05-28 north\n")


def test_a_cycle_is_refused_and_shown(owner):
    last = make.job(owner, name="c")
    first = make.job(owner, name="a", after_jobs=after(make.job(owner, name="b", after_jobs=after(last))))
    with pytest.raises(ValidationError, match="c → a → b → c"):
        jobs.save_job(owner, last, {"after_jobs": after(first)})


def test_a_join_does_not_mix_two_chains(owner):
    join = make.job(owner, name="join", join=True, overlap="allow")
    left, right = (make.job(owner, overlap="allow", after_jobs=after(join)) for _ in range(2))
    root = make.job(owner, overlap="allow", after_jobs=after(left, right))
    one, _ = runs.run_now(owner, root), runs.run_now(owner, root)
    make.complete(*make.claim(2))
    branches = {(attempt.run.root_id == one.pk, attempt.run.job_id): attempt for attempt in make.claim(4)}
    make.complete(branches.pop((True, left.pk)), branches.pop((False, right.pk)))
    assert make.work() == []
    make.complete(*branches.values())
    assert len({run.root_id for run in make.work()}) == 2


@pytest.mark.parametrize("seed", range(15))
def test_in_any_graph_of_joins_a_job_runs_once_exactly_if_all_before_it_succeeded(owner, seed):
    dice, size = random.Random(seed), 7
    before = {n: dice.sample(range(n), dice.randint(1, min(n, 3))) if n else [] for n in range(size)}
    failing = {n for n in range(1, size) if dice.random() < 0.2}
    made = {}
    for n in reversed(range(size)):
        followers = [made[later] for later in made if n in before[later]]
        made[n] = make.job(owner, "false" if n in failing else None, join=True, after_jobs=after(*followers))
    runs.run_now(owner, made[0])
    held = []
    while held := held + make.claim(size):
        dice.shuffle(held)
        together = dice.randint(1, len(held))
        make.complete(*held[:together])
        held = held[together:]

    should_run = set()
    for n in range(size):
        if set(before[n]) <= should_run - failing:
            should_run.add(n)
    for n, job in made.items():
        states = [run.state for run in Run.objects.filter(job=job)]
        assert states == ["skipped" if n not in should_run else "failed" if n in failing else "succeeded"]


def diamond(owner, script=None):
    join = make.job(owner, join=True)
    sides = [make.job(owner, after_jobs=after(join)) for _ in range(2)]
    return make.job(owner, script, name="close", after_jobs=after(*sides)), join


@pytest.mark.parametrize(
    ("rerun", "records"),
    [("succeeds", ["succeeded"] * 2), ("fails", ["succeeded", "skipped"]), ("is cancelled", ["succeeded"])],
)
def test_a_join_runs_again_only_on_new_results(owner, tmp_path, rerun, records):
    close, join = diamond(owner, f"test ! -e {tmp_path}/fails")
    first = runs.run_now(owner, close)
    make.work()
    (tmp_path / rerun).touch()
    again = runs.rerun(owner, first)
    if rerun == "is cancelled":
        runs.cancel(owner, again)
    make.work()
    joined = list(Run.objects.filter(job=join).order_by("id"))
    assert [run.state for run in joined] == records
    assert ("has not run since close was rerun" in joined[-1].reason) == (rerun == "fails")


def test_a_waiting_join_starts_by_its_jobs_present_rule_and_pool(owner):
    close, join = diamond(owner)
    runs.run_now(owner, close)
    make.complete(*make.claim())
    first, second = make.claim(2)
    make.complete(first)
    runs.run_now(owner, join)
    make.claim()
    jobs.save_job(owner, join, {"overlap": "allow", "pool": "new"})
    make.complete(second)
    assert [attempt.run.cause for attempt in make.claim(pools=["new"])] == ["after_job"]


def test_a_retry_goes_to_its_jobs_present_pool(owner, clock):
    job = make.job(owner, "exit 1", pool="old", retries=1, retry_seconds=0)
    runs.run_now(owner, job)
    held = make.claim(pools=["old"])
    jobs.save_job(owner, job, {"pool": "default"})
    make.complete(*held)
    make.dispatch()
    assert [run.attempt for run in make.work()] == [2]


def test_rerun_failed_repeats_no_success_after_the_tasks_have_moved(owner, tmp_path):
    ledger = tmp_path / "ledger"
    pay, mend = (make.task(owner, f"echo {word} >> {ledger}") for word in ("pay", "mend"))
    send = make.task(owner, f"test -e {tmp_path}/up")
    job = make.job(owner, tasks=[pay, send])
    first = runs.run_now(owner, job)
    make.work()
    jobs.save_job(owner, job, {"tasks": [mend, pay, send]})
    second = runs.rerun(owner, first, only_failed=True)
    make.work()
    (tmp_path / "up").touch()
    runs.rerun(owner, second, only_failed=True)
    assert [run.state for run in make.work()] == ["succeeded"]
    assert lines(ledger) == ["pay", "mend"]
