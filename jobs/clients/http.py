"""Send one HTTP request, with a connection's credentials and never beyond its base URL."""

from __future__ import annotations

import re
import ssl
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from jobs.actions.base import Endpoint, StepFailed
from jobs.clients.endpoints import basic_credentials, detail
from jobs.clients.interruption import Interruption

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 10_000_000
CONNECT_SECONDS = 15
SILENCE_SECONDS = 3600


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str = ""


@dataclass(frozen=True)
class Reply:
    status: int
    reason: str
    text: str

    @property
    def status_line(self) -> str:
        return f"{self.status} {self.reason}".strip()


def is_absolute(url: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://|//", url, re.IGNORECASE))


def resolve(url: str, endpoint: Endpoint | None) -> str:
    """The whole URL. With a connection, it is certain to lie under the base URL."""
    if endpoint is None:
        if not is_absolute(url):
            raise StepFailed("Without a connection, the URL must start with http:// or https://.")
        return url
    base = endpoint.url.strip()
    root = base.rstrip("/")
    if is_absolute(url):
        whole = url
    elif not url or url.startswith("?"):
        whole = base + url
    else:
        whole = f"{root}/{url.lstrip('/')}"
    rest = whole.removeprefix(root)
    if not whole.startswith(root) or rest[:1] not in ("", "/", "?") or _climbs(rest.partition("?")[0]):
        raise StepFailed(f"The URL must stay under {base}, the base URL of {endpoint.name}.")
    return whole


def _climbs(path: str) -> bool:
    """Whether any server might read a segment as "..": some decode twice, split at \\ or drop what follows ;."""
    while (decoded := unquote(path)) != path:
        path = decoded
    return any(segment.strip() == ".." for segment in re.split(r"[/\\;#?\0]", path))


def send(request: Request, endpoint: Endpoint | None, interruption: Interruption) -> Reply:
    """Redirects are never followed: they could lead credentials, or an untrusted user, anywhere."""
    import httpx

    url = resolve(request.url, endpoint)
    with ExitStack() as stack:

        def watch_socket(event: str, info: Mapping[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                connection = stack.enter_context(info["return_value"].get_extra_info("socket"))
                stack.enter_context(interruption.by_closing(connection))

        timeout = httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=timeout, verify=_trusted_certificates()))
        try:
            with client.stream(
                request.method,
                url,
                headers=_headers(request, endpoint),
                content=request.body.encode() or None,
                follow_redirects=False,
                extensions={"trace": watch_socket},
            ) as response:
                reply = Reply(
                    response.status_code, httpx.codes.get_reason_phrase(response.status_code), _read(response)
                )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError) as error:
            raise StepFailed(f"The request is not valid: {detail(error, endpoint)}") from None
        except httpx.HTTPError as error:
            raise StepFailed(f"The request to {urlsplit(url).hostname} failed: {detail(error, endpoint)}") from None
    interruption.check()  # to a reply of no stated length, our closing the socket looks like its end
    return reply


@cache
def _trusted_certificates() -> ssl.SSLContext:
    """The host's authorities, which include a company's own, and the public ones that httpx brings."""
    import httpx

    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def _headers(request: Request, endpoint: Endpoint | None) -> httpx.Headers:
    import httpx

    headers = httpx.Headers({"User-Agent": "Duebell", "Accept-Encoding": "identity"}, encoding="utf-8")
    for name, value in request.headers.items():
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            raise StepFailed(f"The value of the header {name} holds a line break or another control character.")
        headers[name] = value.strip()
    if endpoint and endpoint.username:
        headers["Authorization"] = f"Basic {basic_credentials(endpoint)}"
    elif endpoint and endpoint.secret:
        headers["Authorization"] = f"Bearer {endpoint.secret.strip()}"
    return headers


def _read(response: httpx.Response) -> str:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise StepFailed(f"The reply is larger than the limit of {MAX_REPLY_BYTES:,} bytes.")
    return content.decode(response.encoding or "utf-8", errors="replace")
