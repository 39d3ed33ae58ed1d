"""Reads the DUEBELL_* variables. A bad one is reported in one sentence that names it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: float, least: float, most: float = 10**7) -> float:
    value = text(name, str(default))
    with suppress(ValueError):
        if least <= float(value) <= most:
            return float(value)
    raise ImproperlyConfigured(f"{name} must be a number from {least:g} to {most:,.0f}, not {value!r}.")


def choice(name: str, *choices: str) -> str:
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}, not {value!r}.")
    return value


def url(name: str, *schemes: str) -> str:
    value = text(name)
    with suppress(ValueError):
        parts = urlsplit(value)
        if not value or (parts.scheme in schemes and "://" in value and parts.port != 0):
            return value
    # The value is left out because it may hold a password.
    raise ImproperlyConfigured(f"{name} must be a URL such as {schemes[0]}://host:port.")


def home() -> Path:
    path = Path(text("DUEBELL_HOME") or platformdirs.user_data_dir("duebell")).expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"DUEBELL_HOME ({path}) cannot be made: {error.strerror}.") from None
    return path


def secret_key(folder: Path) -> str:
    if given := text("DUEBELL_SECRET_KEY"):
        return given
    path = folder / "secret_key"
    try:
        if not path.exists():
            # Linking a finished file lets parts that start together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"The secret key cannot be kept in DUEBELL_HOME ({folder}): {error.strerror}."
        ) from None
