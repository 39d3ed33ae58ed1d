from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, validate_email
from django.db import models
from django.db.models import Q

from accounts.models import Priority, Shared, User
from common.validation import one_line, slug
from jobs.models.connections import Connection
from jobs.models.folders import Folder, clean_folder
from jobs.models.paths import below_granted, with_ancestors
from jobs.models.targets import valid_mask
from jobs.models.tasks import Condition, Task
from jobs.parameters import Parameter
from jobs.variables import HasInputs

MAX_RECIPIENTS = 50
_YEAR = 366 * 86_400
_LONGEST_RETRY_DELAY = 7 * 86_400


class Overlap(models.TextChoices):
    WAIT = "wait", "Wait until it ends"
    SKIP = "skip", "Skip this start"
    ALLOW = "allow", "Start anyway"


class AlertKind(models.TextChoices):
    SUCCESS = "success", "Succeeded"
    FAILURE = "failure", "Failed"
    RECOVERY = "recovery", "Recovered"
    MISSED = "missed", "Missed"
    TOO_LONG = "too_long", "Running too long"
    DEADLINE = "deadline", "Deadline passed"


def usual_alerts() -> list[str]:
    return [kind for kind in AlertKind.values if kind != AlertKind.SUCCESS]


def _between(least: int, most: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class Job(Shared, HasInputs):
    name = models.CharField(max_length=200, validators=[one_line])
    folder = models.CharField(max_length=250, blank=True, validators=[one_line])
    description = models.TextField(blank=True, max_length=2000)
    enabled = models.BooleanField(default=True)
    disabled_by = models.CharField(max_length=150, blank=True, editable=False)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.LOWER)
    overlap = models.CharField(max_length=5, choices=Overlap, default=Overlap.WAIT)
    pool = models.CharField(max_length=50, default="default", validators=[slug])
    # For all tasks on one target, in one attempt.
    timeout_seconds = models.PositiveIntegerField(null=True, blank=True, validators=_between(1, _YEAR))
    retries = models.PositiveSmallIntegerField(default=0, validators=_between(0, 100))
    retry_seconds = models.PositiveIntegerField(default=60, validators=_between(0, _LONGEST_RETRY_DELAY))
    retry_backoff = models.FloatField(default=2, validators=_between(1, 10))
    continue_on_failure = models.BooleanField(default=False)
    # Parameters beyond those of its tasks and conditions.
    parameters = models.JSONField(default=list, blank=True)
    mask = models.CharField(max_length=250, blank=True, validators=[valid_mask])
    concurrency = models.PositiveSmallIntegerField("targets at once", default=1, validators=_between(1, 100))
    join = models.BooleanField(default=False)

    alert_on = models.JSONField(default=usual_alerts, blank=True)
    # Empty: the owner's address.
    alert_emails = models.JSONField(default=list, blank=True)
    alert_channels = models.ManyToManyField(Connection, blank=True, related_name="+")
    too_long_seconds = models.PositiveIntegerField(null=True, blank=True, validators=_between(1, _YEAR))
    # The job must have succeeded by the first such time of day after it was due, or within so many seconds.
    deadline_time = models.TimeField(null=True, blank=True)
    deadline_seconds = models.PositiveIntegerField(null=True, blank=True, validators=_between(1, _YEAR))

    failing_since = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="job_name_for_owner")]
        indexes = [models.Index(fields=["name", "id"], name="job_by_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.folder = clean_folder(self.folder)
        if not isinstance(self.alert_on, list) or any(kind not in AlertKind.values for kind in self.alert_on):
            raise ValidationError({"alert_on": f"Give a list of: {', '.join(AlertKind.values)}."})
        self.alert_on = [kind for kind in AlertKind.values if kind in self.alert_on]
        if not isinstance(self.alert_emails, list) or len(self.alert_emails) > MAX_RECIPIENTS:
            raise ValidationError({"alert_emails": f"Give a list of at most {MAX_RECIPIENTS} addresses."})
        for address in self.alert_emails:
            try:
                validate_email(str(address))
            except ValidationError:
                raise ValidationError({"alert_emails": f"“{address}” is not a mail address."}) from None
        if self.deadline_time is not None and self.deadline_seconds:
            raise ValidationError({"deadline_seconds": "A deadline is a time of day or a duration, not both."})

    @classmethod
    def granted(cls, user: User, level: int) -> Q:
        return super().granted(user, level) | below_granted(Folder, "folder", "/", user, level)

    def inherits_from(self) -> list[Folder]:
        return list(Folder.objects.filter(owner=self.owner_id, path__in=with_ancestors(self.folder, "/")))

    @property
    def has_deadline(self) -> bool:
        return self.deadline_time is not None or self.deadline_seconds is not None

    def retry_delay(self, failed_attempt: int) -> timedelta:
        delay = self.retry_seconds * self.retry_backoff ** (failed_attempt - 1)
        return timedelta(seconds=min(delay, _LONGEST_RETRY_DELAY))

    def tasks(self) -> list[Task]:
        return [link.task for link in self.task_links.select_related("task")]

    def conditions(self) -> list[Condition]:
        return [link.condition for link in self.condition_links.select_related("condition")]

    def declared(self) -> list[Parameter]:
        """Collect the parameters of its tasks and conditions, then its own. A name may come more than once."""
        collected = [parameter for part in (*self.tasks(), *self.conditions()) for parameter in part.declared]
        return collected + [Parameter.model_validate(item) for item in self.parameters]

    def env_names(self) -> set[str]:
        return {name for task in self.tasks() for name in task.env_names}
