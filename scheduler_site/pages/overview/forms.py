from datetime import date

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from common.fields import DateField
from execution.insight.forecast import check_day


class DayForm(forms.Form):
    """Read from the query string. A day that is left out is today."""

    day = DateField(required=False)

    def clean_day(self) -> date:
        day: date = self.cleaned_data["day"] or timezone.localdate()
        try:
            check_day(day, timezone.now())
        except ValidationError as error:
            raise ValidationError(error.messages) from None
        return day


class JobSearchForm(DayForm):
    q = forms.CharField(label="Job", required=False, max_length=200)


class ForecastForm(DayForm):
    view = forms.ChoiceField(choices=[(name, name) for name in ("day", "week", "month")], required=False)
    job = forms.IntegerField(required=False)
    start = forms.IntegerField(required=False, min_value=0, max_value=25 * 60)
    minutes = forms.IntegerField(required=False, min_value=1, max_value=25 * 60)


class PauseForm(forms.Form):
    message = forms.CharField(
        required=False, max_length=300, help_text="Everyone sees it on every page, such as “Back at 21:00”."
    )
