from typing import Self

from django.db import models
from django.db.models import Q

from accounts.models import Level, User
from jobs.models import AlertKind, Connection, Job


class AlertQuerySet(models.QuerySet["Alert"]):
    def allowing(self, user: User, level: int = Level.VIEW) -> Self:
        return self.filter(job__in=Job.objects.allowing(user, level).values("pk"))


class Alert(models.Model):
    """Shown in the pages at once. Repeats raise its `count` until `send_at`, when it goes to the outbox."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    # The latest run that it speaks of.
    run_id = models.BigIntegerField(null=True, db_index=True)
    kind = models.CharField(max_length=8, choices=AlertKind)
    reason = models.TextField()
    log_tail = models.TextField(default="")
    count = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(db_index=True)
    updated_at = models.DateTimeField()
    send_at = models.DateTimeField()
    posted = models.BooleanField(default=False)
    read = models.BooleanField(default=False)

    objects = AlertQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["send_at"], condition=Q(posted=False), name="alert_to_post")]

    def __str__(self) -> str:
        times = f" ({self.count:,} times)" if self.count > 1 else ""
        return f"{self.job.name}: {self.get_kind_display().lower()}{times}"

    @property
    def path(self) -> str:
        return f"/runs/{self.run_id}/" if self.run_id else f"/jobs/{self.job_id}/"


class Delivery(models.Model):
    """The outbox: one message to one address or channel, tried until it goes. It outlives its alert's job."""

    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="deliveries")
    address = models.TextField(default="")
    channel = models.ForeignKey(Connection, models.CASCADE, null=True, related_name="+")
    subject = models.TextField()
    body = models.TextField()
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField()
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(default="")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["next_attempt_at"], condition=Q(sent_at=None), name="delivery_to_send")]


class Deadline(models.Model):
    """Set when a chain begins, for each job in it that has one, so that it passes even if the job never starts."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    chain_id = models.BigIntegerField()
    due_at = models.DateTimeField(db_index=True)
