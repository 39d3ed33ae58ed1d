"""Hides secrets in text, also in a stream that splits one over two writes."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from urllib.parse import quote

from common.secrets import MASK
from jobs.sources.comparison import NUMBER, show

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        # Duebell itself puts secrets into JSON, URLs and the reasons of conditions, so those spellings are hidden too.
        spellings = {
            spelling
            for secret in secrets
            for spelling in (
                secret,
                secret.strip(),
                json.dumps(secret, ensure_ascii=False)[1:-1],
                quote(secret, safe=""),
                _as_a_number(secret),
            )
            if spelling
        }
        self.secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self.secrets))) if spellings else None

    def hide(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def clean(self, text: str) -> str:
        """Text that is safe to show and that any database can hold."""
        return storable(self.hide(text))

    def split(self, text: str) -> tuple[str, str]:
        """The masked part that can be shown now, and the rest, which may be the start of a secret."""
        if not self._pattern:
            return text, ""
        cut = min(_start_of_unfinished(text, secret) for secret in self.secrets)
        for match in self._pattern.finditer(text):
            if match.start() < cut < match.end():
                cut = match.start()
        return self.hide(text[:cut]), text[cut:]


def _as_a_number(secret: str) -> str:
    """As a condition prints it, unless that is so short that it would hide every other number too."""
    shown = show(Decimal(secret.replace(",", ""))) if NUMBER.fullmatch(secret.strip()) else ""
    return shown if len(shown) > 2 else ""


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def _start_of_unfinished(text: str, secret: str) -> int:
    index = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while index >= 0 and not secret.startswith(text[index:]):
        index = text.find(secret[0], index + 1)
    return index if index >= 0 else len(text)
