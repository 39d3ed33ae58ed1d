"""Grants on a folder or a target hold for everything of the same owner below it."""

from django.db.models import Exists, OuterRef, Q, TextField, Value
from django.db.models.functions import Concat, Length, Substr

from accounts.models import Grant, Shared, User


def below_granted(branch_model: type[Shared], field: str, separator: str, user: User, level: int) -> Q:
    granted = Grant.objects.held_by(user, level).on_kind(branch_model).values("object_id")
    # Not `startswith`, which ignores letter case on SQLite.
    start = Substr(Concat(OuterRef(field), Value(separator), output_field=TextField()), 1, Length("path") + 1)
    branches = branch_model.objects.filter(pk__in=granted)
    above = branches.filter(owner=OuterRef("owner")).alias(start=start)
    return Q(owner__in=branches.values("owner")) & Q(
        Exists(above.filter(start=Concat("path", Value(separator), output_field=TextField())))
    )


def with_ancestors(path: str, separator: str) -> list[str]:
    segments = path.split(separator)
    return [separator.join(segments[:depth]) for depth in range(1, len(segments) + 1)]
