"""Tasks and conditions."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied, ValidationError

from accounts.models import Level, User
from common.secrets import is_sealed, seal
from jobs.models import Condition, Configured, Connection, Job, Task
from jobs.parameters import clean_parameters
from operations import audit, checks, consent
from operations.checks import Data
from triggers.models import Trigger

_SHARED_FIELDS = ("name", "description", "config")
_TASK_FIELDS = (*_SHARED_FIELDS, "action", "service", "env_names", "confirmation")
_CONDITION_FIELDS = (*_SHARED_FIELDS, "source", "operator", "value", "parameter")
# Changing anything else changes what its jobs do.
_LABELS = {"name", "description", "service", "owner"}


def save_task(actor: User, task: Task | None, data: Data) -> Task:
    with checks.change():
        task = checks.locked(task) if task else Task()
        before = _prepare(actor, task, data, _TASK_FIELDS)
        checks.validate(task, unique=("owner", "service", "name"))
        _store(actor, task, before)
        return task


def save_condition(actor: User, condition: Condition | None, data: Data) -> Condition:
    with checks.change():
        condition = checks.locked(condition) if condition else Condition()
        before = _prepare(actor, condition, data, _CONDITION_FIELDS, "job")
        if "job" in data:
            held = [condition.job_id]
            condition.job = checks.find(Job, actor, data["job"], "job", Level.VIEW, held) if data["job"] else None
        checks.validate(condition, unique=("owner", "name"))
        _store(actor, condition, before)
        return condition


def delete_task(actor: User, task: Task | Condition) -> None:
    with checks.change():
        task = checks.locked(task)
        checks.require(actor, task, Level.OWN)
        checks.refuse_if_used(actor, task, Job.objects.filter(pk__in=task.job_links.values("job")))
        checks.forget_grants(task)
        audit.delete(actor, task)


delete_condition = delete_task


def _prepare(actor: User, part: Configured, data: Data, plain: Collection[str], *others: str) -> audit.Snapshot:
    if part.pk:
        checks.require(actor, part, Level.EDIT)
    before = audit.snapshot(part)
    checks.assign(part, data, plain, ("owner", "parameters", "connection", *others))
    checks.set_owner(actor, part, data)
    if "parameters" in data:
        part.parameters = clean_parameters(data["parameters"] or [], part.parameters)
    if "connection" in data:
        held = [part.connection_id]
        reference = data["connection"]
        part.connection = checks.find(Connection, actor, reference, "connection", held=held) if reference else None
    return before


def _store(actor: User, part: Task | Condition, before: audit.Snapshot) -> None:
    part.save()
    changed = audit.record_save(actor, part, before) - _LABELS
    if not changed:
        return
    kind = part._meta.verbose_name
    if part.needs_trust() and not actor.may_author:
        raise PermissionDenied(f"Only a trusted user may write a {kind} that holds a script, SQL or a free URL.")
    if part.connection and not part.connection.allows(actor, Level.RUN):
        raise ValidationError({"connection": f"To change this {kind} you need the right to use its connection."})
    if changed & {"config", "connection", part.kind_field} and not part.allows(actor, Level.OWN):
        kept = [item["default"] for item in before["parameters"] if is_sealed(item["default"])]
        if any(item["default"] in kept for item in part.parameters):
            raise ValidationError(
                {"parameters": f"The owner's secrets are not lent to a changed {kind}. Type them anew."}
            )
    job_ids = part.job_links.values("job")
    consent.lapse(actor, f"the {kind} {part}", job__in=job_ids)
    if secret := {item["name"].upper() for item in part.parameters if item["type"] == "secret"}:
        for holder in (*Job.objects.filter(pk__in=job_ids), *Trigger.objects.filter(job__in=job_ids)):
            _seal_arguments(checks.locked(holder), secret)


def _seal_arguments(holder: Job | Trigger, names: Collection[str]) -> None:
    """Values that were given before their parameter became a secret."""
    plain = {name: value for name, value in holder.arguments.items() if name.upper() in names and not is_sealed(value)}
    if plain:
        holder.arguments |= {name: seal(value) for name, value in plain.items()}
        holder.save(update_fields=["arguments"])
