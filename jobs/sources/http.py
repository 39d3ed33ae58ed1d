"""A value in a service's JSON reply."""

import json
from decimal import Decimal
from typing import Annotated

from django import forms

from jobs.actions.base import Context, StepFailed
from jobs.actions.fields import text_rule
from jobs.actions.http import HttpConfig, HttpForm, call, check_status
from jobs.sources.base import Source


class HttpSourceConfig(HttpConfig):
    path: Annotated[str, text_rule(500, required=False, one_line=True)] = ""


class HttpSourceForm(HttpForm):
    path = forms.CharField(
        label="Path to the value",
        required=False,
        help_text="Keys and positions joined by dots, such as data.items.0.total. Empty for the whole reply.",
    )
    field_order = ["method", "url", "path"]


class HttpSource(Source[HttpSourceConfig]):
    name = "http"
    label = "A value from an HTTP service"
    config_model = HttpSourceConfig
    form = HttpSourceForm
    connection_kind = "http"

    def needs_trust(self, config: HttpSourceConfig, has_connection: bool) -> bool:
        return config.has_free_url or not has_connection

    def read(self, config: HttpSourceConfig, context: Context) -> object:
        reply = call(config, context)
        check_status(config, reply)
        try:
            value = json.loads(reply.text.removeprefix("\ufeff"), parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            raise StepFailed("The reply is not JSON.") from None
        keys = config.path.split(".") if config.path else []
        for depth, key in enumerate(keys, 1):
            if isinstance(value, dict) and key in value:
                value = value[key]
            elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            else:
                raise StepFailed(f"The reply has no {'.'.join(keys[:depth])}.")
        if value is None:
            raise StepFailed(f"The reply has null at {config.path or 'its top'}, so there is no value to compare.")
        return value
