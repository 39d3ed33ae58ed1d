"""Show an operation's refusal on the form that asked for it."""

from collections.abc import Mapping

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.forms import BaseForm


def add_errors(form: BaseForm, error: ValidationError, rename: Mapping[str, str] | None = None) -> None:
    """Put each message on the field that its key names, else above the form with the key in front.

    A dotted key such as "config.script" is tried whole, then by its last segment, then by its first.
    `rename` maps any of those to a field of the form.
    """
    rename = rename or {}
    keyed = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    for key, messages in keyed.items():
        segments = key.split(".")
        field, prefix = None, "" if key == NON_FIELD_ERRORS else f"{key}: "
        # The first segment names only the container, so the message has to say which entry is meant.
        for name, entry in ((key, ""), (segments[-1], ""), (segments[0], ".".join(segments[1:]) + ": ")):
            if rename.get(name, name) in form.fields:
                field, prefix = rename.get(name, name), entry
                break
        for message in messages:
            if prefix + message not in form.errors.get(field or NON_FIELD_ERRORS, []):
                form.add_error(field, prefix + message)
