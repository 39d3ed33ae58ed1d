"""A calendar's settings in plain words."""

from calendar import day_name, month_name
from typing import Any

from django.contrib.humanize.templatetags.humanize import ordinal

from calendars import countries
from calendars.days import WEEKDAYS
from calendars.models import Calendar
from common.words import listed

WEEKDAY_NAMES = dict(zip(WEEKDAYS, day_name, strict=True))
NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}


def weekend_of(calendar: Calendar) -> str:
    return listed(WEEKDAY_NAMES[name] for name in calendar.weekend)


def place_of(calendar: Calendar) -> str:
    if not calendar.country:
        return ""
    country = countries.country_names().get(calendar.country, calendar.country)
    if not calendar.region:
        return country
    return f"{countries.region_names(calendar.country).get(calendar.region, calendar.region)}, {country}"


def rule_in_words(rule: dict[str, Any]) -> str:
    if rule.get("weekday"):
        day = f"{NTH[rule['nth']]} {WEEKDAY_NAMES[rule['weekday']]}"
    else:
        day = "last day" if rule["day"] == -1 else str(ordinal(rule["day"]))
    return f"The {day} of {month_name[rule['month']] if rule.get('month') else 'every month'}"
