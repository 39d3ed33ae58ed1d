"""What `web` and `serve` share: the listening socket, and the greeting."""

import socket
from argparse import ArgumentParser

from django.core.exceptions import ImproperlyConfigured

from accounts.models import Instance
from execution.management.options import whole_number
from scheduler_site import first_admin

# Set by `serve`, which holds the socket so that no request is refused while `web` restarts.
INHERITED_SOCKET = "DUEBELL_INHERITED_SOCKET"


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=whole_number(0, 65535), default=8000)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0].lower()
        raise ImproperlyConfigured(
            f"Cannot listen on {host} port {port} ({cause}); try another --port or --host."
        ) from None


def announce(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    Instance.objects.update(address=f"http://{host}:{port}")
    if first_admin.is_needed():
        print(f"Open this one-time link to create the first administrator:\n  {Instance.link(first_admin.new_path())}")
    print(f"Duebell is at {Instance.link('/')} (Ctrl-C stops it)", flush=True)
