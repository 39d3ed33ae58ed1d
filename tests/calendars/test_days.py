"""Which days a calendar calls holidays."""

from datetime import date

import pytest
from django.core.exceptions import ValidationError

from calendars.days import days_from
from calendars.models import Calendar
from operations.calendars import save_calendar


def explain(day, **fields):
    return Calendar(**fields).days().explain(date.fromisoformat(day))


@pytest.mark.parametrize(
    ("rule", "days"),
    [
        ({"month": 12, "day": 24}, ["12-24"]),
        ({"day": 31}, ["01-31", "03-31", "05-31", "07-31", "08-31", "10-31", "12-31"]),
        ({"month": 2, "day": -1}, ["02-28"]),
        ({"month": 2, "day": 29}, []),
        ({"month": 11, "weekday": "thu", "nth": 4}, ["11-25"]),
        ({"month": 5, "weekday": "MON", "nth": -1}, ["05-31"]),
        ({"weekday": "fri", "nth": 5}, ["01-29", "04-30", "07-30", "10-29", "12-31"]),
    ],
)
def test_a_rule_names_its_days_of_2027(rule, days):
    found = Calendar(weekend=[], rules=[rule]).days()
    year = days_from(date(2027, 1, 1), date(2027, 12, 31))
    assert [f"{day:%m-%d}" for day in year if found.holiday_name(day)] == days


def test_a_region_adds_to_its_countrys_holidays():
    assert explain("2027-01-06", country="DE") == ("working", None)
    assert explain("2027-01-06", country="de", region="Bayern") == ("public", "Epiphany")
    assert explain("2027-01-01", country="DE", region="BY") == ("public", "New Year's Day")


def test_a_make_up_day_beats_only_the_weekend():
    sunday = "2025-09-28"
    assert explain(sunday) == ("weekend", "Sunday")
    assert explain(sunday, country="CN") == ("make_up", None)
    assert explain(sunday, country="CN", holidays=[sunday]) == ("own", "a holiday")
    assert explain(sunday, country="CN", rules=[{"day": 28, "name": "Closed"}]) == ("rule", "Closed")


def test_a_forced_working_day_beats_everything():
    day = "2027-12-25"
    assert explain(day, country="GB", holidays=[day], rules=[{"day": 25}], workdays=[day]) == ("forced", None)


def test_the_weekend_is_the_calendars_own():
    kinds = [explain(f"2027-06-0{day}", weekend=["fri", "sat"])[0] for day in (4, 5, 6)]
    assert kinds == ["weekend", "weekend", "working"]


@pytest.mark.parametrize(
    ("data", "field", "words"),
    [
        ({"country": "Atlantis"}, "country", "country code such as GB"),
        ({"country": "GB", "region": "Bavaria"}, "region", "ENG"),
        ({"region": "ENG"}, "region", "needs a country"),
        ({"holidays": ["01/02/2027"]}, "holidays", "ambiguous"),
        ({"workdays": ["2027-02-30"]}, "workdays", "no such day"),
        ({"holidays": ["2027-01-01"] * 10_001}, "holidays", "10"),
        ({"rules": [{"month": 4, "day": 31}]}, "rules", "never has a day 31"),
        ({"rules": [{"day": 1, "weekday": "mon", "nth": 1}]}, "rules", "either day"),
    ],
)
def test_a_faulty_calendar_is_refused_by_field(owner, data, field, words):
    with pytest.raises(ValidationError) as refusal:
        save_calendar(owner, None, {"name": "Faulty", **data})
    [(key, [message])] = refusal.value.message_dict.items()
    assert key.partition(".")[0] == field
    assert words in message
    assert not Calendar.objects.filter(name="Faulty").exists()
