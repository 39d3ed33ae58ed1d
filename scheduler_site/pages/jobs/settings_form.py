"""The fields of a job that are not lists of rows."""

from typing import Any

from django import forms

from accounts.models import Priority, User
from common import fields
from jobs.models import AlertKind, Connection, Job, Overlap
from scheduler_site.pages.library.forms import OwnedForm, WordsField
from scheduler_site.pages.library.kinds import connection_choices

_MATCHES = {
    "hx-get": "/targets/matches/",
    "hx-trigger": "intersect once, input changed delay:300ms",
    "hx-target": "#matches",
    "hx-sync": "this:queue last",
    "placeholder": "hosts.prod.*",
    "autocomplete": "off",
    "spellcheck": "false",
}


class SecondsField(fields.DurationField):
    def clean(self, value: Any) -> int | None:
        length = super().clean(value)
        return None if length is None else int(length.total_seconds())


class SettingsForm(OwnedForm):
    """Its operation checks the values. A field left empty takes the model's default."""

    name = forms.CharField(help_text="It cannot be changed later.", widget=forms.TextInput({"autocomplete": "off"}))
    folder = forms.CharField(
        required=False,
        help_text="Such as finance/close.",
        widget=forms.TextInput({"list": "folders", "autocomplete": "off"}),
    )
    disabled = forms.BooleanField(label="Save it disabled, so that it does not fire yet", required=False)
    continue_on_failure = forms.BooleanField(label="Go on with the next task after one fails", required=False)
    env = fields.PairsField(
        label="Environment variables", required=False, help_text="One on each line. Not for secrets."
    )

    mask = forms.CharField(
        required=False,
        help_text="The tasks run on every target that matches. * stands for one whole segment.",
        widget=forms.TextInput(_MATCHES),
    )
    concurrency = forms.IntegerField(label="Targets at once", required=False, help_text="1 is one after another.")

    priority = forms.TypedChoiceField(
        choices=[(level.value, level.label.capitalize()) for level in Priority],
        coerce=int,
        required=False,
        help_text="Its place in the queue, after its user's own priority.",
    )
    overlap = forms.ChoiceField(label="If an earlier run is still going", choices=Overlap, required=False)
    pool = forms.CharField(required=False, help_text="Only workers of this pool run it.")
    timeout_seconds = SecondsField(label="Timeout", required=False, help_text="For each target and attempt.")
    retries = forms.IntegerField(required=False, help_text="Further attempts at the steps that failed.")
    retry_seconds = SecondsField(label="First retry after", required=False)
    retry_backoff = forms.FloatField(
        label="Back-off", required=False, help_text="Each wait is this many times the last."
    )
    join = forms.BooleanField(
        label="Join: wait for all the jobs before this one",
        required=False,
        help_text="When several jobs of a chain lead to this one, it runs once, after the last of them.",
    )

    alert_on = fields.ToggleField(label="Alert on", choices=AlertKind, required=False)
    alert_emails = WordsField(
        label="Mail to", required=False, help_text="Addresses with commas between. If empty: the owner's."
    )
    alert_channels = fields.ToggleField(label="Channels", coerce=int, required=False)
    too_long_seconds = SecondsField(label="Too long after", required=False, help_text="The run goes on.")
    deadline_time = fields.TimeField(
        label="Deadline at", required=False, help_text="It must have succeeded by this time of day after it was due."
    )
    deadline_seconds = SecondsField(
        label="Or deadline within", required=False, help_text="Counted from when it was due."
    )

    copy_name = forms.CharField(
        label="Name of the copy",
        required=False,
        help_text="With a name here, saving leaves this job as it is, and makes a disabled copy with your changes.",
    )

    def __init__(self, user: User, job: Job | None, data: Any, initial: dict[str, Any]) -> None:
        shown = job or Job()
        held = list(job.alert_channels.values_list("pk", flat=True)) if job else []
        stored = {name: getattr(shown, name, None) for name in self.base_fields if name != "alert_channels"}
        super().__init__(user, job, data, {**stored, "alert_channels": held, **initial})
        self.initial["retry_backoff"] = str(shown.retry_backoff).removesuffix(".0")
        self.channels = connection_choices(user, Connection.Kind.NOTIFICATION, held)
        self.fields["alert_channels"].choices = self.channels  # type: ignore[attr-defined]
        # An existing job is enabled on its own page, which first says what that will set off.
        for name in ("name", "disabled") if job else ("copy_name",):
            del self.fields[name]

    def to_data(self) -> dict[str, Any]:
        data = {name: value for name, value in self.cleaned_data.items() if name != "copy_name"}
        if "disabled" in data:
            data["enabled"] = not data.pop("disabled")
        return data
