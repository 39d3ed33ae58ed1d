import pytest


@pytest.fixture
def reader(client, owner):
    client.force_login(owner)
    return client
