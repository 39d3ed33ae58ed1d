"""Send one mail through the project's mail settings."""

import smtplib
from contextlib import suppress
from typing import Any

from django.core.mail import EmailMessage, get_connection

from jobs.actions.base import StepFailed
from jobs.clients.endpoints import detail
from jobs.clients.interruption import Interruption

SILENCE_SECONDS = 60


def send_mail(message: EmailMessage, interruption: Interruption) -> list[str]:
    """Return the recipients whom the server refused, if it took the mail for the others."""
    backend = message.connection = get_connection(timeout=SILENCE_SECONDS)
    try:
        backend.open()
        interruption.check()
        if smtp := getattr(backend, "connection", None):
            return _send_by_smtp(message, smtp, interruption)
        message.send()
    except smtplib.SMTPRecipientsRefused as error:
        raise StepFailed(f"The mail server refused every recipient: {', '.join(error.recipients)}.") from None
    except smtplib.SMTPResponseException as error:
        words = error.smtp_error if isinstance(error.smtp_error, str) else error.smtp_error.decode(errors="replace")
        raise StepFailed(f"The mail server answered {error.smtp_code}: {detail(words)}") from None
    except (OSError, ValueError) as error:
        raise StepFailed(f"The mail could not be sent: {detail(error)}") from None
    finally:
        # A failed goodbye must not fail the step, or a retry would send the mail twice.
        with suppress(OSError):
            backend.close()
    return []


def _send_by_smtp(message: EmailMessage, smtp: Any, interruption: Interruption) -> list[str]:
    refused: dict[str, object] = {}
    sendmail = smtp.sendmail
    # Django drops smtplib's answer, which is the only sign that some recipients were refused.
    smtp.sendmail = lambda *arguments, **options: refused.update(sendmail(*arguments, **options))
    with interruption.by_closing(smtp.sock):
        message.send()
        with suppress(OSError):
            message.connection.close()
    return list(refused)
