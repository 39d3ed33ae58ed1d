from axe_playwright_python.sync_playwright import Axe
from django.test import Client
from playwright.sync_api import expect

from tests.support.site import PASSWORD

expect.set_options(timeout=30_000)


def sign_in(page, url, username="admin", password=PASSWORD):
    """Through the sign-in page, as against a Site."""
    page.goto(f"{url}/sign-in/")
    page.fill("[name=username]", username)
    page.fill("[name=password]", password)
    with page.expect_navigation():
        page.press("[name=password]", "Enter")


def become(page, live_server, user):
    """The short way, against `live_server`."""
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
    )


def serious_findings(page):
    violations = Axe().run(page).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    return [(found["id"], [node["html"][:160] for node in found["nodes"][:3]]) for found in serious]


def overflows_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
