"""Grants on jobs, folders, tasks, conditions, calendars, targets and connections."""

from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError

from accounts.models import Grant, Level, Shared, Team, User
from calendars.models import Calendar
from jobs.models import Condition, Connection, Folder, Job, Target, Task
from jobs.models.folders import clean_folder
from operations import audit, checks
from operations.checks import Data

SHAREABLE: dict[str, type[Shared]] = {
    str(model._meta.model_name): model for model in (Job, Folder, Task, Condition, Calendar, Target, Connection)
}


def grant(actor: User, thing: Shared, data: Data) -> Grant:
    """Give a `user` or a `team` (id or name) a `level`, in place of the one that they had here."""
    with checks.change():
        checks.require(actor, checks.locked(thing), Level.OWN)
        wanted = Grant(kind=str(thing._meta.model_name), object_id=thing.pk)
        checks.assign(wanted, data, ("level",), ("user", "team"))
        if wanted.level not in (Level.VIEW, Level.RUN, Level.EDIT):
            raise ValidationError({"level": "Choose view, run or edit."})
        if bool(data.get("user")) == bool(data.get("team")):
            raise ValidationError({"user": "Name either a user or a team."})
        if data.get("user"):
            wanted.user = checks.find_user(data["user"], "user")
        else:
            wanted.team = _find_team(data["team"])
        earlier = Grant.objects.on(thing).filter(user=wanted.user, team=wanted.team).first()
        wanted.pk = earlier.pk if earlier else None
        wanted.save()
        if str(earlier) != str(wanted):
            audit.record(actor, "shared", thing, {"grant": str(earlier)} if earlier else None, {"grant": str(wanted)})
        return wanted


def _find_team(reference: Any) -> Team:
    named = isinstance(reference, str)
    teams = Team.objects.filter(name__iexact=reference) if named else Team.objects.filter(pk=checks.id_of(reference))
    if team := teams.first():
        return team
    raise ValidationError({"team": f"There is no team “{reference}”."})


def revoke(actor: User, thing: Shared, grant_id: int) -> None:
    with checks.change():
        checks.require(actor, thing, Level.OWN)
        for found in Grant.objects.on(thing).filter(pk=checks.id_of(grant_id)):
            audit.record(actor, "unshared", thing, before={"grant": str(found)})
            found.delete()


def folder_for_sharing(actor: User, owner: User, path: str) -> Folder:
    """The row that carries a folder's grants, made on first need."""
    if actor != owner and not actor.is_admin:
        raise PermissionDenied("Only its owner or an administrator may share a folder.")
    with checks.change():
        folder = Folder(owner=owner)
        checks.assign(folder, {"path": clean_folder(path)}, ("path",))
        checks.validate(folder)
        return Folder.objects.get_or_create(owner=owner, path=folder.path)[0]


class Access(NamedTuple):
    user: User
    level: Level
    through: str


def who_may(thing: Shared) -> list[Access]:
    """Who can do what here, and through what; each user's highest level first."""
    found = [Access(user, Level.OWN, "administrator") for user in User.objects.filter(is_superuser=True)]
    if thing.owner_id:
        found.insert(0, Access(thing.owner, Level.OWN, "owner"))
    for place in (thing, *thing.inherits_from()):
        where = "" if place is thing else f" on the {'folder' if isinstance(place, Folder) else 'branch'} {place}"
        for given in Grant.objects.on(place).select_related("user", "team"):
            how = f"team {given.team}" if given.team else "a grant"
            users = given.team.members.all() if given.team else [given.user]
            found += [Access(user, Level(given.level), how + where) for user in users if user]
    active = [access for access in found if access.user.is_active]
    return sorted(active, key=lambda access: (access.user.username.lower(), -access.level))
