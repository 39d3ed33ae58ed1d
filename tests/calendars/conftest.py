from datetime import UTC, datetime

import pytest
import time_machine

from operations.calendars import save_calendar
from tests.support import make
from triggers.models import Trigger


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def clock():
    """Tuesday 1 June 2027, 08:00 UTC, standing still. Calling it moves on, with a dispatcher at work all the way."""
    with time_machine.travel(utc("2027-06-01 08:00"), tick=False) as traveller:

        def run_until(text):
            end = utc(text) if isinstance(text, str) else text
            while due := Trigger.objects.filter(due_at__lte=end).order_by("due_at").first():
                traveller.move_to(due.due_at)
                make.dispatch()
                make.work()
            traveller.move_to(end)

        yield run_until


@pytest.fixture
def calendar(owner):
    return save_calendar(owner, None, {"name": "Office"})


@pytest.fixture
def client(client, owner):
    client.force_login(owner, backend="django.contrib.auth.backends.ModelBackend")
    return client
