from datetime import date

import pytest
from django.utils import timezone

from execution.models import Run
from operations.runs import run_now
from tests.schedule.support import utc
from tests.support import make
from tests.triggers.support import DAILY


def preview(client, changes, query=""):
    response = client.post(f"/triggers/preview/{query}", DAILY | changes)
    assert response.status_code == 200
    return response


def marked(response):
    return {day["date"].day: day["fires"] for week in response.context["month"]["weeks"] for day in week if day}


def test_times_show_in_the_triggers_zone_and_in_the_readers(client):
    first = preview(client, {"when-timezone": "Asia/Tokyo", "daily-times": "7:05 am"}).context["rows"][0]
    assert (first.local, first.readers) == ("Sat 2 Jan 2027 07:05 JST", "Fri 1 Jan 2027 22:05")
    assert preview(client, {}).context["rows"][0].readers == ""


def test_a_dropped_fire_stands_among_the_others_with_its_reason(client):
    response = preview(client, {"when-holiday_action": "skip"})
    rows = response.context["rows"]
    assert [(row.at.day, row.dropped) for row in rows] == [(2, 1), (3, 1), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0)]
    assert "Not run on Sat 2 Jan, Saturday." in response.text
    assert [day for day, fires in marked(response).items() if fires][:6] == [4, 5, 6, 7, 8, 11]


def test_the_month_view_turns_and_counts_down_a_limited_trigger(client):
    typed = {"when-kind": "simple", "simple-every_seconds": 43_200, "simple-count": 65}
    january = preview(client, typed)
    february = preview(client, typed | {"month": january.context["month"]["next"]})
    assert sum(marked(january).values()) == 62
    assert february.context["month"]["start"] == date(2027, 2, 1)
    assert {day: fires for day, fires in marked(february).items() if fires} == {1: 2, 2: 1}


def test_a_change_shows_the_fires_before_and_after_and_saves_nothing(client, job):
    trigger = make.trigger(job)
    assert "before" not in preview(client, {}, f"?trigger={trigger.pk}").context
    shown = preview(client, {"daily-times": "18:00"}, f"?trigger={trigger.pk}").context
    assert shown["before"]["rows"][0].at == utc("2027-01-02T09:00") == job.triggers.get().next_fire_at
    assert shown["rows"][0].at == utc("2027-01-01T18:00")


def test_the_wait_after_the_last_run_counts_from_the_jobs_own(client, owner, job):
    run_now(owner, job)
    make.work()
    shown = preview(client, {"when-kind": "delay", "delay-delay": "2 h"}, f"?job={job.pk}").context
    assert (shown["rows"][0].at - Run.objects.get().finished_at).total_seconds() == 7200


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"when-kind": "none", "when-timezone": ""}, "No schedule."),
        ({"when-kind": "cron", "cron-expression": "0 0 31 2 *"}, "would never fire"),
        ({"when-kind": "once", "once-at": "9998-12-30 23:00", "when-timezone": "Etc/GMT+12"}, "30 December 9998"),
        ({"when-kind": "once", "once-at": "9999-12-31 23:59"}, "would never fire"),
        ({"when-starts": "on", "when-valid_from": "0001-01-01", "month": "9" * 30}, "Every day at 09:00"),
        ({"when-kind": "cron", "cron-expression": "<b>\0"}, "Null characters"),
        ({"when-kind": "scf", "scf-expression": "T II * * <b>"}, "&lt;B&gt;"),
        ({"when-kind": "advanced", "advanced-by": "<b>"}, "Select a valid choice"),
        ({"when-kind": "hourly"}, "Select a valid choice"),
        ({"when-calendar": "9" * 30}, "Select a valid choice"),
        ({"when-calendar": "\0"}, "Null characters"),
    ],
)
def test_odd_input_gets_an_answer(client, typed, words):
    assert words in preview(client, typed).text


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("30 2 * * 1-5", {"kind": "cron", "expression": "30 2 * * 1-5", "dialect": "unix"}),
        (' "0 15 10 ? * MON-FRI"\r\n', {"kind": "cron", "expression": "0 15 10 ? * MON-FRI", "dialect": "quartz"}),
        ("T II * *\tMH * * 5", {"kind": "scf", "expression": "T II * * MH * * 5"}),
    ],
)
def test_pasting_recognises_each_notation(client, text, found):
    assert client.get("/triggers/paste/", {"text": text}).json() == found


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("every day", "not a schedule that can be pasted"),
        ("30 2 * * * /usr/bin/backup --all", "only the schedule, '30 2 * * *'"),
        ("@daily root backup", "only the schedule, '@daily'"),
        ("0 0 9 * * MON", "must be '?'"),
    ],
)
def test_pasting_says_what_is_wrong(client, text, words):
    assert words in client.get("/triggers/paste/", {"text": text}).json()["error"]


@pytest.mark.parametrize(
    ("day", "instant", "note"),
    [("2027-03-28", "2027-03-28T01:00", "02:30 does not exist"), ("2027-10-31", "2027-10-31T00:30", "02:30")],
)
def test_a_nightly_backup_runs_once_on_the_night_of_a_clock_change(client, job, time_machine, day, instant, note):
    period = {"when-starts": "on", "when-valid_from": day, "when-ends": "on", "when-valid_until": day}
    typed = {"daily-times": "02:30", "when-timezone": "Europe/Berlin", "enabled": "on", **period}
    [row] = preview(client, typed).context["rows"]
    assert row.at == utc(instant)
    assert note in row.note
    client.post(f"/jobs/{job.pk}/triggers/new/", DAILY | typed)
    time_machine.move_to(utc(f"{day}T00:00"))
    while timezone.now() < utc(f"{day}T03:00"):
        make.dispatch()
        make.work()
        time_machine.shift(1800)
    assert list(Run.objects.values_list("scheduled_for", "state")) == [(utc(instant), "succeeded")]
