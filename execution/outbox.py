"""Turns due alerts into messages, and sends them until they go."""

import logging
import smtplib
from contextlib import suppress
from datetime import datetime, timedelta

from django.core.mail import EmailMessage, get_connection
from django.db.models import Case, Q, When
from django.utils import timezone

from accounts.models import Instance, Level, User
from common.db import writing
from common.words import moment, sentence
from execution.executor.masking import storable
from execution.models import Alert, Delivery
from jobs.clients.notifications import send_notification
from jobs.models import Job

logger = logging.getLogger("duebell.outbox")

# Longer than a send can take, so that no second dispatcher sends the same message meanwhile.
SENDING = timedelta(seconds=90)
LONGEST_WAIT_SECONDS = 300
# Waiting for its next try. One that is being sent has no error.
_RESTING = ~Q(error="")


def post_due_alerts(now: datetime) -> None:
    with writing():
        due = Alert.objects.filter(posted=False, send_at__lte=now).select_for_update(skip_locked=True, of=["self"])
        for alert in due.select_related("job__owner").order_by("send_at", "updated_at", "id")[:200]:
            job = alert.job
            message = {"alert": alert, "subject": f"[Duebell] {alert}", "body": _body(alert), "next_attempt_at": now}
            addresses = _recipients(job)
            # Earlier mail to them goes first, should the server be back.
            Delivery.objects.filter(_RESTING, sent_at=None, address__in=addresses).update(next_attempt_at=now)
            for address in addresses:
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
    first, last = (moment(instant, alert.job.owner.timezone) for instant in (alert.created_at, alert.updated_at))
    if alert.count > 1:
        parts = [alert.reason, f"This happened {alert.count:,} times, from {first} to {last}. The latest is shown."]
    else:
        parts = [alert.reason, f"This happened on {last}."]
    if alert.log_tail:
        parts.append(f"The end of the log:\n\n{alert.log_tail}")
    return "\n\n".join([*parts, Instance.link(alert.path)]) + "\n"


class MailServerDown(Exception):
    """No mail can go, whatever its address."""


def send_due() -> None:
    """Send what is due, oldest first. No lock is held while a server is waited for."""
    while delivery := _take_next():
        unsent = Delivery.objects.filter(pk=delivery.pk)
        try:
            if delivery.channel:
                send_notification(delivery.channel.endpoint().secret, delivery.subject, delivery.body)
            else:
                _send_mail(delivery)
        except Exception as error:
            now, words = timezone.now(), _describe(error)
            logger.warning("An alert to %s could not be sent. %s", delivery.channel or delivery.address, words)
            if isinstance(error, MailServerDown):
                # All mail waits together, so that it costs one timeout and keeps its order.
                unsent |= Delivery.objects.filter(Q(next_attempt_at__lte=now) | _RESTING, channel=None, sent_at=None)
            wait = timedelta(seconds=min(2 ** min(delivery.attempts, 10), LONGEST_WAIT_SECONDS))
            with writing():
                unsent.update(error=words, next_attempt_at=now + wait)
        else:
            with writing():
                unsent.update(sent_at=timezone.now())


def _take_next() -> Delivery | None:
    now = timezone.now()
    with writing():
        due = Delivery.objects.filter(sent_at=None, next_attempt_at__lte=now).select_for_update(skip_locked=True)
        # A channel that has failed may take long to fail again, so it goes last.
        slow = Case(When(channel__isnull=False, attempts__gt=0, then=1), default=0)
        if delivery := due.order_by(slow, "id").first():
            delivery.attempts += 1
            delivery.next_attempt_at, delivery.error = now + SENDING, ""
            delivery.save(update_fields=["attempts", "next_attempt_at", "error"])
        return delivery


def _send_mail(delivery: Delivery) -> None:
    backend = get_connection()
    try:
        try:
            backend.open()
        except OSError as error:
            raise MailServerDown(f"The mail server cannot be used: {error}") from None
        # The header keeps out-of-office replies away.
        headers = {"Auto-Submitted": "auto-generated"}
        EmailMessage(delivery.subject, delivery.body, to=[delivery.address], headers=headers, connection=backend).send()
    finally:
        # A failed goodbye must not count as a failure, or the mail would go twice.
        with suppress(OSError):
            backend.close()


def _describe(error: Exception) -> str:
    words = str(error) or type(error).__name__
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        [(code, answer)] = error.recipients.values()
        words = f"The mail server refused the address: {code} {answer.decode(errors='replace')}"
    return sentence(storable(words)[:500])
