"""Running as someone else takes their password, and that consent lapses."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone

from accounts.models import AuditEntry, User
from common.db import even_if_rolled_back
from operations import audit
from triggers.models import Trigger

MOST_WRONG_PASSWORDS = 5
THROTTLE_MINUTES = 15
_REFUSED = "gave a wrong password for"


def obtain(actor: User, trigger: Trigger, password: Any) -> None:
    user = trigger.run_as
    trigger.consent_lapsed, trigger.consent_entered_by = "", actor
    if user is None:
        return
    if user != actor and not actor.is_admin:
        _check_password(actor, user, password)
    trigger.consent_epoch = user.consent_epoch


def _check_password(actor: User, user: User, password: Any) -> None:
    if not password or not isinstance(password, str):
        raise ValidationError({"run_as_password": f"To run as {user}, their password is needed."})
    # One check at a time for each actor, or parallel guesses would all pass the count.
    User.objects.select_for_update(no_key=True).get(pk=actor.pk)
    since = timezone.now() - timedelta(minutes=THROTTLE_MINUTES)
    if AuditEntry.objects.filter(actor=actor, verb=_REFUSED, at__gt=since).count() >= MOST_WRONG_PASSWORDS:
        raise ValidationError(
            {"run_as_password": f"Too many wrong passwords. Try again in {THROTTLE_MINUTES} minutes."}
        )
    if not user.check_password(password):
        even_if_rolled_back(lambda: audit.record(actor, _REFUSED, user))
        raise ValidationError({"run_as_password": f"This is not the password of {user}."})


def lapse(actor: User, what: str, **of_jobs: Any) -> None:
    """Someone changed what these jobs do. Consent survives their own changes, and the administrator's who entered it."""
    untouched = Q(run_as=actor) | Q(consent_entered_by=actor) if actor.is_admin else Q(run_as=actor)
    triggers = Trigger.objects.filter(**of_jobs, run_as__isnull=False, consent_lapsed="").exclude(untouched)
    triggers.update(consent_lapsed=f"{actor} changed {what}")
