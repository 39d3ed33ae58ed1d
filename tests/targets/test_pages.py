import pytest
from playwright.sync_api import expect

from accounts.models import Level
from jobs.models import Target
from operations.sharing import grant
from operations.targets import save_target
from tests.support import make
from tests.support.browsing import become, overflows_sideways, serious_findings
from tests.triggers.support import resubmit


def listed(client, **query):
    return [target.path for target in client.get("/targets/", query).context["page_obj"]]


def matches(client, mask):
    return client.get("/targets/matches/", {"mask": mask})


def test_the_tree_opens_along_the_chosen_branch_with_its_counts(client, hosts):
    [top] = client.get("/targets/", {"branch": "hosts.prod"}).context["nodes"]
    prod, test = top["children"]
    assert [(node["path"], node["count"]) for node in (top, prod, test, *prod["children"])] == [
        ("hosts", 42),
        ("hosts.prod", 41),
        ("hosts.test", 1),
        ("hosts.prod.db01", 1),
    ]
    assert listed(client, branch="hosts.prod.db01") == ["hosts.prod.db01", "hosts.prod.db01.replica"]
    assert listed(client, branch="hosts.pro") == listed(client, branch="HOSTS") == []


def test_search_finds_by_path_attribute_or_mask_and_export_follows_it(client, hosts):
    assert listed(client, q="REPLICA") == listed(client, q="10.0.0.41") == ["hosts.prod.db01.replica"]
    assert listed(client, q="hosts.*.db01") == ["hosts.prod.db01", "hosts.test.db01"]
    exported = client.get("/targets/export.csv", {"branch": "hosts.test"}).content.decode("utf-8-sig")
    assert exported.splitlines() == ["path,address", "hosts.test.db01,10.0.0.42"]


@pytest.mark.parametrize(
    ("mask", "words"),
    [("", "runs once, on no target"), ("hosts.*", "a run would fail"), ("hosts.db*", "* for a whole word")],
)
def test_a_mask_with_no_matches_says_why(client, hosts, mask, words):
    assert words in matches(client, mask).text


def test_a_shared_branch_is_seen_with_the_view_right_and_matched_with_the_run_right(client, stranger):
    branch, _ = (save_target(stranger, None, {"path": path}) for path in ("shops", "shops.leeds"))
    assert listed(client) == []
    assert client.get(f"/targets/{branch.pk}/").status_code == 404
    grant(stranger, branch, {"user": "owner", "level": Level.VIEW})
    assert (listed(client), matches(client, "shops.*").context["paths"]) == (["shops", "shops.leeds"], [])
    grant(stranger, branch, {"user": "owner", "level": Level.RUN})
    assert matches(client, "shops.*").context["paths"] == ["shops.leeds"]
    assert "takes the right to edit" in resubmit(client, "/targets/new/", {"path": "shops.york"}).text


def test_a_target_is_edited_names_its_jobs_and_is_deleted_without_those_below(client, owner, hosts):
    target = save_target(owner, Target.objects.get(path="hosts.prod.db01"), {"attributes": {"port": 5432}})
    backup, _ = make.job(owner, mask="hosts.*.db01"), make.job(owner, mask="hosts.*")
    url = f"/targets/{target.pk}/"
    resubmit(client, f"{url}edit/", {"attributes": "port=5432\nrole=primary"})
    context = client.get(url).context
    assert (context["attributes"], list(context["jobs"])) == ([("port", 5432), ("role", "primary")], [backup])
    client.post(f"{url}delete/")
    assert listed(client, branch=target.path) == ["hosts.prod.db01.replica"]


def test_an_imported_target_joins_the_live_matches_of_the_job_form(page, live_server, owner, hosts):
    become(page, live_server, owner)
    form = f"{live_server.url}/jobs/{make.job(owner).pk}/edit/"
    page.goto(form)
    page.locator("summary", has_text="run on many hosts").click()
    page.fill("[name=mask]", "hosts.prod.*")
    expect(page.locator("#matches li")).to_have_text([f"hosts.prod.db{number:02}" for number in range(1, 41)])

    page.get_by_role("button", name="Save job").click()
    page.wait_for_url(form.removesuffix("edit/"))
    page.goto(f"{live_server.url}/targets/import/")
    content = b"path;address\r\nhosts.prod.db41;10.0.0.99\r\nhosts.prod.db01;10.9.9.9\r\n"
    page.set_input_files("[name=file]", {"name": "hosts.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("1 new, 1 changed, 0 unchanged")).to_be_visible()
    assert Target.objects.count() == 42
    page.set_viewport_size({"width": 375, "height": 800})
    assert (serious_findings(page), overflows_sideways(page)) == ([], False)
    page.get_by_role("button", name="Import 2 targets").click()
    expect(page.get_by_text("Added 1 target and changed 1.")).to_be_visible()
    page.goto(form)
    page.locator("[name=mask]").scroll_into_view_if_needed()
    expect(page.locator("#matches")).to_contain_text("41 targets match now")
