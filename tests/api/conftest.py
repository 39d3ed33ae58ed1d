import json
import os
import socket

import pytest
from django.test import Client

from operations.people import create_token
from scheduler_site.api.reference import schema
from tests.api import world

# FUZZ=50 tries fifty times as many made-up requests.
FUZZ = int(os.environ.get("FUZZ", 1))


class Caller:
    """One user's view of the API. Each verb insists on a status, by default its own for success, and returns JSON."""

    def __init__(self, user):
        self.user = user
        self.token = create_token(user, "tests")[1]
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, body=None, **options):
        content = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        url = path if path.startswith(("/", "http:")) else f"/api/v1/{path}"
        return self.client.generic(method, url, content, **{"content_type": "application/json", **options})

    def _call(self, method, path, body, status):
        reply = self.send(method, path, body)
        assert reply.status_code == status, f"{method} {path}: {reply.status_code} {reply.content[:500]}"
        return reply.json() if reply.content else None

    def get(self, path, status=200):
        return self._call("GET", path, None, status)

    def post(self, path, body=None, status=201):
        return self._call("POST", path, body, status)

    def patch(self, path, body, status=200):
        return self._call("PATCH", path, body, status)

    def delete(self, path, status=204):
        return self._call("DELETE", path, None, status)

    def rows(self, path):
        return self.get(path)["results"]

    def ids(self, path):
        return [row["id"] for row in self.rows(path)]


@pytest.fixture
def api(owner):
    return Caller(owner)


@pytest.fixture
def as_admin(admin):
    return Caller(admin)


@pytest.fixture
def as_stranger(stranger):
    return Caller(stranger)


@pytest.fixture
def made(as_admin):
    return world.build(as_admin)


@pytest.fixture
def offline(monkeypatch):
    """Made-up input must not make the product contact anything."""
    tried = []

    def refuse(*arguments, **options):
        tried.append(arguments)
        raise OSError("This test is offline.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert tried == []


def operations():
    """Each (method, path, description) of the schema, less the Test routes, which reach out."""
    return [
        (method.upper(), path, operation)
        for path, methods in schema()["paths"].items()
        for method, operation in methods.items()
        if not path.endswith("/test/")
    ]
