"""What needs a person now. An item leaves by being mended, not by being dismissed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from django.conf import settings
from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from accounts.models import User
from common.words import span
from execution.insight.queue import served_pools
from execution.models import FAILURES, Alert, Pause, Run, State
from jobs.models import AlertKind, Job
from triggers.models import Trigger

Kind = Literal["failed", "late", "missed", "parked", "consent"]
# How long a missed fire or a passed deadline stays, if its job does not succeed meanwhile.
REMEMBERED = timedelta(days=7)
MOST_COUNTED = 1000


@dataclass(frozen=True)
class Item:
    kind: Kind
    job_id: int
    job_name: str
    reason: str
    since: datetime | None = None
    run_id: int | None = None
    trigger_id: int | None = None


@dataclass(frozen=True)
class Attention:
    """`counts` are of jobs, by kind, up to MOST_COUNTED. `items` holds the first few of each kind."""

    items: list[Item]
    counts: dict[str, int]
    jobs: int


def attention(user: User, now: datetime, most: int = 5) -> Attention:
    found = _Search(user, now, most)
    found.failed()
    found.late()
    found.missed()
    found.stopped()
    counts = {kind: min(len(job_ids), MOST_COUNTED) for kind, job_ids in found.job_ids.items()}
    return Attention(found.items, counts, len(set().union(*found.job_ids.values())))


class _Search:
    """Each look is for everyone's jobs, where trouble is rare and indexed, and is then cut down to the user's."""

    def __init__(self, user: User, now: datetime, most: int) -> None:
        self.now, self.most = now, most
        self.enabled = set(Job.objects.allowing(user).filter(enabled=True).order_by().values_list("pk", flat=True))
        self.items: list[Item] = []
        self.job_ids: dict[str, set[int]] = {kind: set() for kind in ("failed", "late", "missed", "parked", "consent")}

    def _take(self, kind: Kind, rows: QuerySet[Any, Any]) -> list[int]:
        """Count the jobs in these (job id, row id) pairs, and return the ids of the rows to show."""
        seen, shown = self.job_ids[kind], []
        for job_id, row_id in rows:
            if job_id in self.enabled and job_id not in seen:
                seen.add(job_id)
                if len(seen) <= self.most:
                    shown.append(row_id)
        return shown

    def _add_runs(self, kind: Kind, rows: QuerySet[Any, Any], say: Callable[[Run], tuple[str, Any]]) -> None:
        for run in Run.objects.filter(pk__in=self._take(kind, rows)).defer("details"):
            self.items.append(Item(kind, run.job_id or 0, run.job_name, *say(run), run_id=run.pk))

    def _add_triggers(self, kind: Kind, rows: QuerySet[Trigger], say: Callable[[Trigger], tuple[str, Any]]) -> None:
        shown = Trigger.objects.filter(pk__in=self._take(kind, rows.values_list("job", "pk")))
        for trigger in shown.select_related("job", "run_as"):
            self.items.append(Item(kind, trigger.job_id, trigger.job.name, *say(trigger), trigger_id=trigger.pk))

    def failed(self) -> None:
        failing = Job.objects.exclude(failing_since=None).order_by("-priority", "-failing_since")
        shown = failing.filter(pk__in=self._take("failed", failing.values_list("id", "pk")))
        last_failure = Run.objects.filter(job=OuterRef("pk"), state__in=FAILURES).order_by("-job", "-id").values("pk")
        jobs = list(shown.annotate(run_id=last_failure[:1]).values_list("pk", "name", "failing_since", "run_id"))
        reasons = dict(Run.objects.filter(pk__in=[job[3] for job in jobs]).values_list("pk", "reason"))
        for job_id, name, since, run_id in jobs:
            reason = reasons.get(run_id, "Its last run failed, and has since been pruned from the history.")
            self.items.append(Item("failed", job_id, name, reason, since, run_id))

    def late(self) -> None:
        """A job is listed once, so a cause that can be mended comes before the deadline that it broke."""
        if not Pause.current():
            self._unserved()
        mended = Run.objects.filter(job=OuterRef("job"), state=State.SUCCEEDED, finished_at__gt=OuterRef("updated_at"))
        passed = Alert.objects.filter(~Exists(mended), kind=AlertKind.DEADLINE, created_at__gt=self.now - REMEMBERED)
        shown = Alert.objects.filter(pk__in=self._take("late", passed.values_list("job", "pk")))
        for row in shown.values_list("job", "job__name", "reason", "updated_at", "run_id"):
            self.items.append(Item("late", *row))

        slow = Run.objects.filter(state=State.RUNNING, details__has_key="warned_too_long")
        self._add_runs(
            "late", slow.values_list("job", "pk"), lambda run: ("It is running for too long.", run.started_at)
        )

    def _unserved(self) -> None:
        overdue = self.now - timedelta(seconds=settings.GRACE_SECONDS)
        stuck = Run.objects.filter(state=State.QUEUED, queued_at__lt=overdue).exclude(pool__in=served_pools())
        self._add_runs(
            "late",
            stuck.values_list("job", "pk"),
            lambda run: (f"It is queued, but the pool “{run.pool}” has no live worker.", run.queued_at),
        )
        self._add_triggers(
            "late",
            Trigger.objects.filter(due_at__lt=overdue).order_by("due_at"),
            lambda trigger: (
                f"It was due {span(self.now - (trigger.due_at or self.now))} ago, and no dispatcher has fired it.",
                trigger.due_at,
            ),
        )

    def missed(self) -> None:
        missed = Run.objects.filter(state=State.MISSED)
        # Bounded by id, so that the index is read no further back than it has to be.
        forgotten = missed.filter(finished_at__lte=self.now - REMEMBERED).order_by("-state", "-id").values("pk")[:1]
        mended = Run.objects.filter(job=OuterRef("job"), state=State.SUCCEEDED, pk__gt=OuterRef("pk"))
        unmended = missed.filter(
            ~Exists(mended), pk__gt=Coalesce(Subquery(forgotten), 0, output_field=BigIntegerField())
        )
        self._add_runs("missed", unmended.values_list("job", "pk"), lambda run: (run.reason, run.scheduled_for))

    def stopped(self) -> None:
        live = Trigger.objects.filter(enabled=True)
        self._add_triggers("parked", live.exclude(parked_reason=""), lambda trigger: (trigger.parked_reason, None))
        borrowed = live.filter(run_as__isnull=False).exclude(run_as=F("job__owner"))
        lapsed = borrowed.filter(~Q(consent_lapsed="") | ~Q(consent_epoch=F("run_as__consent_epoch")))
        self._add_triggers(
            "consent",
            lapsed.filter(Q(due_at__isnull=False) | Q(follows_last_run=True)),
            lambda trigger: (f"{trigger.consent_fault()} Its runs fail until the password is given again.", None),
        )
