from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from operations.connections import save_connection
from tests.support import make
from tests.support.servers import SmtpServer


@contextmanager
def mail_server(settings):
    with SmtpServer() as server:
        settings.EMAIL_URL, settings.EMAIL_BACKEND = server.url, "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


def subjects(server):
    return [message["Subject"].removeprefix("[Duebell] ") for message in server.messages]


def text_of(message):
    return message.get_body().get_content().replace("\r\n", "\n")


def chat_channel(admin, server, owner, path="/hook"):
    variant = {"secret": f"json://127.0.0.1:{server.port}{path}"}
    return save_connection(admin, None, {"name": "chat", "kind": "notification", "owner": owner, "variants": [variant]})


class Clock:
    """Each move is followed by a dispatcher's round, the work that it queued, and the alerts of that work."""

    def __init__(self, time_machine):
        self._machine = time_machine

    def at(self, instant):
        self._machine.move_to(instant, tick=True)
        make.dispatch()
        started = make.work()
        make.dispatch()
        return started

    def on(self, **length):
        return self.at(timezone.now() + timedelta(**length))
