from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from accounts.models.users import User


class AuditEntry(models.Model):
    """Who did what. It holds names and plain ids, so that it outlives what it speaks of."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    verb = models.CharField(max_length=40)
    kind = models.CharField(max_length=20)
    object_id = models.BigIntegerField(null=True)
    label = models.TextField()
    job_id = models.BigIntegerField(null=True, db_index=True)
    # For a change, only the fields that differ. Secrets are masked.
    before = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["kind", "object_id"], name="audit_of_object")]

    def __str__(self) -> str:
        return f"{self.actor or 'Someone'} {self.verb} {self.kind} {self.label}"
