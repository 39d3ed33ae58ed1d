from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError

from jobs.actions.base import Endpoint, StepFailed
from jobs.clients import checks
from jobs.clients.checks import check_endpoint, validate_endpoint
from tests.support.servers import StallingServer, free_port


@pytest.mark.parametrize(
    ("kind", "fields", "field", "message"),
    [
        ("database", {"url": "postgres://robot:hunter2@db/shop"}, "url", "secret field"),
        ("database", {"url": "postgres://db/shop?password=hunter2"}, "url", "secret field"),
        ("database", {"url": "postgres://robot@db/shop", "username": "other"}, "username", "one place"),
        ("database", {"url": "hunter2"}, "url", "Enter a URL"),
        ("database", {"url": "postgres://db:hunter2/shop"}, "url", "Enter a URL"),
        ("database", {"url": "abacus://db/shop"}, "url", "not a known kind"),
        ("database", {"url": "a+b+c://db/shop"}, "url", "Enter a URL"),
        ("database", {"url": "sqlite:///shop.db"}, "url", "four slashes"),
        ("http", {"url": "https://robot:hunter2@example.com/"}, "url", "secret field"),
        ("http", {"url": "https://hunter2@example.com/"}, "url", "secret fields"),
        ("http", {"url": "https://example.com/?key=hunter2"}, "url", "cannot hold"),
        ("http", {"url": "example.com"}, "url", "base URL"),
        ("http", {"url": "http://example.com:hunter2"}, "url", "base URL"),
        ("http", {"url": "https://example.com", "secret": "hunter2\nmore"}, "secret", "one line"),
        ("notification", {"secret": "abacus://hunter2"}, "secret", "Apprise URL"),
        ("notification", {}, "secret", "Apprise URL"),
        ("notification", {"url": "json://example.com/hunter2"}, "url", "secret field"),
    ],
)
def test_a_bad_connection_names_its_field(kind, fields, field, message):
    with pytest.raises(ValidationError) as refusal:
        validate_endpoint(Endpoint("c", kind, **fields))
    [said] = refusal.value.message_dict[field]
    assert message in said
    assert "hunter2" not in said


def test_databases_are_reached(sqlite_step, postgres_step, tmp_path):
    assert check_endpoint(sqlite_step.endpoint).startswith("Connected to SQLite 3")
    assert check_endpoint(postgres_step.endpoint).startswith("Connected to PostgreSQL")
    (tmp_path / "shop.db").write_text("This is only text. " * 20)
    with pytest.raises(StepFailed, match="not a database"):
        check_endpoint(sqlite_step.endpoint)


def test_a_dead_database_is_reported_without_its_password():
    with pytest.raises(StepFailed, match=r"Could not connect to shop.*refused") as failure:
        check_endpoint(Endpoint("shop", "database", f"postgres://127.0.0.1:{free_port()}/shop", "robot", "hunter2"))
    assert "hunter2" not in str(failure.value)


def test_services_and_channels_are_reached(service):
    endpoint = Endpoint("billing", "http", service.url)
    assert "200 OK" in check_endpoint(endpoint)
    channel = replace(endpoint, kind="notification", url="", secret=f"json://127.0.0.1:{service.port}")
    assert "test message" in check_endpoint(channel)
    assert "billing" in service.requests[-1].json()["message"]
    service.reply(status=401)
    with pytest.raises(StepFailed, match="Check the username"):
        check_endpoint(endpoint)


def test_a_silent_service_is_given_up(monkeypatch):
    monkeypatch.setattr(checks, "CHECK_SECONDS", 0.3)
    with StallingServer() as server, pytest.raises(StepFailed, match="billing did not answer"):
        check_endpoint(Endpoint("billing", "http", f"http://127.0.0.1:{server.port}"))
