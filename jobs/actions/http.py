"""Call an HTTP service."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args
from urllib.parse import quote

from django import forms
from pydantic import Field, field_validator

from jobs.actions.base import Action, ActionConfig, ConfigForm, Context, StepFailed, StepResult
from jobs.actions.fields import MAX_CODE_BYTES, PLACEHOLDER_HELP, code_field, invalid, text_rule
from jobs.clients import http
from jobs.clients.endpoints import without_secret
from jobs.clients.http_bodies import content_type_of, render_body
from jobs.clients.interruption import until_stopped

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]

MAX_HEADERS = 50
LOGGED_CHARACTERS = 10_000
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,200}")
RESERVED_HEADERS = ("host", "content-length", "transfer-encoding")


class HttpConfig(ActionConfig):
    method: Method = "GET"
    url: Annotated[str, text_rule(4000, required=False, one_line=True)] = ""
    headers: dict[str, Annotated[str, text_rule(8000, required=False, one_line=True)]] = Field(default_factory=dict)
    body: Annotated[str, text_rule(MAX_CODE_BYTES, required=False)] = ""
    expected_status: tuple[int, ...] = ()

    @property
    def has_free_url(self) -> bool:
        return http.is_absolute(self.url)

    @field_validator("method", mode="before")
    @classmethod
    def _any_case(cls, method: Any) -> Any:
        return method.strip().upper() if isinstance(method, str) else method

    @field_validator("url")
    @classmethod
    def _web_url(cls, url: str) -> str:
        if http.is_absolute(url) and not re.match(r"https?://[^/?#]", url, re.IGNORECASE):
            raise invalid("Must start with http:// or https:// and a host, or be a path under the connection's URL.")
        if re.match(r"\w+://[^/?#]*@", url):
            raise invalid("Must not hold a user or password. Keep those in a connection.")
        return url

    @field_validator("headers")
    @classmethod
    def _header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        if len(headers) > MAX_HEADERS:
            raise invalid(f"Must be at most {MAX_HEADERS} headers.")
        for name in headers:
            if not HEADER_NAME.fullmatch(name):
                raise invalid(f"{name[:50]!r} is not a header's name.")
            if name.lower() in RESERVED_HEADERS:
                raise invalid(f"The header {name} is set by Duebell.")
        return headers

    @field_validator("expected_status", mode="before")
    @classmethod
    def _statuses(cls, given: Any) -> list[int]:
        items = given if isinstance(given, list | tuple) else re.findall(r"[^\s,;]+", str(given))
        if not all(re.fullmatch(r"[1-5][0-9][0-9]", str(item)) for item in items):
            raise invalid("Must be statuses from 100 to 599, such as 200, 204.")
        return sorted({int(item) for item in items})


class HttpForm(ConfigForm):
    method = forms.ChoiceField(choices=[(method, method) for method in get_args(Method)], initial="GET")
    url = forms.CharField(
        label="URL",
        required=False,
        help_text=f"A path under the connection's base URL, or a whole URL without a connection. {PLACEHOLDER_HELP}",
    )
    headers = code_field("Headers", "One on each line, as Name: value.", 2, required=False)
    body = code_field("Body", "Values are escaped to suit the Content-Type. JSON needs no header.", 5, required=False)
    expected_status = forms.CharField(
        required=False, help_text="Such as 200, 204. If empty, any status from 200 to 299 is a success."
    )

    @classmethod
    def initial_from(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        statuses = config.get("expected_status", ())
        return {
            **config,
            "headers": "\n".join(f"{name}: {value}" for name, value in config.get("headers", {}).items()),
            "expected_status": ", ".join(map(str, statuses)) if isinstance(statuses, list | tuple) else statuses,
        }

    def clean_headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for number, line in enumerate(self.cleaned_data["headers"].splitlines(), 1):
            if not line.strip():
                continue
            name, colon, value = (part.strip() for part in line.partition(":"))
            if not colon:
                raise forms.ValidationError(f"Line {number}: write the header as Name: value.")
            if name.lower() in map(str.lower, headers):
                raise forms.ValidationError(f"Line {number}: {name} is given twice.")
            headers[name] = value
        return headers


class Http(Action[HttpConfig]):
    name = "http"
    label = "HTTP request"
    config_model = HttpConfig
    form = HttpForm
    connection_kind = "http"

    def needs_trust(self, config: HttpConfig, has_connection: bool) -> bool:
        return config.has_free_url or not has_connection

    def run(self, config: HttpConfig, context: Context) -> StepResult:
        # The URL is logged unfilled, since an encoded secret would slip past the log's mask.
        context.write(f"{config.method} {config.url or '/'}\n")
        reply = call(config, context)
        context.write(f"{reply.status_line}\n")
        if text := without_secret(reply.text, context.endpoint).strip():
            context.write(f"{_first_words(text)}\n")
        check_status(config, reply)
        return StepResult(f"The service answered {reply.status_line}.")


def call(config: HttpConfig, context: Context) -> http.Reply:
    headers = {name.lower(): context.render(value) for name, value in config.headers.items()}
    if config.body:
        headers.setdefault("content-type", content_type_of(config.body))
    request = http.Request(
        config.method,
        context.render(config.url, lambda value: quote(value, safe="")),
        headers,
        render_body(config.body, headers.get("content-type", ""), context),
    )
    endpoint = context.endpoint
    return until_stopped(lambda interruption: http.send(request, endpoint, interruption), context.stop)


def check_status(config: HttpConfig, reply: http.Reply) -> None:
    if reply.status not in (config.expected_status or range(200, 300)):
        expected = " or ".join(map(str, config.expected_status)) or "a status from 200 to 299"
        hint = " Redirects are not followed." if reply.status in (301, 302, 303, 307, 308) else ""
        raise StepFailed(f"The service answered {reply.status_line}, not {expected}.{hint}")


def _first_words(text: str) -> str:
    """Cut between words, because half a secret would not be masked."""
    if len(text) <= LOGGED_CHARACTERS:
        return text
    start = text[:LOGGED_CHARACTERS]
    end = max(0, *map(start.rfind, " \n,"))
    return f"{start[:end]}\n[The rest of the reply is not shown.]"
