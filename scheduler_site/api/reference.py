"""The schema, and the page that shows it."""

from functools import cache
from typing import Any

from django.http import HttpResponse
from django.views.generic import TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request


@cache
def schema() -> dict[str, Any]:
    """Made once, since anyone may ask for it and it is the same for all."""
    return dict(SchemaGenerator().get_schema(public=True))


@cache
def _written(renderer_class: Any) -> bytes:
    return bytes(renderer_class().render(schema(), renderer_context={}))


class Schema(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *_: Any, **__: Any) -> HttpResponse:
        renderer = request.accepted_renderer
        written = _written(type(renderer))  # type: ignore[arg-type]
        return HttpResponse(written, content_type=f"{renderer.media_type}; charset=utf-8")


class Docs(TemplateView):
    template_name = "api/docs.html"
