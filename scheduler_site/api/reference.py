"""The schema, and the page that shows it."""

from functools import cache
from typing import Any

from django.views.generic import TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request
from rest_framework.response import Response


@cache
def schema() -> dict[str, Any]:
    """Made once, since anyone may ask for it and it is the same for all."""
    return dict(SchemaGenerator().get_schema(public=True))


class Schema(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *_: Any, **__: Any) -> Response:
        return Response(schema())


class Docs(TemplateView):
    template_name = "api/docs.html"
