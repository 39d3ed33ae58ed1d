from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from accounts.models import Level
from calendars import files
from calendars.models import Calendar
from common.words import plural
from operations.calendar_impact import impact_of
from operations.calendars import save_calendar
from scheduler_site.pages.calendars.forms import ImportForm
from scheduler_site.pages.forms import add_errors
from scheduler_site.pages.lookup import actor, reach
from scheduler_site.pages.uploads import download, fingerprint, is_confirmed

DAYS_SHOWN = 500


@require_http_methods(["GET", "HEAD", "POST"])
def import_days(request: HttpRequest, pk: int) -> HttpResponse:
    calendar = reach(request, Calendar, pk, Level.EDIT)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    context: dict[str, Any] = {"calendar": calendar, "form": form}
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            listing = files.read_days(chosen["content"], day_first=chosen["day_first"], encoding=chosen["encoding"])
            data = files.merged(calendar, listing, chosen["replace"])
            review = fingerprint(data)
            if is_confirmed(request, review):
                save_calendar(actor(request), calendar, data)
                messages.success(request, f"Imported {plural(len(listing.days), 'day')}.")
                return redirect(f"/calendars/{pk}/")
            context |= _preview(calendar, listing, data)
            context |= {"review": review, "impact": impact_of(actor(request), calendar, data)}
        except ValidationError as error:
            add_errors(form, error)
    return render(request, "calendars/import.html", context)


def _preview(calendar: Calendar, listing: files.Listing, data: dict[str, Any]) -> dict[str, Any]:
    days = calendar.days()
    rows = [(listed, listed.working == bool(days.holiday_name(listed.day))) for listed in listing.days]
    own = {*calendar.holidays, *calendar.workdays}
    return {
        "notes": listing.notes,
        "rows": rows[:DAYS_SHOWN],
        "count": len(rows),
        "turning": sum(turns for _, turns in rows),
        "removed": sorted(own - {*data["holidays"], *data["workdays"], *map(str, listing.by_date)}),
    }


@require_safe
def export(request: HttpRequest, pk: int, extension: str) -> HttpResponse:
    calendar = reach(request, Calendar, pk)
    write, content_type = (files.to_ics, "text/calendar") if extension == "ics" else (files.to_csv, "text/csv")
    return download(write(calendar), calendar.name, extension, content_type)
