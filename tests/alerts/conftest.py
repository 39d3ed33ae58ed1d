import pytest

from tests.alerts.support import Clock, mail_server
from tests.support.servers import HttpServer


@pytest.fixture
def smtp(settings):
    with mail_server(settings) as server:
        yield server


@pytest.fixture
def chat():
    with HttpServer() as server:
        yield server


@pytest.fixture
def clock(db, time_machine):
    clock = Clock(time_machine)
    clock.at("2027-06-07T08:00:00Z")
    return clock
