"""The OpenAPI schema is sound, and the routes keep to it under made-up requests."""

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from common.db import rehearsing
from tests.api import world
from tests.api.conftest import FUZZ, operations

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_the_schema_is_valid_and_made_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")


def test_anyone_may_fetch_the_schema_as_yaml_or_json(client):
    assert client.get("/api/schema/").content.startswith(b"openapi: 3")
    assert "/api/v1/jobs/" in client.get("/api/schema/", headers={"Accept": "application/json"}).json()["paths"]


@pytest.fixture
def described():
    """The application in this process, on the test's own transaction, as with Django's test client."""
    hooks = (signals.request_started, signals.request_finished)
    for hook in hooks:
        hook.disconnect(close_old_connections)
    schema = schemathesis.openapi.from_wsgi("/api/schema/", WSGIHandler())
    # A made-up token would end every request at 401.
    schema.config.generation.update(with_security_parameters=False)
    yield schema
    for hook in hooks:
        hook.connect(close_old_connections)


@pytest.mark.usefixtures("offline")
def test_made_up_requests_get_the_answers_that_the_schema_describes(as_admin, made, described):
    for method, path, _ in operations():
        try_operation(described[path][method], as_admin.token, world.real_values(made, path))


def try_operation(operation, token, real_values):
    modes = list(schemathesis.GenerationMode)[: 1 + (FUZZ > 1)]

    @seed(7)
    @settings(
        max_examples=2 * FUZZ, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    @given(case=st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes), real=st.integers(0, 9))
    def attempt(case, real):
        # A made-up id nearly always ends at 404.
        if real < 9 and real_values:
            case.path_parameters = dict(real_values)
        with rehearsing():
            reply = case.call(headers={"Authorization": f"Bearer {token}"})
        assert reply.status_code != 401
        # The schema calls an exported file text, where Schemathesis would parse its YAML.
        case.validate_response(reply, checks=CHECKS[:2] if operation.path == "/api/v1/export/" else CHECKS)

    attempt()
