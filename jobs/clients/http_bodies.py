"""Fill in a request's body so that a value can never change its structure."""

import html
import json
import re
from urllib.parse import quote_plus

from jobs.actions.base import Context, StepFailed

JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*+(?:"|\\?\Z))', re.DOTALL)
JSON_LITERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?|true|false")


def content_type_of(template: str) -> str:
    """For a body that was given none. A leading {{ opens a placeholder, not an object."""
    return "application/json" if re.match(r"\s*(\[|\{(?!\{))", template) else "text/plain; charset=utf-8"


def render_body(template: str, content_type: str, context: Context) -> str:
    media_type = content_type.partition(";")[0].strip().lower()
    if template and media_type.endswith(("/json", "+json")):
        return _render_json(template, context)
    if media_type == "application/x-www-form-urlencoded":
        return context.render(template, quote_plus)
    if media_type.endswith(("xml", "html")):
        return context.render(template, html.escape)
    return context.render(template)


def _render_json(template: str, context: Context) -> str:
    # An argument with several values is filled in as a JSON list already.
    lists = {context.render(f"{{{{ {name} }}}}") for name, value in context.values.items() if isinstance(value, list)}

    def whole_value(value: str) -> str:
        is_json = value in lists or JSON_LITERAL.fullmatch(value)
        return value if is_json else json.dumps(value or None, ensure_ascii=False)

    pieces = JSON_STRING.split(template)  # the odd ones are strings
    body = "".join(
        context.render(piece, _inside_string if index % 2 else whole_value) for index, piece in enumerate(pieces)
    )
    try:
        json.loads(body, parse_int=str)
    except json.JSONDecodeError as error:
        raise StepFailed(f"The body is not valid JSON at line {error.lineno}: {error.msg}.") from None
    except RecursionError:
        raise StepFailed("The body is nested too deeply.") from None
    return body


def _inside_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]
