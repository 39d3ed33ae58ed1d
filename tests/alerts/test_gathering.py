"""Repeats are gathered, and the last word is true."""

import random
import re

import pytest

from operations.runs import run_now
from tests.alerts.support import subjects
from tests.support import make


@pytest.fixture
def flaky(owner, tmp_path):
    return make.job(owner, f"test -e {tmp_path}/well", name="load")


def events_told(smtp, word):
    counts = [re.search(r"\((\d+) times\)", subject) for subject in subjects(smtp) if word in subject]
    return sum(int(count[1]) if count else 1 for count in counts)


def test_an_hour_of_failures_is_a_few_alerts_and_a_recovery(smtp, clock, flaky, tmp_path):
    make.trigger(flaky, {"kind": "cron", "expression": "* * * * *"})
    for _ in range(60):
        clock.on(minutes=1)
    (tmp_path / "well").touch()
    for _ in range(3):
        clock.on(minutes=1)
    assert len(smtp.messages) <= 4
    assert (subjects(smtp)[0], subjects(smtp)[-1]) == ("load: failed", "load: recovered")
    assert events_told(smtp, "failed") == 60


@pytest.mark.parametrize(
    "results",
    [
        [False, True] * 5 + [False],
        [False, True] * 5,
        *(random.Random(seed).choices([True, False], k=16) for seed in (1, 2)),
    ],
)
def test_a_flapping_job_is_gathered_and_its_last_alert_is_true(smtp, clock, owner, flaky, tmp_path, results):
    for well in results:
        (tmp_path / "well").touch() if well else (tmp_path / "well").unlink(missing_ok=True)
        run_now(owner, flaky)
        clock.on(minutes=1)
    for _ in range(7):
        clock.on(minutes=5)
    assert len(smtp.messages) <= 10
    assert events_told(smtp, "failed") == results.count(False)
    assert ("recovered" if results[-1] else "failed") in subjects(smtp)[-1]


def test_jobs_are_not_gathered_with_each_other(smtp, clock, owner):
    for name in "ab":
        run_now(owner, make.job(owner, "exit 1", name=name))
    clock.on(seconds=1)
    assert subjects(smtp) == ["a: failed", "b: failed"]


def test_gathering_can_be_turned_off(smtp, clock, owner, flaky, settings):
    settings.GATHER_SECONDS = 0
    for _ in range(3):
        run_now(owner, flaky)
        clock.on(seconds=1)
    assert subjects(smtp) == ["load: failed"] * 3
