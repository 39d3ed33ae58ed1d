import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.test.testcases import QuietWSGIRequestHandler
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.common import gallery


@pytest.fixture
def site(settings, monkeypatch):
    """The gallery on its own, without sign-in or a database."""
    settings.ROOT_URLCONF = gallery.__name__
    settings.MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    processors = ["django.template.context_processors.request"]
    engine = settings.TEMPLATES[0]
    settings.TEMPLATES = [{**engine, "OPTIONS": {**engine["OPTIONS"], "context_processors": processors}}]
    monkeypatch.setattr(gallery, "server", dict(gallery.server))
    with ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler) as server:
        server.set_app(StaticFilesHandler(WSGIHandler()))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(site, browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(site)
        yield page
    assert errors == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_parts_fit_and_are_accessible(page, scheme, width):
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 800})
    page.select_option("#id_kind", "weekly")
    page.fill("#id_day", "01/02/2005")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".error-summary")).to_be_focused()
    expect(page.locator("#id_day")).to_have_value("01/02/2005")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []


def test_the_theme_is_remembered(page):
    page.click("[data-theme-toggle]")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")


def test_a_post_button_asks_first(page):
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Go back").click()
    page.get_by_role("button", name="Delete").click()
    page.click("#confirm-accept")
    expect(page.locator("body")).to_have_text("Deleted by POST")


def test_a_live_region_keeps_the_readers_place(page):
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Select 2").check()
    gallery.server["rows"] = [1, 0, 2]
    expect(page.locator("#row-1")).to_be_visible()
    expect(page.get_by_label("Select 2")).to_be_focused()
    expect(page.locator("[name=ids]:checked")).to_have_value("2")
    expect(page.get_by_text("Detail")).to_have_attribute("open", "")
    page.get_by_label("Select all").check()
    gallery.server["rows"] = [3, 1, 0, 2]
    expect(page.locator("#row-3")).to_be_visible()
    expect(page.locator("[name=ids]:checked")).to_have_count(3)


def test_a_region_that_comes_back_plain_stops_polling(page):
    gallery.server["rows"] = []
    expect(page.locator("#rows tbody tr")).to_have_count(0)
    with pytest.raises(PlaywrightTimeout):
        page.wait_for_event("request", lambda request: "banners" not in request.url, timeout=1500)


def test_a_poll_notices_an_outage_and_a_sign_out(page, site):
    page.context.set_offline(True)
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("cannot be reached")).to_be_hidden()
    gallery.server["signed_in"] = False
    expect(page).to_have_url(f"{site}sign-in/?next=%2F")


def test_a_form_is_filled_in_with_keys_chips_and_rows(page):
    expect(page.locator("#div_id_days")).to_be_hidden()
    expect(page.locator("#id_limit")).to_be_disabled()
    page.select_option("#id_kind", "weekly")
    expect(page.locator("#id_limit")).to_be_enabled()
    page.get_by_label("Wed").check()

    page.focus("#id_day")
    page.locator("#id_day").evaluate("input => input.setSelectionRange(6, 6)")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#id_day")).to_have_value("2027-02-28")
    page.locator("#div_id_day [data-picker]").click()
    expect(page.locator(".native-picker")).to_have_value("2027-02-28")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Add a time").click()
    page.keyboard.type("7:05 am")
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Add a step").click()
    page.keyboard.type("c")
    page.get_by_role("button", name="Move up").last.click()
    page.get_by_role("button", name="Remove", exact=True).first.click()

    page.fill("#id_limit", "45")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".error-summary")).to_contain_text("needs a unit")
    expect(page.locator("[name$=task]:visible").first).to_have_value("c")
    page.fill("#id_limit", "45 min")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("body")).to_have_text("['c', 'b'] ['09:05:00', '19:05:00'] [0, 2]")
