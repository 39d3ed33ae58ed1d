from datetime import UTC, datetime

import pytest
from django.test import Client

from tests.support import make


@pytest.fixture(autouse=True)
def new_year(time_machine):
    time_machine.move_to(datetime(2027, 1, 1, 10, 30, tzinfo=UTC))


@pytest.fixture
def job(owner):
    return make.job(owner, name="close")


@pytest.fixture
def client_of(db):
    def signed_in(user):
        client = Client()
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        return client

    return signed_in


@pytest.fixture
def client(client_of, owner):
    return client_of(owner)
