from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from execution.models import Run
from operations.jobs import save_job
from scheduler_site.pages.triggers import listing
from tests.schedule.support import utc
from tests.support import make
from tests.triggers.support import resubmit, stored
from triggers.models import Trigger

HOURLY = {"kind": "cron", "expression": "0 * * * *"}


def listed(client, **query):
    return [trigger.name for trigger, *_ in client.get("/triggers/", query).context["rows"]]


def test_the_list_orders_by_next_fire_and_its_tabs_agree_with_each_state(client, owner, stranger, job, time_machine):
    delay = {"kind": "recurring", "delay": "01:00:00"}
    make.trigger(job, name="tomorrow")
    make.trigger(job, HOURLY, name="soon")
    make.trigger(job, name="off", enabled=False)
    make.trigger(make.job(owner, name="backup", folder="Nightly", enabled=False), name="job off")
    make.trigger(make.job(owner), delay, name="waiting")
    make.trigger(job, {"kind": "once", "at": "2027-01-01T10:31"}, name="done")
    over = make.trigger(job, delay, name="over", valid_from="2027-01-03")
    Trigger.objects.filter(pk=over.pk).update(valid_from="", valid_until="2026-12-01", next_fire_at=None, due_at=None)
    make.trigger(make.job(stranger), name="hidden")
    time_machine.shift(61)
    make.dispatch()
    assert listed(client) == ["soon", "tomorrow", "off", "job off", "waiting", "done", "over"]
    assert listed(client, state="active") == ["soon", "tomorrow", "waiting"]
    for state in ("disabled", "finished"):
        assert listed(client, state=state) == [each.name for each in Trigger.objects.all() if each.state == state]
    assert [tab["count"] for tab in client.get("/triggers/").context["tabs"]] == [7, 3, 2, 0, 2]
    assert listed(client, q="NIGHTLY owner") == ["job off"]
    assert listed(client, job=job.pk, state="disabled") == ["off"]
    assert listed(client, q="\0%", state="x", page="²") == []


def test_the_list_pages_with_a_fixed_number_of_queries(client, owner, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/triggers/")
        return len(captured)

    assert "No triggers yet" in client.get("/triggers/").text
    make.trigger(make.job(owner), name="0")
    few = queries()
    for number in range(1, 7):
        make.trigger(make.job(owner), name=str(number), holiday_action="skip", run_as="owner")
    assert queries() == few
    monkeypatch.setattr(listing, "PAGE_SIZE", 4)
    assert listed(client, page=2) == ["4", "5", "6"]


@pytest.mark.parametrize("damage", [{"schedule": {"kind": "fortnightly"}}, {"valid_from": "fortnightly"}])
def test_an_unreadable_trigger_is_shown_parked_and_can_be_mended(client, owner, job, time_machine, damage):
    healthy, broken = make.trigger(make.job(owner), HOURLY, name="healthy"), make.trigger(job, HOURLY, name="broken")
    Trigger.objects.filter(pk=broken.pk).update(**damage)
    time_machine.move_to(utc("2027-01-01T11:00:01"))
    make.dispatch()
    assert list(Run.objects.values_list("trigger", "late")) == [(healthy.pk, False)]
    assert (listed(client), listed(client, state="parked")) == (["broken", "healthy"], ["broken"])
    url = f"/triggers/{broken.pk}/edit/"
    for text in (client.get("/triggers/").text, client.get(url).text):
        assert 'data-state="parked"' in text
        assert "&#x27;fortnightly&#x27; is not" in text
    resubmit(client, url, {"when-starts": "now"})
    assert job.triggers.get().state == "active"


@pytest.mark.parametrize(("misfire", "runs"), [("skip", 0), ("run_once", 1), ("run_all", 12)])
def test_enabling_first_says_which_missed_fires_will_run(client, job, time_machine, misfire, runs):
    trigger = make.trigger(job, HOURLY, misfire=misfire)
    client.post(f"/triggers/{trigger.pk}/disable/")
    time_machine.shift(timedelta(hours=12))
    asked = client.post(f"/triggers/{trigger.pk}/enable/")
    [(_, records)] = asked.context["missed"]
    promised = [record.at for record in records if record.kind == "run"]
    assert len(promised) == runs
    assert ("Will run" in asked.text, "Will not run" in asked.text) == (runs > 0, runs < 12)
    assert not stored(trigger)["enabled"]
    assert not Run.objects.exists()
    resubmit(client, f"/triggers/{trigger.pk}/enable/")
    make.dispatch()
    assert [run.scheduled_for for run in make.work()] == promised
    assert stored(trigger)["next_fire_at"] == utc("2027-01-01T23:00") > timezone.now()


def test_enabling_asks_nothing_when_nothing_can_run(client, owner, job, time_machine):
    trigger = make.trigger(job, HOURLY, misfire="run_all", enabled=False)
    save_job(owner, job, {"enabled": False})
    time_machine.shift(timedelta(hours=3))
    assert client.post(f"/triggers/{trigger.pk}/enable/?next=/triggers/").url == "/triggers/"
    assert stored(trigger)["enabled"]
    assert make.work() == []


def test_deleting_asks_first_and_keeps_the_history(client, job, time_machine):
    trigger = make.trigger(job, HOURLY, name="hourly")
    time_machine.move_to(utc("2027-01-01T11:00:01"))
    make.dispatch()
    url = f"/triggers/{trigger.pk}/delete/?next=//example.com/"
    assert "close has no other trigger" in client.get(url).text
    assert client.get(f"/triggers/{trigger.pk}/disable/").status_code == 405
    assert stored(trigger)["enabled"]
    assert client.post(url).url == f"/jobs/{job.pk}/"
    assert not Trigger.objects.exists()
    assert Run.objects.get().trigger_name == "hourly"
