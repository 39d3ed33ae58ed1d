from collections import defaultdict

import pytest

from tests.schedule.support import VECTORS

DAILY = {"kind": "daily", "times": ["09:00"]}
MONTH_END = {"kind": "monthly", "times": ["22:00"], "days": [31]}
BY_FAMILY = defaultdict(list)
for _vector in VECTORS:
    BY_FAMILY["refused" if _vector["expect"] == "error" else "answered"].append(_vector)


def preview(api, status=200, **request):
    return api.post("schedules/preview/", request, status)


@pytest.mark.any_database
def test_every_vector_gets_its_fires(api):
    for vector in BY_FAMILY["answered"]:
        assert [fire["at"] for fire in preview(api, **vector)["fires"]] == vector["expect"], vector["id"]


@pytest.mark.any_database
def test_every_bad_vector_is_refused_under_one_of_its_fields(api):
    for vector in BY_FAMILY["refused"]:
        assert preview(api, 400, **vector).keys() <= vector.keys(), vector["id"]


def test_a_stored_calendar_moves_a_fire_and_says_why(api, as_stranger):
    calendar = api.post("calendars/", {"name": "England", "country": "GB", "region": "ENG"})["id"]
    request = {"schedule": MONTH_END, "timezone": "Europe/London", "holiday_action": "before", "calendar": calendar}
    answer = preview(api, **request, after="2027-05-01T00:00:00Z", count=1)
    [fire] = answer["fires"]
    assert (fire["at"], fire["local"]) == ("2027-05-28T21:00:00Z", "2027-05-28T22:00:00+01:00")
    assert "Spring Bank Holiday" in fire["note"]
    assert "Europe/London" in answer["description"]
    assert "calendar" in preview(as_stranger, 400, **request)


def test_only_the_schedule_is_needed(api):
    assert len(preview(api, schedule=DAILY)["fires"]) == 5


@pytest.mark.parametrize(
    "fault", [{"count": 0}, {"count": 1001}, {"after": "soon"}, {"timezone": "Mars"}, {"colour": 1}, {"schedule": None}]
)
def test_a_fault_names_its_field(api, fault):
    assert preview(api, 400, **{"schedule": DAILY, **fault}).keys() == fault.keys()


def test_a_pasted_expression_becomes_a_schedule(api):
    found = api.post("schedules/recognise/", {"text": "30 6 * * mon"}, 200)
    assert preview(api, **found, after="2027-05-01T00:00:00Z")["fires"][0]["at"] == "2027-05-03T06:30:00Z"
    assert api.post("schedules/recognise/", {"text": "61 6 * * *"}, 400).keys() == {"text"}
