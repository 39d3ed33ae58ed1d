"""Parts from which configs and their forms are made."""

from typing import Any

from django import forms
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

MAX_CODE_BYTES = 100_000
PLACEHOLDER_HELP = "May hold {{ argument }}, {{ target }} and dates such as {{ date-1d }}."


def invalid(message: str) -> PydanticCustomError:
    """An error for a config's validator, shown as it is. Pydantic would put "Value error" before a ValueError."""
    return PydanticCustomError("invalid", "{message}", {"message": message})


def text_rule(max_bytes: int, *, required: bool = True, one_line: bool = False) -> AfterValidator:
    """Text of a limited size, with Unix line ends and no byte order mark."""

    def clean(text: str) -> str:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        if "\0" in text:
            raise invalid("Must not contain a NUL character.")
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            raise invalid("Must be valid Unicode text.") from None
        if size > max_bytes:
            raise invalid(f"Must be at most {max_bytes:,} bytes long; this is {size:,}.")
        if required and not text.strip():
            raise invalid("Must not be empty.")
        if one_line and len(text.strip().splitlines()) > 1:
            raise invalid("Must be a single line.")
        return text.strip() if one_line else text

    return AfterValidator(clean)


def code_field(label: str, help_text: str, rows: int = 8, **options: Any) -> forms.CharField:
    attrs = {"class": "font-monospace", "rows": rows, "spellcheck": "false", "autocapitalize": "off"}
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=forms.Textarea(attrs), **options)


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
