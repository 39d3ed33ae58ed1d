"""Refusals as replies: 400 is `{field: [messages]}`, and every other is `{"detail": message}`."""

from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, RequestDataTooBig, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import exceptions
from rest_framework.response import Response

from triggers.schedule import ScheduleError

WHOLE_REQUEST = "non_field_errors"
_NOT_FOUND = "There is no such thing, or you may not see it."


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    # Importing the views loads every default class, and some of those import this module.
    from rest_framework.views import exception_handler

    if isinstance(error, ScheduleError):
        error = ValidationError({error.field: error.message})
    elif isinstance(error, RequestDataTooBig):
        error = ValidationError("The body is too large.")
    elif isinstance(error, exceptions.ParseError):
        error = ValidationError(str(error.detail))
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(_by_field(error))
    elif isinstance(error, Http404):
        error = exceptions.NotFound(_NOT_FOUND)
    return exception_handler(error, context)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The site's answer to an address that matches no route."""
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": _NOT_FOUND}, status=404)
    return page_not_found(request, exception)


def _by_field(error: ValidationError) -> dict[str, Any]:
    """Keys are the request's own fields. A fault deeper inside one begins with its dotted path."""
    found: dict[str, list[str]] = {}
    for path, messages in getattr(error, "message_dict", {NON_FIELD_ERRORS: error.messages}).items():
        field = WHOLE_REQUEST if path == NON_FIELD_ERRORS else path.partition(".")[0]
        found.setdefault(field, []).extend(f"{path}: {message}" if "." in path else message for message in messages)
    return found
