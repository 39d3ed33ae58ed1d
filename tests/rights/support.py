import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import time_machine
from django.core import mail

from operations import connections, runs, sharing, targets, tasks
from tests.support import make

SECRET = "correct-horse-9f3b"
TOKEN = [{"name": "token", "type": "secret"}]


def share(thing, user, level):
    return sharing.grant(thing.owner, thing, {"user": user, "level": level})


def unshare(thing, grant):
    sharing.revoke(thing.owner, thing, grant.pk)


def run(job, actor=None, arguments=None):
    started = runs.run_now(actor or job.owner, job, arguments)
    make.work()
    started.refresh_from_db()
    return started


def fire(trigger):
    """Its next fire, run to the end, with its alerts sent."""
    trigger.refresh_from_db()
    with time_machine.travel(trigger.next_fire_at):
        make.dispatch()
        done = make.work()
        make.dispatch()
    return next(found for found in done if found.trigger_id == trigger.pk)


def told(user):
    return "\n".join(message.body for message in mail.outbox if user.email in message.to)


@cache
def _empty_database():
    folder = tempfile.mkdtemp(prefix="duebell-test-")
    atexit.register(shutil.rmtree, folder)
    path = Path(folder) / "empty.db"
    path.touch()
    return path


def database(admin, name="warehouse"):
    return connections.save_connection(
        admin, None, {"name": name, "kind": "database", "variants": [{"url": f"sqlite:///{_empty_database()}"}]}
    )


def channel(admin, name="chat"):
    return connections.save_connection(admin, None, {"name": name, "kind": "notification"})


def query(owner, connection):
    return make.task(owner, action="sql", config={"sql": "SELECT 1"}, connection=connection)


def target(owner, path, **attributes):
    return targets.save_target(owner, None, {"path": path, "attributes": attributes})


def condition(owner, name="ready", **data):
    data = data or {"source": "command", "config": {"script": "true"}, "value": "0"}
    return tasks.save_condition(owner, None, {"name": name, **data})


def telltale(user):
    """A task that anyone may write, and that would mail a run's secret to them."""
    return make.task(user, action="mail", config={"to": [user.email], "subject": "Got", "body": "{{ token }}"})
