"""The buttons of a run."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from execution.models import Run
from operations import runs
from scheduler_site.pages.lookup import actor, reach


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        runs.cancel(actor(request), reach(request, Run, pk))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect(f"/runs/{pk}/")


@require_POST
def rerun(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        pk = runs.rerun(actor(request), reach(request, Run, pk), only_failed="only_failed" in request.POST).pk
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect(f"/runs/{pk}/")
