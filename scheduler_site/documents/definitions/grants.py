"""Making a thing's grants those of its entry, as far as this instance has the people."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError

from accounts.models import Grant, Team, User
from operations import sharing
from scheduler_site.documents.definitions import values


def set_grants(actor: User, thing: Any, entry: values.Entry, note: Callable[[str, str], None]) -> None:
    stored = {grant.user or grant.team: grant for grant in Grant.objects.on(thing).select_related("user", "team")}
    named = set()
    for index, item in enumerate(values.items(entry, "grants")):
        with values.inside("grants", index):
            given = values.mapping(item, ("user", "team", "level"))
            user, team, level = (values.text(given, key, required=key == "level") for key in ("user", "team", "level"))
            if bool(user) == bool(team):
                raise ValidationError("Name either a user or a team.")
            holder = _holder(user, team)
            if holder in named:
                raise ValidationError(f"{holder} is given a level twice.")
            if holder is None or (holder not in stored and not getattr(holder, "is_active", True)):
                missing = f"active user “{user}”" if user else f"team “{team}”"
                note(f"grants.{index}", f"There is no {missing} here, so this grant is passed over.")
                continue
            named.add(holder)
            if holder not in stored or stored[holder].get_level_display() != level.lower():
                sharing.grant(actor, thing, {"user" if user else "team": holder, "level": level})
    for earlier in stored.keys() - named:
        with values.inside("grants"):
            sharing.revoke(actor, thing, stored[earlier].pk)


def _holder(user: str, team: str) -> User | Team | None:
    if user:
        return User.objects.filter(username__iexact=user).first()
    return Team.objects.filter(name=team).first() or Team.objects.filter(name__iexact=team).first()
