"""What the lists of jobs, tasks, conditions and connections share."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50


def typed_in(request: HttpRequest, name: str) -> str:
    return request.GET.get(name, "").replace("\0", "").strip()[:250]


def searched(rows: QuerySet[Any], words: str, *fields: str) -> QuerySet[Any]:
    """The rows that hold each word in one of these fields."""
    for word in words.split()[:10]:
        rows = rows.filter(Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR))
    return rows


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> Page:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
