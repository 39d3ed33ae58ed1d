"""A site of one page that holds every shared part."""

from datetime import date, time, timedelta
from pathlib import Path

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template import engines
from django.urls import path
from django.utils import timezone

from common import fields
from scheduler_site.templatetags.ui import STATES

server = {"rows": [0, 2, 4], "signed_in": True}


class Dialog(forms.Form):
    kind = forms.ChoiceField(choices=[("daily", "Daily"), ("weekly", "Weekly")])
    days = fields.ToggleField(choices=enumerate(["Mon", "Tue", "Wed"]), coerce=int, initial=[0], required=False)
    times = fields.TimeListField(initial=[time(9, 5)])
    day = fields.DateField(initial=date(2027, 1, 31), help_text="The first day.")
    until = fields.DateTimeField(required=False)
    limit = fields.DurationField(required=False)
    zone = fields.TimeZoneField()
    env = fields.PairsField(required=False)
    days.widget.attrs["data-show-when"] = "kind=weekly"
    limit.widget.attrs["data-enable-when"] = "kind!=daily"


class Step(forms.Form):
    task = forms.CharField()


Steps = forms.formset_factory(Step, extra=0, can_order=True, can_delete=True)


def gallery(request):
    if not server["signed_in"]:
        return redirect("/sign-in/")
    form, steps = Dialog(request.POST or None), Steps(request.POST or None, initial=[{"task": "a"}, {"task": "b"}])
    if form.is_valid() and steps.is_valid():
        tasks = [step.cleaned_data["task"] for step in steps.ordered_forms]
        return HttpResponse(f"{tasks} {[str(each) for each in form.cleaned_data['times']]} {form.cleaned_data['days']}")
    items = [{"label": name.title(), "url": "/", "icon": name} for name in ("jobs", "history", "queue", "chains")]
    home = {"label": "Home", "url": "/", "icon": "home", "active": True, "badge": 3}
    context = {
        "navigation": [{"title": "", "items": [home]}, {"title": "Work", "items": items}],
        "banners": [{"level": "danger", "text": "No worker is alive.", "url": "/", "link_text": "See the queue"}],
        "tabs": [
            {"label": "All", "url": "/", "count": 1204, "active": True},
            {"label": "Lost", "url": "/", "count": 0},
        ],
        "page": Paginator(range(400), 20).page(3),
        "soon": timezone.now() + timedelta(hours=3, minutes=5),
        "states": sorted(STATES),
        "rows": server["rows"],
        "form": form,
        "formset": steps,
    }
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return HttpResponse(engines["django"].from_string(source).render(context, request))


urlpatterns = [
    path("", gallery),
    path("banners/", lambda request: HttpResponse()),
    path("delete/", lambda request: HttpResponse(f"Deleted by {request.method}")),
    path("sign-in/", lambda request: render(request, "403_csrf.html")),
]
