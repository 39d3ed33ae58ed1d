from typing import ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower

from common.validation import known_zone, one_line


class Priority(models.IntegerChoices):
    LOWEST = 0, "lowest"
    LOWER = 1, "lower"
    MEDIUM = 2, "medium"
    HIGHER = 3, "higher"
    HIGHEST = 4, "highest"


class AnyCaseUserManager(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractUser):
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.MEDIUM)
    trusted = models.BooleanField(default=False, help_text="May write scripts, SQL and free URLs.")
    os_account = models.CharField(
        "operating-system account",
        max_length=32,
        blank=True,
        validators=[RegexValidator(r"\A[A-Za-z_][\w.-]*\Z", "This is not the name of an account.")],
        help_text="Scripts run as this account. Empty: as the worker's own.",
    )
    timezone = models.CharField("time zone", max_length=64, default="UTC", validators=[known_zone])
    # A trigger that runs as this user holds the epoch at which they consented; a later one ends that consent.
    consent_epoch = models.PositiveIntegerField(default=0, editable=False)

    objects: ClassVar[AnyCaseUserManager] = AnyCaseUserManager()

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="username_in_any_case", violation_error_message="This username is taken."
            )
        ]

    def set_password(self, raw_password: str | None) -> None:
        super().set_password(raw_password)
        self.consent_epoch += 1

    @property
    def is_admin(self) -> bool:
        return self.is_superuser

    @property
    def may_author(self) -> bool:
        return self.trusted or self.is_superuser


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True, validators=[one_line])
    members = models.ManyToManyField(User, related_name="teams", blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
