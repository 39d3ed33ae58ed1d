"""Choosing a task, a condition or a job out of thousands: a short list that a search narrows."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from accounts.models import Level, User
from jobs.models import Condition, Job, Task
from scheduler_site.pages.library.listing import searched, typed_in
from scheduler_site.pages.lookup import actor

MOST_OPTIONS = 200
_KINDS: dict[str, tuple[Any, int]] = {
    "task": (Task, Level.RUN),
    "condition": (Condition, Level.RUN),
    "after-job": (Job, Level.RUN),
    "job": (Job, Level.VIEW),
}


class Option(NamedTuple):
    pk: int
    label: str
    service: str = ""
    question: str = ""


class Catalogue:
    """What one user may pick of one kind. What is `held` already stays on offer, unnamed if they may not see it."""

    def __init__(self, kind: str, user: User, held: Collection[int] = ()) -> None:
        self.kind, self.user, self.held = kind, user, held
        self.model, self.level = _KINDS[kind]
        self.noun = str(self.model._meta.verbose_name)

    @property
    def usable(self) -> QuerySet[Any]:
        return self.model.objects.allowing(self.user, self.level).select_related("owner")

    @cached_property
    def _held(self) -> dict[int, Any]:
        return dict(self.model.objects.select_related("owner").in_bulk(self.held))

    @cached_property
    def _hidden(self) -> set[int]:
        return set(self.held) - set(
            self.model.objects.allowing(self.user).filter(pk__in=self.held).values_list("pk", flat=True)
        )

    @cached_property
    def first(self) -> list[Option]:
        return self.search()

    @cached_property
    def services(self) -> list[str]:
        return list(self.usable.exclude(service="").order_by("service").values_list("service", flat=True).distinct())

    def search(self, words: str = "", service: str = "") -> list[Option]:
        """One more than is shown, which tells that there are more."""
        found = searched(self.usable, words, "name")
        found = found.filter(service=service) if service and self.model is Task else found
        return [self.option(thing) for thing in found[: MOST_OPTIONS + 1]]

    def find(self, reference: Any) -> Any:
        text = str(reference or "")
        if not text.isdecimal() or len(text) > 18:
            return None
        return self._held.get(int(text)) or self.usable.filter(pk=int(text)).first()

    def option(self, thing: Any) -> Option:
        question = thing.question() if self.model is Task else ""
        if thing.pk in self._hidden:
            return Option(thing.pk, f"(a {self.noun} that you may not see)", question=question)
        owner = "" if thing.owner_id == self.user.pk else f" ({thing.owner})"
        return Option(thing.pk, f"{thing}{owner}", getattr(thing, "service", ""), question)

    def context(self, options: list[Option], chosen: Any) -> dict[str, Any]:
        shown, thing = options[:MOST_OPTIONS], self.find(chosen)
        if thing and thing.pk not in [option.pk for option in shown]:
            shown.insert(0, self.option(thing))
        return {"catalogue": self, "options": shown, "chosen": thing and thing.pk, "more": len(options) > MOST_OPTIONS}


class Picker(forms.Select):
    template_name = "library/picker.html"
    catalogue: Catalogue

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | self.catalogue.context(self.catalogue.first, value)


class PickerField(forms.Field):
    widget = Picker

    def __init__(self, catalogue: Catalogue, **options: Any) -> None:
        super().__init__(error_messages={"required": f"Choose a {catalogue.noun}."}, **options)
        self.catalogue = self.widget.catalogue = catalogue

    def to_python(self, value: Any) -> Any:
        thing = self.catalogue.find(value)
        if value and thing is None:
            raise ValidationError(f"There is no such {self.catalogue.noun} that you may use.")
        return thing


@require_GET
def choices(request: HttpRequest) -> HttpResponse:
    if request.GET.get("kind") not in _KINDS:
        raise Http404
    catalogue = Catalogue(request.GET["kind"], actor(request))
    options = catalogue.search(typed_in(request, "q"), typed_in(request, "service"))
    return render(request, "library/picker_options.html", catalogue.context(options, None))
