"""The fields that several dialogs use."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from common.fields import DurationField, TimeListField, ToggleField
from common.widgets import Toggles
from triggers.schedule import words
from triggers.schedule.fields import WEEKDAYS, write_duration

ALL_MONTHS = list(range(1, 13))


class Chips(Toggles):
    """Toggles with buttons that tick several at once. A `rare` value is shown only while it is chosen."""

    template_name = "triggers/widgets/chips.html"

    def __init__(
        self,
        *,
        layout: str = "",
        shortcuts: Mapping[str, Iterable[object]] | None = None,
        rare: Collection[object] = (),
        enable_when: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self.layout, self.rare, self.enable_when = layout, rare, enable_when or {}
        self.shortcuts = [(label, ",".join(map(str, values))) for label, values in (shortcuts or {}).items()]

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        chosen = self.format_value(value)
        chips = [
            {"value": str(each), "label": label, "checked": str(each) in chosen, "rule": self.enable_when.get(each)}
            for each, label in self.choices
            if each not in self.rare or str(each) in chosen
        ]
        shown = {"type": self.input_type, "layout": self.layout, "shortcuts": self.shortcuts}
        return {"widget": {"name": name, "chips": chips, **shown}}


class OneChip(Chips):
    input_type = "radio"
    allow_multiple_selected = False


class WayField(forms.ChoiceField):
    """One choice out of a few, as chips. When none is sent it is the first."""

    def __init__(self, label: str, choices: Mapping[str, str], **kwargs: Any) -> None:
        self.first = next(iter(choices))
        kwargs.setdefault("widget", OneChip)
        super().__init__(label=label, choices=list(choices.items()), initial=self.first, required=False, **kwargs)

    def to_python(self, value: Any) -> str:
        return super().to_python(value) or self.first

    def bound_data(self, data: Any, initial: Any) -> Any:
        return data or self.first


class PatternGrid(forms.Widget):
    """A list of patterns for each day. Its value is a dict."""

    template_name = "triggers/widgets/pattern_grid.html"
    use_fieldset = True
    days: Mapping[str, str]
    patterns: Mapping[str, str]

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        cells = [(day, label, (value or {}).get(day, "never")) for day, label in self.days.items()]
        return {"widget": {"name": name, "cells": cells, "patterns": list(self.patterns.items())}}

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> dict[str, str]:
        return {day: data.get(f"{name}-{day}", "never") for day in self.days}

    def id_for_label(self, id_: str) -> str:
        return ""


class PatternField(forms.Field):
    widget = PatternGrid

    def __init__(self, label: str, days: Mapping[str, str], patterns: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(label=label, error_messages={"required": "Give at least one day a pattern."}, **kwargs)
        self.widget.days, self.widget.patterns = days, {"never": "Never", **patterns}

    def to_python(self, value: Any) -> dict[str, str]:
        return {day: pattern for day, pattern in value.items() if pattern != "never"}


class SecondsField(DurationField):
    """A duration in whole seconds, shown as hh:mm:ss so that the arrow keys can step each part."""

    def prepare_value(self, value: Any) -> Any:
        return write_duration(value) if isinstance(value, int) else value

    def to_python(self, value: Any) -> int | None:
        length: timedelta | None = super().to_python(value)
        if length == timedelta():
            raise ValidationError("Give at least one second.")
        return length // timedelta(seconds=1) if length else None


def toggles(label: str, noun: str, choices: Iterable[tuple[Any, Any]], widget: Chips, **kwargs: Any) -> ToggleField:
    messages = {"required": f"Choose at least one {noun}."}
    return ToggleField(label=label, choices=list(choices), widget=widget, error_messages=messages, **kwargs)


def numbered(first: int, last: int) -> list[tuple[int, str]]:
    return [(number, str(number)) for number in range(first, last + 1)]


def times() -> TimeListField:
    return TimeListField(label="At", error_messages={"required": "Give at least one time, like 9:05 or 7:05 pm."})


def weekdays() -> ToggleField:
    choices = [(day, day.title()) for day in WEEKDAYS]
    return toggles("Days of the week", "day", choices, Chips(shortcuts={"Monday to Friday": WEEKDAYS[:5]}))


def months() -> ToggleField:
    choices = [(number, name[:3]) for number, name in enumerate(words.MONTHS, 1)]
    widget = Chips(layout="columns-6", shortcuts={"All": ALL_MONTHS, "None": []})
    return toggles("Months", "month", choices, widget, coerce=int)


def every(unit: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=f"Every how many {unit}",
        required=False,
        min_value=1,
        widget=forms.NumberInput({"class": "short-number"}),
        help_text="Counted from the start of the valid period, or else from when the schedule is saved.",
    )


def if_missing(enable_when: str, help_text: str) -> WayField:
    choices = {
        "last_day": "Run on the last day of the month",
        "next_month": "Run on the first day of the next month",
        "skip": "Do not run",
    }
    widget = forms.Select({"data-enable-when": enable_when})
    return WayField("If the date does not exist", choices, widget=widget, help_text=help_text)
