"""A calendar's own page: a year in which days are toggled, reviewed and saved."""

from calendar import monthcalendar
from collections.abc import Collection
from datetime import date
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from accounts.models import Level
from calendars.days import UNNAMED_HOLIDAY, UNNAMED_RULE
from calendars.files.listing import YEARS, YEARS_EXPORTED
from calendars.models import Calendar
from common.words import plural
from operations import checks
from operations.calendar_impact import impact_of
from operations.calendars import save_calendar
from scheduler_site.pages.calendars import words
from scheduler_site.pages.calendars.forms import TogglesForm
from scheduler_site.pages.lookup import actor, reach
from scheduler_site.pages.uploads import fingerprint, is_confirmed
from triggers.models import Trigger

TRIGGERS_SHOWN = 8
_LABELS = {
    "working": "Working day",
    "forced": "Forced working day",
    "make_up": "Make-up working day",
    "weekend": "Weekend",
    "public": "Public holiday",
    "rule": "Recurring holiday",
    "own": "Own holiday",
}


class Cell(NamedTuple):
    day: date
    kind: str
    label: str
    name: str
    off: bool
    toggled: bool


@require_http_methods(["GET", "HEAD", "POST"])
def year_view(request: HttpRequest, pk: int) -> HttpResponse:
    posting = request.method == "POST"
    calendar = reach(request, Calendar, pk, Level.EDIT if posting else Level.VIEW)
    today, asked = timezone.localdate(), request.GET.get("year", "")
    year = int(asked) if asked in map(str, YEARS) else today.year
    context: dict[str, Any] = {"calendar": calendar, "year": year, "years": YEARS, "today": today}
    toggled: list[date] = []
    if posting:
        form = TogglesForm(request.POST)
        try:
            if not form.is_valid():
                raise ValidationError([fault for faults in form.errors.as_data().values() for fault in faults])
            toggled = [*form.cleaned_data["to_holiday"], *form.cleaned_data["to_working"]]
            review = fingerprint(form.cleaned_data)
            context |= {"names": form.names(), "to_working": form.cleaned_data["to_working"], "review": review}
            if is_confirmed(request, review):
                with checks.change():
                    save_calendar(actor(request), calendar, form.calendar_data(checks.locked(calendar)))
                messages.success(request, f"Saved the change to {plural(len(toggled), 'day')}.")
                return redirect(f"/calendars/{pk}/?year={year}")
            if toggled:
                context["impact"] = impact_of(actor(request), calendar, form.calendar_data(calendar))
        except ValidationError as error:
            context["faults"] = error.messages
        if request.headers.get("HX-Request"):
            return render(request, "calendars/pending.html", context)
    return render(
        request, "calendars/year.html", context | _months(calendar, year, toggled) | _facts(request, calendar)
    )


def _months(calendar: Calendar, year: int, toggled: Collection[date]) -> dict[str, Any]:
    days = calendar.days()

    def cell(day: date) -> Cell:
        kind, name = days.explain(day)
        shown = "" if kind == "weekend" or name in (None, UNNAMED_HOLIDAY, UNNAMED_RULE) else str(name)
        return Cell(day, kind, _LABELS[kind], shown, name is not None, day in toggled)

    months = {
        date(year, month, 1): [
            [day and cell(date(year, month, day)) for day in week] for week in monthcalendar(year, month)
        ]
        for month in range(1, 13)
    }
    cells = [each for weeks in months.values() for week in weeks for each in week if each]
    return {
        "months": months,
        "special": [each for each in cells if each.kind not in ("working", "weekend")],
        "working_days": sum(not each.off for each in cells),
    }


def _facts(request: HttpRequest, calendar: Calendar) -> dict[str, Any]:
    reading = Trigger.objects.reading(calendar) if calendar.is_default else Trigger.objects.filter(calendar=calendar)
    shown = list(reading.allowing(actor(request)).select_related("job")[:TRIGGERS_SHOWN])
    level = calendar.level_of(actor(request))
    return {
        "weekend": words.weekend_of(calendar),
        "weekdays": words.WEEKDAY_NAMES.values(),
        "place": words.place_of(calendar),
        "rules": [(words.rule_in_words(rule), rule.get("name")) for rule in calendar.rules],
        "triggers": shown,
        "other_triggers": reading.count() - len(shown),
        "may_edit": level >= Level.EDIT,
        "owns": level == Level.OWN and not calendar.is_default,
        "years_exported": YEARS_EXPORTED,
    }
