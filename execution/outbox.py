"""Turns due alerts into messages, and sends them until they go."""

import logging
from datetime import datetime, timedelta

from django.core.mail import send_mail
from django.utils import timezone

from accounts.models import Instance, Level, User
from common.db import writing
from common.words import moment
from execution.models import Alert, Delivery
from jobs.clients.notifications import send_notification
from jobs.models import Job

logger = logging.getLogger("duebell.outbox")

# Longer than a send can take, so that no second dispatcher sends the same message meanwhile.
SENDING = timedelta(seconds=90)
LONGEST_WAIT_SECONDS = 300


def post_due_alerts(now: datetime) -> None:
    with writing():
        due = Alert.objects.filter(posted=False, send_at__lte=now).select_for_update(skip_locked=True, of=["self"])
        for alert in due.select_related("job__owner").order_by("id")[:200]:
            job = alert.job
            message = {"alert": alert, "subject": f"[Duebell] {alert}", "body": _body(alert), "next_attempt_at": now}
            for address in _recipients(job):
                Delivery.objects.create(address=address, **message)
            for channel in job.alert_channels.allowing(job.owner, Level.RUN):
                Delivery.objects.create(channel=channel, **message)
            alert.posted = True
            alert.save(update_fields=["posted"])


def _recipients(job: Job) -> list[str]:
    addresses = job.alert_emails or [job.owner.email]
    if not job.owner.is_active:
        # Or the job of someone who has left would fail unheard.
        addresses = [
            *addresses,
            *User.objects.filter(is_superuser=True, is_active=True).values_list("email", flat=True),
        ]
    return list(dict.fromkeys(filter(None, addresses)))


def _body(alert: Alert) -> str:
    parts = [alert.reason]
    if alert.count > 1:
        since = moment(alert.created_at, alert.job.owner.timezone)
        parts.append(f"This has happened {alert.count:,} times since {since}; the latest is shown here.")
    if alert.log_tail:
        parts.append(f"The end of the log:\n\n{alert.log_tail}")
    return "\n\n".join([*parts, Instance.link(alert.path)]) + "\n"


def send_due() -> None:
    """Send what is due, oldest first. No lock is held while a server is waited for."""
    while delivery := _take_next():
        unsent = Delivery.objects.filter(pk=delivery.pk)
        try:
            if delivery.channel:
                send_notification(delivery.channel.endpoint().secret, delivery.subject, delivery.body)
            else:
                send_mail(delivery.subject, delivery.body, None, [delivery.address])
        except Exception as error:
            logger.warning("An alert to %s could not be sent: %s", delivery.channel or delivery.address, error)
            wait = timedelta(seconds=min(2 ** min(delivery.attempts, 10), LONGEST_WAIT_SECONDS))
            unsent.update(error=str(error)[:500], next_attempt_at=timezone.now() + wait)
        else:
            unsent.update(error="", sent_at=timezone.now())


def _take_next() -> Delivery | None:
    now = timezone.now()
    with writing():
        due = Delivery.objects.filter(sent_at=None, next_attempt_at__lte=now).select_for_update(skip_locked=True)
        # First tries go first, so that one dead server does not hold up the others.
        if delivery := due.order_by("attempts", "id").first():
            delivery.attempts += 1
            delivery.next_attempt_at = now + SENDING
            delivery.save(update_fields=["attempts", "next_attempt_at"])
        return delivery
