"""Send to chat and push services through Apprise. A channel's URL is a secret, so no message repeats it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobs.actions.base import StepFailed
from jobs.clients.interruption import Interruption, within

if TYPE_CHECKING:
    from apprise import NotifyBase

SEND_SECONDS = 30


def channel(url: str) -> NotifyBase:
    from apprise import Apprise

    service = Apprise.instantiate(url.strip())
    if service is None:
        raise StepFailed("This is not an Apprise URL that can be used, such as slack://… or json://host/path.")
    return service


def deliver(url: str, title: str, body: str, interruption: Interruption) -> str:
    """Return the name of the service that took the message."""
    from apprise import Apprise, AppriseAsset, NotifyFormat

    service = channel(url)
    sender = Apprise(asset=AppriseAsset(async_mode=False))
    sender.add(service)
    interruption.check()
    # Naming the format makes Apprise escape the text for services that read HTML.
    if not sender.notify(title=title, body=body or title, body_format=NotifyFormat.TEXT):
        raise StepFailed(f"The {service.service_name} channel could not be reached, or refused the message.")
    return str(service.service_name)


def send_notification(url: str, title: str, body: str) -> None:
    within(SEND_SECONDS, lambda interruption: deliver(url, title, body, interruption), "The channel")
