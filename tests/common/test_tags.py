from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from crispy_forms.helper import FormHelper
from crispy_forms.layout import Layout
from django import forms
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import strip_tags

from scheduler_site.templatetags import ui


@pytest.mark.parametrize(
    ("length", "shown"),
    [(None, "–"), (0, "0 s"), (0.35, "350 ms"), (2.54, "2.5 s"), (59.7, "1 min"), (timedelta(hours=26), "1 d 2 h")],
)
def test_duration(length, shown):
    assert ui.duration(length) == shown


@time_machine.travel(datetime(2026, 12, 31, 12, tzinfo=UTC), tick=False)
def test_when_uses_the_readers_zone():
    with timezone.override("Asia/Tokyo"):
        assert strip_tags(ui.when(datetime(2026, 12, 31, 15, 5, tzinfo=UTC))) == "Fri 1 Jan 2027 00:05 in 3 h"


def test_text_stays_text():
    text = '"><b>'
    for markup in (ui.state(text), ui.state_mark(text, text), ui.post_button(text, text, confirm=text, value=text)):
        assert "<b>" not in markup


def test_a_form_follows_its_layout_and_shows_each_error_once():
    class Form(forms.Form):
        first = forms.CharField()
        second = forms.CharField()
        helper = FormHelper()
        helper.layout = Layout("second", "first")

    form = Form({})
    form.add_error(None, "Refused.")
    html = render_to_string("parts/form.html", {"form": form, "csrf_token": "token"})
    assert html.index('name="second"') < html.index('name="first"')
    assert (html.count("Refused."), html.count("<form")) == (1, 1)


@pytest.mark.parametrize("name", ["400", "403", "403_csrf", "404", "500"])
def test_error_pages_need_no_request(name):
    assert "Go to the home page" in render_to_string(f"{name}.html")
