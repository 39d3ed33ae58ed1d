from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from execution.insight.forecast import CROWD, Day, Listing, Outlook
from jobs.models import Job
from scheduler_site.pages.lookup import actor, reach
from scheduler_site.pages.overview.charts import Bar, bars, forecast_url, stretch_url
from scheduler_site.pages.overview.forms import ForecastForm

MOST_IN_A_DAY = 100
_NAMES_IN_A_CELL = {"week": 6, "month": 5}
# Beyond this many schedules times days, a week or a month shows figures and no names.
MOST_NAMED = 4200
# A day's first few names say nothing about it when more than this many would be left out.
MOST_UNNAMED = 20
VIEWS = ("day", "week", "month")


@dataclass(frozen=True)
class Cell:
    day: Day
    url: str
    bars: list[Bar]
    listing: Listing | None


@require_safe
def forecast_page(request: HttpRequest) -> HttpResponse:
    form, today = ForecastForm(request.GET), timezone.localdate()
    form.is_valid()
    asked = form.cleaned_data
    view, day = asked.get("view") or "week", asked.get("day", today)
    job = reach(request, Job, asked["job"]) if asked.get("job") is not None else None
    job_id = job.pk if job else None
    outlook = Outlook(actor(request), timezone.now(), job)
    first, length, earlier, later = _period(view, day)
    forecast = outlook.forecast(first, length)
    context = {
        "form": form,
        "view": view,
        "job": job,
        "day": day,
        "today": today,
        "forecast": forecast,
        "crowd": CROWD,
        "last_day": forecast.days[-1].date,
        "is_over": forecast.days[-1].date < today,
        "tabs": [
            {"label": name.title(), "url": forecast_url(view=name, day=day, job=job_id), "active": name == view}
            for name in VIEWS
        ],
        "earlier_url": forecast_url(view=view, day=earlier, job=job_id) if first > today else "",
        "later_url": forecast_url(view=view, day=later, job=job_id),
        "today_url": forecast_url(view=view, job=job_id),
    }
    if view == "day":
        context |= _one_day(outlook, forecast.days[0], job_id, asked.get("start"), asked.get("minutes"))
    else:
        context |= _many_days(outlook, forecast.days, job_id, view)
    return render(request, "overview/forecast.html", context, status=400 if form.errors else 200)


def _period(view: str, day: date) -> tuple[date, int, date, date]:
    """Its first day and length, and a day each of the periods before and after. A week begins on the day given."""
    if view != "month":
        length = 1 if view == "day" else 7
        return day, length, day - timedelta(days=length), day + timedelta(days=length)
    first = day.replace(day=1)
    length = monthrange(day.year, day.month)[1]
    return first, length, (first - timedelta(days=1)).replace(day=1), first + timedelta(days=length)


def _whole(outlook: Outlook, day: Day) -> tuple[datetime, datetime]:
    return outlook.midnight(day.date), outlook.midnight(day.date + timedelta(days=1))


def _one_day(outlook: Outlook, day: Day, job_id: int | None, start: int | None, minutes: int | None) -> dict[str, Any]:
    begins, ends = _whole(outlook, day)
    if start is not None:
        begins += timedelta(minutes=start)
        ends = min(ends, begins + timedelta(minutes=minutes or 60))
    return {
        "cell": Cell(day, forecast_url(view="day", day=day.date, job=job_id), [], None),
        "bars": bars(outlook, day.hours, job_id),
        "listing": outlook.listings([(begins, ends)], MOST_IN_A_DAY)[0],
        "stretch": None if start is None else (begins, ends),
        "crowds": [(crowd, stretch_url(outlook, crowd.at, 1, job_id)) for crowd in day.crowded],
    }


def _many_days(outlook: Outlook, days: list[Day], job_id: int | None, view: str) -> dict[str, Any]:
    named = len(outlook.groups) * len(days) <= MOST_NAMED
    listings = outlook.listings([_whole(outlook, day) for day in days], _NAMES_IN_A_CELL[view]) if named else []
    peak = max(hour.fires for day in days for hour in day.hours)
    cells = [
        Cell(
            day,
            forecast_url(view="day", day=day.date, job=job_id),
            bars(outlook, day.hours, job_id, peak) if view == "week" else [],
            listings[index] if named and listings[index].more <= MOST_UNNAMED else None,
        )
        for index, day in enumerate(days)
    ]
    return {
        "cells": cells,
        "named": all(cell.listing for cell in cells),
        "blanks": range(days[0].date.weekday()),
        "blanks_after": range(6 - days[-1].date.weekday()),
    }
