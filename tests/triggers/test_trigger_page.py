import pytest

from operations.calendars import save_calendar
from operations.sharing import grant
from tests.support import make
from tests.support.site import PASSWORD
from tests.triggers.support import DAILY, controls, problems, resubmit, stored
from triggers.models import Trigger


def new(job):
    return f"/jobs/{job.pk}/triggers/new/"


def edit(trigger):
    return f"/triggers/{trigger.pk}/edit/"


def test_every_setting_is_saved_and_shown_again(client, owner):
    parameters = [{"name": "limit", "type": "integer"}, {"name": "token", "type": "secret"}]
    job = make.job(owner, tasks=[make.task(owner, "true", parameters=parameters)])
    calendar = save_calendar(owner, None, {"name": "Finance"})
    typed = {
        "name": "evening",
        "daily-times": ["7:05 pm", "9:05"],
        "when-timezone": "Asia/Tokyo",
        "when-starts": "on",
        "when-valid_from": "2027/02/01",
        "when-ends": "on",
        "when-valid_until": "20 Oct 2027 18:00",
        "when-holiday_action": "skip",
        "when-calendar": calendar.pk,
        "when-misfire": "run_all",
        "when-overlap": "skip",
        "arguments-limit": "5",
        "arguments-token": "hush-hush",
        "env": "REGION=north",
        "profile": "Test",
        "profile_fallback": None,
        "log_level": "failures",
    }
    assert resubmit(client, new(job), typed).url == f"/jobs/{job.pk}/"
    trigger = job.triggers.get()
    expected = {
        "name": "evening",
        "schedule": {"kind": "daily", "times": ["09:05", "19:05"]},
        "timezone": "Asia/Tokyo",
        "valid_from": "2027-02-01",
        "valid_until": "2027-10-20T18:00:00",
        "holiday_action": "skip",
        "calendar_id": calendar.pk,
        "misfire": "run_all",
        "overlap": "skip",
        "env": {"REGION": "north"},
        "profile": "test",
        "profile_fallback": False,
        "log_level": "failures",
        "enabled": True,
    }
    before = stored(trigger)
    assert {name: before[name] for name in expected} == expected
    assert trigger.arguments.keys() == {"limit", "token"}
    assert "hush-hush" not in client.get(edit(trigger)).text
    resubmit(client, edit(trigger))
    assert stored(trigger) == before
    resubmit(client, edit(trigger), {"keep_log": None, "when-ends": "never", "env": ""})
    assert stored(trigger).items() >= {"log_level": "none", "valid_until": ""}.items()
    assert stored(trigger)["env"] == {}


@pytest.mark.parametrize(
    ("kind", "misfire", "overlap"),
    [("daily", "skip", ""), ("interval", "skip", "allow"), ("advanced", "run_once", ""), ("delay", "run_once", "skip")],
)
@pytest.mark.any_database
def test_a_new_trigger_takes_its_kinds_rules(client, job, kind, misfire, overlap):
    resubmit(client, new(job), {"when-kind": kind})
    assert job.triggers.values_list("misfire", "overlap").get() == (misfire, overlap)


@pytest.mark.parametrize(
    ("typed", "label", "words"),
    [
        ({"daily-times": "25:00"}, "At", "the hour goes from 0 to 23"),
        ({"daily-every": "99999"}, "Every how many days", "from 1 to 36,600"),
        ({"when-starts": "on", "when-valid_from": "01/02/2027"}, "Start date", "1 February or 2 January"),
        ({"when-ends": "on", "when-valid_until": "2026-12-31"}, "End date", "its valid period is over"),
        ({"when-holiday_action": "before"}, "On a holiday", "cannot move"),
        ({"when-kind": "once", "once-at": "2020-01-01 9:00"}, "Date and time", "would never fire"),
        ({"when-kind": "yearly", "yearly-month": "2", "yearly-day": "31"}, "Day", "February has no 31st"),
        ({"when-kind": "interval", "interval-every": "24:00:00"}, "Every", "23:59:59"),
        ({"when-kind": "interval", "interval-hours": "window", "interval-end": "4:10"}, "Until", "cross midnight"),
        ({"when-kind": "monthly", "monthly-by": "working_days"}, "Working days of the month", "at least one"),
        ({"when-kind": "advanced", "advanced-years": "27"}, "Years", "not a year"),
        ({"when-kind": "cron", "cron-expression": "*/0 * * * *"}, "Cron expression", "minute field"),
        ({"when-kind": "scf", "scf-expression": "T II * * MS * * 1"}, "Schedule string", "ten times a second"),
        ({"env": "name=a\nDUEBELL_X=1"}, "Environment variables", "DUEBELL_X is reserved"),
        ({"profile": "my test"}, "Profile", "lower-case letters"),
    ],
)
@pytest.mark.any_database
def test_bad_input_names_its_field_and_keeps_what_was_typed(client, job, typed, label, words):
    typed = {"name": "kept", "weekly-times": "not checked", **typed}
    sent = {**DAILY, **{f"advanced-{name}": value for name, value in _ADVANCED.items()}, **_OTHERS, **typed}
    response = client.post(new(job), sent)
    [(named, message)] = problems(response)
    assert named == label
    assert words in message
    shown = controls(response.text).values
    assert {name: shown[name] for name in typed} == typed
    assert not Trigger.objects.exists()


