"""What a person does in the browser, by the words on the page."""

import re

from playwright.sync_api import expect

from tests.support.browsing import overflows_sideways, serious_findings


def field(within, label):
    """The control in view with this label. A required one has a star after it."""
    return within.get_by_label(re.compile(rf"^\s*{re.escape(label)}\s*\*?\s*$")).locator("visible=true")


def fill(within, values):
    for label, value in values.items():
        control = field(within, label)
        if control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(label=value)
        else:
            control.fill(value)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


def go_to(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def unfold(page, title):
    section = page.locator("details.unfold", has=page.locator("summary", has_text=re.compile(f"^{title}"))).first
    if section.get_attribute("open") is None:
        section.locator("summary").first.click()
    return section


def rows(page, prefix):
    return page.locator(f"#{prefix}-rows [data-row]:not([hidden])")


def add_row(page, prefix, values):
    page.locator(f"#{prefix}-rows > [data-row-action=add]").click()
    fill(rows(page, prefix).last, values)
    return rows(page, prefix).last


def save(page, noun):
    press(page, f"Save {noun}")
    expect(page.get_by_text(re.compile(f"The {noun} .* is saved"))).to_be_visible()


def assert_fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 800})
    assert (serious_findings(page), overflows_sideways(page)) == ([], False), page.url
    page.set_viewport_size(size)


def tick(within, words):
    """A chip, a box or a radio button, by its label."""
    within.locator("label", has_text=re.compile(rf"^\s*{re.escape(words)}\s*$")).locator("visible=true").click()
