from django.db import models

from accounts.models import Shared
from common.secrets import unseal
from common.validation import one_line, slug
from jobs.actions.base import Endpoint, StepFailed


class Connection(Shared):
    class Kind(models.TextChoices):
        DATABASE = "database", "Database"
        HTTP = "http", "HTTP service"
        NOTIFICATION = "notification", "Notification channel"

    name = models.CharField(max_length=200, unique=True, validators=[one_line])
    kind = models.CharField(max_length=20, choices=Kind)
    description = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def endpoint(self, profile: str = "", fall_back: bool = True) -> Endpoint:
        variants = {variant.profile: variant for variant in self.variants.all()}
        variant = variants.get(profile) or (variants.get("") if fall_back else None)
        if variant is None:
            wanted = f"variant for the profile {profile}" if profile else "default variant"
            raise StepFailed(f"The connection {self.name} has no {wanted}.")
        return variant.endpoint()


class Variant(models.Model):
    """A connection's address and credentials in one profile. The empty profile is the default."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="variants")
    profile = models.CharField(max_length=50, blank=True, validators=[slug])
    url = models.CharField("URL", max_length=2000, blank=True)
    username = models.CharField(max_length=200, blank=True, validators=[one_line])
    secret = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["profile"]
        constraints = [models.UniqueConstraint(fields=["connection", "profile"], name="one_variant_for_a_profile")]

    def __str__(self) -> str:
        return self.profile or "default"

    def endpoint(self) -> Endpoint:
        return Endpoint(self.connection.name, self.connection.kind, self.url, self.username, unseal(self.secret) or "")
