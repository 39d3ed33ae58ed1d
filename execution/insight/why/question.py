from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from accounts.models import AuditEntry, User
from execution.models import Pause
from jobs.models import Job

Kind = Literal[
    "record",
    "summary",
    "due",
    "unrecorded",
    "moved",
    "dropped",
    "not_due",
    "changed",
    "parked",
    "consent",
    "follows",
    "manual",
    "disabled",
    "paused",
    "no_dispatcher",
    "not_created",
    "pruned",
]


@dataclass(frozen=True)
class Finding:
    """A sentence or a few. One of the kind `record` has its run's id and state."""

    kind: Kind
    text: str
    run_id: int | None = None
    state: str = ""
    trigger_id: int | None = None


class Question:
    """The day runs from `start` up to, but not including, `stop`."""

    def __init__(self, user: User, job: Job, day: date, now: datetime, zone: str) -> None:
        self.user, self.job, self.day, self.now, self.zone = user, job, day, now, ZoneInfo(zone)
        self.start, self.stop = (
            datetime.combine(day + timedelta(days=more), time(), self.zone).astimezone(UTC) for more in (0, 1)
        )
        birth = AuditEntry.objects.filter(kind="job", object_id=job.pk, verb="created")
        self.created = birth.values_list("at", flat=True).first()
        self.paused = Pause.current()

    def moment(self, instant: datetime) -> str:
        local = instant.astimezone(self.zone)
        return f"{local:%a} {local.day} {local:%b %Y} at {_clock(local)}"

    def time(self, instant: datetime) -> str:
        """The time of day, with the date if that is another."""
        local = instant.astimezone(self.zone)
        return _clock(local) + ("" if local.date() == self.day else f" on {local:%a} {local.day} {local:%b %Y}")

    def stretch(self, start: datetime, stop: datetime | None) -> str:
        return f"from {self.time(start)} to {self.time(stop)}" if stop else f"since {self.time(start)}"


def _clock(local: datetime) -> str:
    return f"{local:%H:%M:%S}" if local.second else f"{local:%H:%M}"
