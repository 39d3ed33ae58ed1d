"""The people pages by clicking, with steps 8 and 10 of the month-end close."""

import re

from playwright.sync_api import expect

from accounts.models import Level, Token, User
from operations import calendars, people, runs, sharing
from tests.rights.support import run
from tests.support import make
from tests.support.browsing import become, overflows_sideways, serious_findings, sign_in

MONTH_END = {"kind": "monthly", "days": [31], "times": ["22:00"]}


def check(page):
    assert serious_findings(page) == [], page.url
    page.set_viewport_size({"width": 375, "height": 800})
    assert not overflows_sideways(page), page.url
    page.set_viewport_size({"width": 1280, "height": 900})


def press(page, name):
    """A link or a button of the page's own content, and the page that it leads to."""
    main = page.get_by_role("main")
    with page.expect_navigation():
        main.get_by_role("link", name=name, exact=True).or_(
            main.get_by_role("button", name=name, exact=True)
        ).first.click()


def confirm(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    with page.expect_navigation():
        page.click("#confirm-accept")


def test_someone_is_invited_into_a_team_and_makes_a_token(page, live_server, admin):
    sign_in(page, live_server.url)
    page.get_by_role("link", name="Teams").click()
    press(page, "New team")
    page.get_by_label("Name").fill("finance")
    press(page, "Save team")
    check(page)
    page.get_by_role("link", name="Users").click()
    press(page, "New user")
    page.get_by_label("Username").fill("payroll")
    page.get_by_label("Trusted").check()
    page.get_by_label("finance").check()
    check(page)
    press(page, "Create user")
    invitation = re.search("/welcome/.*", page.inner_text("#link"))[0]
    press(page, "Done")
    expect(page.get_by_role("row", name="payroll")).to_contain_text(re.compile("Trusted.*finance.*No password", re.S))
    check(page)

    page.click("#user-menu")
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    page.goto(live_server.url + invitation)
    for name in ("password", "again"):
        page.fill(f"[name={name}]", "a quiet phrase")
    check(page)
    press(page, "Save and sign in")
    expect(page.get_by_role("link", name="Teams")).to_have_count(0)
    page.click("#user-menu")
    page.get_by_role("link", name="Profile").click()
    page.get_by_label("Time zone").select_option("Europe/London")
    press(page, "Save profile")
    assert User.objects.get(username="payroll").timezone == "Europe/London"
    check(page)

    press(page, "API tokens")
    page.get_by_label("Name").fill("deploy script")
    press(page, "Create token")
    secret = page.inner_text("#secret")
    assert Token.user_of(secret).username == "payroll"
    check(page)
    confirm(page, "Revoke")
    assert Token.user_of(secret) is None


def test_a_job_is_shared_and_then_its_owner_leaves(page, live_server, admin, owner, stranger):
    colleague = make.user("colleague")
    people.save_team(admin, None, {"name": "finance", "members": [owner, colleague]})
    people.save_team(admin, None, {"name": "sales", "members": [stranger]})
    calendar = calendars.save_calendar(owner, None, {"name": "London"})
    lent = make.task(admin, name="ledger")
    sharing.grant(admin, lent, {"user": owner, "level": "run"})
    job = make.job(owner, name="close", tasks=[lent])
    make.trigger(job, MONTH_END, name="month end", calendar=calendar, holiday_action="before")
    earlier = run(job)

    def visit(user, path):
        become(page, live_server, user)
        return page.goto(live_server.url + path).status

    visit(owner, f"/share/job/{job.pk}/")
    page.get_by_label("User or team").select_option(label="finance")
    press(page, "Share")
    press(page, "Run")
    expect(page.locator("#access").get_by_role("row", name="colleague")).to_have_text(
        re.compile(r"colleague\s+Run\s+team finance")
    )
    check(page)

    assert visit(colleague, f"/jobs/{job.pk}/") == 200
    expect(page.get_by_role("link", name="Edit", exact=True)).to_have_count(0)
    assert visit(colleague, f"/jobs/{job.pk}/edit/") == 403
    expect(page.get_by_role("main")).to_contain_text("Only someone with the edit right")
    check(page)
    assert [visit(stranger, path) for path in (f"/jobs/{job.pk}/", f"/runs/{earlier.pk}/")] == [404, 404]
    expect(page.get_by_role("heading")).to_have_text("There is nothing here")
    runs.rerun(colleague, earlier)
    calendars.save_calendar(owner, calendar, {"holidays": ["2027-06-30"]})

    visit(admin, "/users/")
    press(page, "owner")
    check(page)
    press(page, "Deactivate…")
    expect(page.locator(".holdings a")).to_have_text(["close", "close: month end", "London"])
    page.get_by_label("Hand everything over to").select_option("colleague")
    press(page, "Review")
    expect(page.get_by_role("main")).to_contain_text("colleague gets the run right on the task ledger.")
    check(page)
    assert User.objects.get(pk=owner.pk).is_active
    press(page, "Hand over and deactivate")
    job.refresh_from_db()
    assert (job.level_of(colleague), User.objects.get(pk=owner.pk).is_active) == (Level.OWN, False)

    page.get_by_role("link", name="Audit log").click()
    for words in (
        "owner created the job close",
        "colleague reran the run close",
        "owner changed the calendar London",
        "admin handed over the job close",
    ):
        expect(page.get_by_role("rowheader", name=words)).to_be_visible()
    check(page)
    page.get_by_label("Action").select_option("Grants")
    page.get_by_label("Done by").fill("owner")
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("tbody tr").first).to_contain_text("view to team finance → run to team finance")


def test_the_api_reference_loads_nothing_from_outside_and_can_call_a_route(page, live_server, owner):
    make.job(owner, name="close")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    become(page, live_server, owner)
    page.goto(f"{live_server.url}/api/docs/")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill(people.create_token(owner, "trial")[1])
    page.keyboard.press("Enter")
    page.locator(".auth-container .btn-done").click()
    page.locator("#operations-tag-jobs").click()
    page.get_by_text("List jobs").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "close"')
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
    check(page)