_ADVANCED = {"days_of_month-1": "always", "months": 1, "time": "9:00"}
_OTHERS = {"yearly-times": "9:00", "interval-every": "1 h", "interval-start": "6:10"}
_OTHERS |= {"monthly-months": 1, "monthly-times": "9:00"}


def test_only_an_administrator_is_offered_other_owners(client, client_of, admin, stranger, job):
    assert controls(client.get(new(job)).text).options["owner"] == ["owner"]
    assert problems(client.post(new(job), DAILY | {"owner": "stranger"}))[0][0] == "Trigger owner"
    shown = controls(client_of(admin).get(new(job)).text)
    assert (shown.options["owner"], shown.values["owner"]) == (["admin", "owner", "stranger"], "owner")
    client_of(admin).post(new(job), DAILY | {"owner": "stranger"})
    assert job.triggers.get().owner == stranger


def test_running_as_another_takes_their_password_and_the_page_says_when_consent_lapses(
    client, client_of, admin, stranger, job
):
    refused = client.post(new(job), DAILY | {"run_as": "stranger", "run_as_password": "a-wrong-guess"})
    assert problems(refused) == [("Their password", "This is not the password of stranger.")]
    assert "a-wrong-guess" not in refused.text
    client.post(new(job), DAILY | {"run_as": "stranger", "run_as_password": PASSWORD})
    url = edit(job.triggers.get())
    resubmit(client, url, {"name": "needs no password"})
    assert "The consent of stranger holds" in client.get(url).text

    resubmit(client, url, {"env": "MODE=full"})
    assert "lapsed when owner changed the trigger" in client.get(url).text
    resubmit(client, url, {"run_as_password": PASSWORD})
    assert job.triggers.get().consent_fault() == ""

    stranger.set_password("another one")
    stranger.save()
    resubmit(client_of(admin), url, {"name": "renewing is never a side effect"})
    assert "their password changed" in job.triggers.get().consent_fault()
    resubmit(client_of(admin), url, {"renew": "on"})
    assert job.triggers.get().consent_fault() == ""


def test_an_editor_keeps_the_owners_calendar_but_is_offered_no_other(client_of, owner, stranger, job):
    held, private = (save_calendar(owner, None, {"name": name}) for name in ("Held", "Private"))
    trigger = make.trigger(job, calendar=held, holiday_action="skip")
    grant(owner, job, {"user": "stranger", "level": "edit"})
    client = client_of(stranger)
    assert controls(client.get(edit(trigger)).text).options["when-calendar"] == ["", str(held.pk)]
    assert problems(resubmit(client, edit(trigger), {"when-calendar": private.pk}))[0][0] == "Calendar"
    resubmit(client, edit(trigger), {"name": "renamed"})
    assert job.triggers.values_list("name", "calendar", "owner").get() == ("renamed", held.pk, owner.pk)


@pytest.mark.parametrize(("level", "status"), [(None, 404), ("view", 403), ("run", 403)])
@pytest.mark.any_database
def test_changing_a_trigger_takes_the_right_to_edit_its_job(client_of, owner, stranger, job, level, status):
    trigger = make.trigger(job, name="payday")
    if level:
        grant(owner, job, {"user": "stranger", "level": level})
    client, before = client_of(stranger), stored(trigger)
    pages = [new(job), *(f"/triggers/{trigger.pk}/{verb}/" for verb in ("edit", "enable", "delete"))]
    posts = [f"/triggers/{trigger.pk}/disable/", f"/triggers/preview/?trigger={trigger.pk}"]
    assert {client.get(url).status_code for url in pages} == {status}
    assert {client.post(url, DAILY).status_code for url in pages + posts} == {status}
    assert stored(trigger) == before
    listed = client.get("/triggers/").text
    assert ("payday" in listed) == bool(level)
    assert edit(trigger) not in listed
