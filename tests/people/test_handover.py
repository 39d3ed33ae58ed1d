"""People leave, and their jobs go on."""

import pytest
import time_machine
from django.core.exceptions import PermissionDenied, ValidationError

from accounts.models import AuditEntry, Grant, Level, Team, User
from execution.models import Run
from jobs.models import Job
from operations import calendars, handover, jobs, people, runs, sharing
from tests.rights.support import SECRET, TOKEN, channel, condition, database, fire, query, run, share, target, told
from tests.support import make
from tests.support.site import PASSWORD

MONTH_END = {"kind": "monthly", "times": ["22:00"], "days": [28]}


@pytest.fixture
def heir(db):
    return make.user("heir")


def test_jobs_that_lean_on_other_peoples_things_still_run_for_the_heir(admin, owner, stranger, heir):
    lent, check, warehouse, chat = make.task(stranger, "true"), condition(stranger), database(admin), channel(admin)
    later, hosts, unrelated = make.job(stranger), target(stranger, "hosts"), make.task(stranger)
    target(stranger, "hosts.db01")
    for thing in (lent, check, warehouse, chat, later, hosts, unrelated):
        share(thing, owner, "run")
    own = make.task(owner, f'test "$PARAM_TOKEN" = {SECRET}', parameters=TOKEN)
    job = make.job(
        owner,
        tasks=[own, lent, query(owner, warehouse)],
        arguments={"token": SECRET},
        conditions=[{"condition": check}],
        after_jobs=[{"job": later}],
        alert_channels=[chat],
        alert_emails=["OWNER@example.com", "desk@example.com"],
        mask="hosts.*",
    )
    calendar = calendars.save_calendar(owner, None, {"name": "Bank days"})
    trigger = make.trigger(job, MONTH_END, calendar=calendar, holiday_action="after")
    earlier, due = run(job), trigger.next_fire_at

    done = handover.deactivate(admin, owner, "heir")

    assert len(done.granted) == 6
    assert not unrelated.allows(heir, Level.VIEW)
    assert not any(rows.exists() for rows in handover.holdings(owner).values())
    target(stranger, "hosts.db02")
    after = fire(trigger)
    assert (after.state, after.execution_user, after.scheduled_for) == ("succeeded", heir, due)
    assert after.details["targets"] == ["hosts.db01", "hosts.db02"]
    assert Run.objects.get(parent=after).state == "succeeded"
    assert Job.objects.get(pk=job.pk).alert_emails == ["desk@example.com", "heir@example.com"]
    assert Run.objects.allowing(heir).get(pk=earlier.pk).execution_user == owner


def test_what_they_did_for_other_peoples_jobs_goes_on_even_if_already_queued(admin, owner, stranger, heir):
    job = make.job(stranger, "true")
    share(job, owner, "edit")
    share(job.tasks()[0], owner, "run")
    trigger = make.trigger(job, actor=owner, run_as="owner")
    with time_machine.travel(trigger.next_fire_at):
        make.dispatch()
        handover.deactivate(admin, owner, heir)
        [queued] = make.work()
    assert [(each.state, each.execution_user) for each in (queued, fire(trigger))] == [("succeeded", heir)] * 2
    assert job.level_of(heir) == Level.RUN


def test_it_revives_neither_a_lapsed_consent_nor_a_right_that_was_lost(admin, owner, stranger, heir):
    lent = make.task(stranger)
    grant = share(lent, owner, "run")
    make.job(owner, tasks=[lent])
    sharing.revoke(stranger, lent, grant.pk)
    theirs = make.job(stranger)
    trigger = make.trigger(theirs, run_as="owner", run_as_password=PASSWORD)
    jobs.save_job(stranger, theirs, {"env": {"A": "planted"}})
    assert "stays lapsed" in " ".join(handover.deactivate(admin, owner, heir).warnings)
    assert not lent.allows(heir, Level.VIEW)
    assert "lapsed" in fire(trigger).reason


def test_clashing_names_get_an_ending_and_shared_folders_do_not_merge(admin, owner, stranger):
    reader, other_reader, long = make.user("reader"), make.user("other"), "x" * 200
    for user in (owner, stranger):
        task = make.task(user, name="export")
        make.job(user, name="close", tasks=[task], folder="finance/month")
        make.job(user, name=long, tasks=[task], folder="misc")
    make.job(owner, name="close (from owner)")
    share(sharing.folder_for_sharing(owner, owner, "finance"), reader, "view")
    share(sharing.folder_for_sharing(stranger, stranger, "finance/month"), other_reader, "view")
    sharing.folder_for_sharing(owner, owner, "misc"), sharing.folder_for_sharing(stranger, stranger, "misc")
    seen = [{job.pk for job in Job.objects.allowing(user)} for user in (reader, other_reader)]

    assert len(handover.hand_over(admin, owner, stranger).renamed) == 4

    assert set(Job.objects.filter(owner=stranger).values_list("name", "folder")) == {
        ("close", "finance/month"),
        ("close (from owner)", ""),
        ("close (from owner, 2)", "finance (from owner)/month"),
        (long, "misc"),
        ("x" * 187 + " (from owner)", "misc"),
    }
    assert [{job.pk for job in Job.objects.allowing(user)} for user in (reader, other_reader)] == seen


