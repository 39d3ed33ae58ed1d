"""Handing one entry to its operation."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError

from accounts.models import User
from jobs.models import Folder
from jobs.parameters import as_text
from operations import calendars, checks, connections, jobs, sharing, targets, tasks
from scheduler_site.documents.definitions import layout, values
from scheduler_site.documents.definitions.references import Name, References
from scheduler_site.documents.definitions.values import Entry

_OPERATIONS: dict[layout.Section, Callable[[User, Any, Entry], Any]] = {
    layout.CONNECTIONS: connections.save_connection,
    layout.CALENDARS: calendars.save_calendar,
    layout.TARGETS: targets.save_target,
    layout.TASKS: tasks.save_task,
    layout.CONDITIONS: tasks.save_condition,
    layout.JOBS: jobs.save_job,
}


def save(references: References, name: Name, entry: Entry, stored: Any) -> Any:
    """The entry is the whole of the thing: a key that it leaves out returns to its default."""
    section, actor, owner = name.section, references.actor, values.text(entry, "owner")
    if section is layout.FOLDERS:
        return stored or _folder(actor, owner, name.name)
    data = values.columns(section.model, entry, section.keys) | {"owner": owner}
    if "parameters" in data:
        data["parameters"] = values.parameters(entry, stored)
    if section is layout.CONNECTIONS:
        data["variants"] = _variants(entry)
    elif section is layout.JOBS:
        data |= values.inputs(entry, stored) | _links(references, name, entry, stored)
    elif section in (layout.TASKS, layout.CONDITIONS):
        for key, of in (("connection", layout.CONNECTIONS), ("job", layout.JOBS)):
            if key in section.keys:
                data[key] = referred(references, of, entry, key, name.owner, stored)
    return _OPERATIONS[section](actor, stored, data)


def referred(references: References, section: layout.Section, entry: Entry, key: str, owner: str, stored: Any) -> Any:
    """The one thing that a key names, if any."""
    if entry.get(key) in (None, ""):
        return None
    with values.inside(key):
        return references.find(section, entry[key], owner, [getattr(stored, f"{key}_id", None)])


def _folder(actor: User, owner: str, path: str) -> Folder:
    return sharing.folder_for_sharing(actor, checks.find_user(owner, "owner") if owner else actor, path)


def _variants(entry: Entry) -> list[Entry]:
    found = []
    for index, item in enumerate(values.items(entry, "variants")):
        with values.inside("variants", index):
            variant = values.mapping(item, ("profile", "url", "username", "secret"))
            found.append(
                {key: as_text(value) if isinstance(value, int | float) else value for key, value in variant.items()}
            )
    return found


def _links(references: References, name: Name, entry: Entry, stored: Any) -> Entry:
    def linked(key: str, section: layout.Section, held: list[int], detail: str = "") -> list[tuple[Any, str]]:
        found = []
        for index, given in enumerate(values.items(entry, key)):
            with values.inside(key, index):
                thing = references.find(section, given, name.owner, held, *filter(None, [detail]))
                found.append((thing, values.text(given, detail) if isinstance(given, dict) else ""))
        return found

    def ids(relation: str, column: str) -> list[int]:
        return [getattr(row, column) for row in getattr(stored, relation).all()] if stored else []

    steps = linked("tasks", layout.TASKS, ids("task_links", "task_id"), "answer")
    for index, (task, answer) in enumerate(steps):
        if (question := task.question()) and answer.lower() not in ("ok", "cancel"):
            raise ValidationError({f"tasks.{index}": f"It asks “{question}”. Give “answer: ok” or “answer: cancel”."})
    conditions = linked("conditions", layout.CONDITIONS, ids("condition_links", "condition_id"), "operator")
    after_jobs = linked("after_jobs", layout.JOBS, ids("after_links", "job_id"), "on")
    channels = linked("alert_channels", layout.CONNECTIONS, ids("alert_channels", "pk"))
    return {
        "tasks": [task.pk for task, _ in steps],
        "confirmations": {str(task.pk): answer for task, answer in steps if answer},
        "conditions": [{"condition": condition.pk, "operator": operator} for condition, operator in conditions],
        "after_jobs": [{"job": job.pk, "on": on} for job, on in after_jobs],
        "alert_channels": [channel.pk for channel, _ in channels],
    }
