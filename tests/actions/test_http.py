import json
from decimal import Decimal
from urllib.parse import parse_qs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.actions.base import Endpoint, StepFailed
from jobs.actions.registry import actions
from jobs.clients import http
from jobs.clients.http_bodies import render_body
from jobs.sources import sources
from tests.actions.context import StepContext
from tests.support.servers import StallingServer, free_port

AWKWARD = 'a/b?c=1&d "茶" <\\>'


@pytest.fixture
def connected(service):
    return StepContext(endpoint=Endpoint("billing", "http", f"{service.url}/v1/", secret="s3cret-token"))


def test_values_are_quoted_for_where_they_stand(service, connected):
    connected.values = {"text": AWKWARD, "count": 3}
    result = connected.run(
        "http",
        method="post",
        url="items/{{ count }}?q={{ text }}",
        headers={"X-Note": "n {{ count }}"},
        body='{"quoted": "say {{ text }}", "bare": {{ text }}, "count": {{ count }}}',
    )
    [request] = service.requests
    path, _, query = request.path.partition("?")
    assert (request.method, path, parse_qs(query)) == ("POST", "/v1/items/3", {"q": [AWKWARD]})
    assert request.json() == {"quoted": f"say {AWKWARD}", "bare": AWKWARD, "count": 3}
    assert request.headers["Content-Type"] == "application/json"
    assert request.headers["Authorization"] == "Bearer s3cret-token"
    assert request.headers["X-Note"] == "n 3"
    assert result.summary == "The service answered 200 OK."


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_no_value_changes_the_shape_of_a_body(value):
    step = StepContext(values={"v": value})
    inside, outside = json.loads(render_body('["{{ v }}", {{ v }}]', "application/json", step))
    assert inside == value
    assert not isinstance(outside, list | dict)
    form = render_body("a={{ v }}", "application/x-www-form-urlencoded", step)
    assert parse_qs(form, keep_blank_values=True) == {"a": [value]}
    assert render_body("<a>{{ v }}</a>", "text/xml", step).count("<") == 2


def test_several_values_become_a_json_list_but_text_does_not():
    step = StepContext(values={"several": ["a", 1], "text": '["b"]', "empty": ""})
    body = render_body("[{{ several }}, {{ text }}, {{ empty }}]", "application/json", step)
    assert json.loads(body) == [["a", 1], '["b"]', None]


def test_a_value_cannot_add_a_header(service, connected):
    connected.values = {"v": "a\r\nX-Admin: 1"}
    with pytest.raises(StepFailed, match="line break"):
        connected.run("http", headers={"X-Note": "{{ v }}"})
    assert service.requests == []


@pytest.mark.parametrize(
    "url", ["../x", "a/../../x", "%2e%2e/x", "%252e%252e/x", "..\\x", "..;/x", "{{ up }}/x", "BASE/x", "BASE/v10"]
)
def test_a_url_cannot_leave_the_base(service, connected, url):
    connected.values = {"up": ".."}
    with pytest.raises(StepFailed, match="must stay under"):
        connected.run("http", url=url.replace("BASE", service.url))
    assert service.requests == []


@pytest.mark.parametrize(
    ("url", "path"), [("", "/v1/"), ("/a", "/v1/a"), ("?a=..", "/v1/?a=.."), ("BASE/v1/a", "/v1/a")]
)
def test_urls_under_the_base(service, connected, url, path):
    connected.run("http", url=url.replace("BASE", service.url))
    assert service.requests[0].path == path


@pytest.mark.parametrize("kind", [actions()["http"], sources()["http"]], ids=["action", "source"])
def test_only_a_path_under_a_connection_needs_no_trust(kind):
    assert not kind.needs_trust(kind.config_model(url="a"), True)
    assert kind.needs_trust(kind.config_model(url="a"), False)
    assert kind.needs_trust(kind.config_model(url="HTTP://example.com/"), True)


def test_redirects_are_not_followed(service, connected):
    service.reply(status=302, headers={"Location": f"{service.url}/elsewhere"})
    with pytest.raises(StepFailed, match=r"302 Found.*not followed"):
        connected.run("http")
    assert len(service.requests) == 1


def test_expected_statuses(service, step):
    service.reply("gone away", status=404)
    assert "404" in step.run("http", url=service.url, expected_status=404).summary
    with pytest.raises(StepFailed, match="404 Not Found, not 200 or 204"):
        step.run("http", url=service.url, expected_status=[200, 204])
    assert "gone away" in step.log


def test_an_echoed_password_stays_out_of_the_log(service):
    step = StepContext(endpoint=Endpoint("billing", "http", service.url, "robot", "pa55word"))
    service.reply("pa55word cm9ib3Q6cGE1NXdvcmQ=")
    step.run("http")
    assert service.requests[0].headers["Authorization"] == "Basic cm9ib3Q6cGE1NXdvcmQ="
    assert "*** ***" in step.log


def test_the_workers_proxy_is_ignored(service, step, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    step.run("http", url=service.url)
    assert len(service.requests) == 1


def test_a_reply_past_the_limit_is_refused(service, step):
    service.reply(b"x" * (http.MAX_REPLY_BYTES + 1))
    with pytest.raises(StepFailed, match="larger than the limit"):
        step.run("http", url=service.url)


def test_requests_that_cannot_be_sent_say_why(service, step):
    with pytest.raises(StepFailed, match="refused"):
        step.run("http", url=f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(StepFailed, match="must start with http"):
        step.run("http", url="items")
    with pytest.raises(StepFailed, match="not valid"):
        step.run("http", url="http://127.0.0.1:port/")
    with pytest.raises(StepFailed, match="not valid JSON at line 2"):
        step.run("http", url=service.url, body='{"a": 1,\n oops}')


@pytest.mark.parametrize(
    ("scheme", "greeting"),
    [("http", b""), ("https", b""), ("http", b"HTTP/1.0 200 OK\r\n\r\nhalf")],
    ids=["silent", "mid-handshake", "mid-download"],
)
def test_a_stop_hangs_up(step, scheme, greeting):
    with StallingServer(greeting) as server:
        step.stop_when(server.reached.is_set, "http", url=f"{scheme}://127.0.0.1:{server.port}/")
        assert server.hung_up.wait(10)


def test_a_condition_reads_a_dotted_path(service, connected):
    service.reply({"data": {"items": [{"total": 0.1, "ready": False, "note": None}]}})
    assert connected.read("http", path="data.items.0.total") == Decimal("0.1")
    assert connected.read("http", path="data.items.0.ready") is False
    with pytest.raises(StepFailed, match=r"has no data\.items\.1\.$"):
        connected.read("http", path="data.items.1.total")
    with pytest.raises(StepFailed, match="null"):
        connected.read("http", path="data.items.0.note")
    service.reply("<html>")
    with pytest.raises(StepFailed, match="not JSON"):
        connected.read("http", path="data")
    service.reply({"data": 1}, status=500)
    with pytest.raises(StepFailed, match="500"):
        connected.read("http", path="data")