def test_a_dry_run_warns_and_changes_nothing(admin, owner, stranger, heir):
    lent = make.task(stranger)
    share(lent, owner, "run")
    target(owner, "hosts.one"), target(heir, "hosts.two")
    job = make.job(owner, tasks=[lent], mask="hosts.*")
    before = (Grant.objects.count(), AuditEntry.objects.count())
    plan = handover.hand_over(admin, owner, heir, dry_run=True)
    assert plan.granted == [f"heir gets the run right on the task {lent}."]
    assert plan.warnings == ["The mask hosts.* will match 1 more target, which only heir may use."]
    assert (Grant.objects.count(), AuditEntry.objects.count()) == before
    assert Job.objects.get(pk=job.pk).owner == owner


def test_only_an_administrator_hands_over_and_a_refusal_undoes_it_all(admin, owner, heir):
    job = make.job(admin)
    with pytest.raises(PermissionDenied):
        handover.hand_over(owner, admin, owner)
    for wrong, words in ((admin, "someone else"), ("nobody", "no active user"), (heir, "last administrator")):
        with pytest.raises(ValidationError, match=words):
            handover.deactivate(admin, admin, wrong)
    assert Job.objects.get(pk=job.pk).owner == admin


def test_without_an_heir_runs_fail_aloud_until_the_work_is_handed_over(admin, owner, stranger, heir):
    lent = make.task(stranger)
    share(lent, owner, "run")
    trigger = make.trigger(make.job(owner, tasks=[lent], alert_on=[]))
    handover.deactivate(admin, owner)
    assert "owner, has been deactivated" in fire(trigger).reason
    assert "has been deactivated" in told(admin)
    handover.hand_over(admin, User.objects.get(pk=owner.pk), heir)
    assert fire(trigger).state == "succeeded"


def test_deactivating_in_the_pages_first_lists_the_work_and_the_log_tells_the_story(admin, owner, heir, client):
    calendar = calendars.save_calendar(owner, None, {"name": "London"})
    job = make.job(owner, name="close")
    make.trigger(job, MONTH_END, name="month end", calendar=calendar, holiday_action="before")
    share(job, heir, "run")
    runs.rerun(heir, run(job))
    calendars.save_calendar(owner, calendar, {"holidays": ["2027-06-30"]})
    client.force_login(admin)
    path = f"/users/{owner.pk}/deactivate/"

    assert all(words in client.get(path).text for words in (">close<", "close: month end", "London"))
    assert "Choose who takes the work over" in client.post(path).text
    assert "will fail with that reason" in client.post(path, {"heir": "(nobody)"}).text
    assert "Hand over and deactivate" in client.post(path, {"heir": "heir", "reviewed": "admin"}).text
    assert User.objects.get(pk=owner.pk).is_active
    assert client.post(path, {"heir": "heir", "reviewed": "heir"}).status_code == 302

    assert not User.objects.get(pk=owner.pk).is_active
    assert [(each.state, each.execution_user) for each in make.work()] == [("succeeded", heir)]
    rows = client.get("/audit/").context["rows"]
    story = {str(row["entry"]): row["changes"] for row in rows}
    assert {"owner created job close", "admin handed over job close"} <= story.keys()
    assert any(line.startswith("heir reran run close") for line in story)
    assert story["owner changed calendar London"] == [{"name": "holidays", "before": "", "after": "2027-06-30"}]
    assert story["admin changed user owner"] == [{"name": "active", "before": "yes", "after": "no"}]


def test_the_run_right_does_not_edit_and_another_team_sees_nothing(admin, owner, stranger, heir, client):
    job = make.job(owner, "echo payroll-figures", name="month-end-close")
    finance = people.save_team(admin, None, {"name": "finance", "members": [heir]})
    people.save_team(admin, None, {"name": "sales", "members": [stranger]})
    sharing.grant(owner, job, {"team": finance, "level": "run"})
    done = run(job, heir)
    reading = [f"/{root}jobs/{job.pk}/" for root in ("", "api/v1/")]
    reading += [f"/runs/{done.pk}/", f"/api/v1/runs/{done.pk}/log/", f"/share/job/{job.pk}/"]
    for user, reads, edits in ((heir, 200, 403), (stranger, 404, 404)):
        client.force_login(user)
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {people.create_token(user, 'test')[1]}"
        assert [client.get(path).status_code for path in reading] == [reads] * 5
        assert client.post(f"/jobs/{job.pk}/edit/", {"description": "x"}).status_code == edits
        assert client.patch(reading[1], {"description": "x"}, "application/json").status_code == edits
        for path in ("/jobs/?scope=shared", "/runs/", f"/audit/?job={job.pk}", "/api/v1/jobs/", "/api/v1/runs/"):
            listed = client.get(path).text
            assert (job.name in listed or f'"job":{job.pk}' in listed) == (user == heir), path
    Team.objects.get(name="finance").members.clear()
    assert not done.allows(heir, Level.VIEW)
