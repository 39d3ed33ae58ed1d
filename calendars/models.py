from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from accounts.models import Level, Shared, User
from calendars.days import Days, DaysSpec
from common.validation import one_line, parse


def usual_weekend() -> list[str]:
    return ["sat", "sun"]


class Calendar(Shared):
    # The default calendar has no owner: everyone may use it, and administrators edit it.
    owner = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")  # type: ignore[assignment]
    name = models.CharField(max_length=200, validators=[one_line])
    is_default = models.BooleanField(default=False, editable=False)
    weekend = models.JSONField(default=usual_weekend, blank=True)
    country = models.CharField(max_length=60, blank=True)
    region = models.CharField(max_length=60, blank=True)
    holidays = models.JSONField(default=list, blank=True)
    holiday_names = models.JSONField(default=dict, blank=True)
    workdays = models.JSONField(default=list, blank=True)
    rules = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["-is_default", "name", "id"]
        constraints = [
            models.UniqueConstraint(fields=["owner", "name"], name="calendar_name_for_owner"),
            models.UniqueConstraint(fields=["is_default"], condition=Q(is_default=True), name="one_default_calendar"),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            spec = parse(DaysSpec, self._spec_data(), "")
        except ValidationError as error:
            raise ValidationError({key.lstrip("."): found for key, found in error.message_dict.items()}) from None
        for name, value in spec.model_dump(mode="json", exclude_none=True).items():
            setattr(self, name, value)

    @classmethod
    def granted(cls, user: User, level: int) -> Q:
        granted = super().granted(user, level)
        return granted | Q(is_default=True) if level <= Level.RUN else granted

    @classmethod
    def default(cls) -> "Calendar":
        """The stored default calendar, which a migration makes."""
        return cls.objects.get(is_default=True)

    def days(self) -> Days:
        """What the schedule engine asks about holidays."""
        return Days.of(self._spec_data())

    def usual_days(self) -> Days:
        """The same without its own dates: only the weekend, the country and the rules."""
        return Days.of(self._spec_data() | {"holidays": [], "workdays": []})

    def _spec_data(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in DaysSpec.model_fields}
