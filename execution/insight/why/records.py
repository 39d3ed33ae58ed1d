"""What the history says of the day."""

from collections import Counter
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Case, Count, Q, When

from common.words import listed, plural, span
from execution.executor.conditions import describe
from execution.insight.why.question import Finding, Question
from execution.models import FAILURES, Cause, Run, State

MOST_RECORDS = 20


class History:
    def __init__(self, question: Question) -> None:
        self.question = asked = question
        self.of_job = Run.objects.filter(job=asked.job)
        reaches = Q(scheduled_for__gte=asked.start) | Q(last_scheduled_for__gte=asked.start)
        started = Q(started_at__gte=asked.start, started_at__lt=asked.stop)
        self.runs = self.of_job.filter(Q(reaches, scheduled_for__lt=asked.stop) | started)
        self.states: Counter[str] = Counter()
        self.trigger_ids: set[int | None] = set()
        self.causes: set[str] = set()
        self.ran, self.troubled = 0, False
        began = Case(When(attempt__gt=0, then=True), default=False)
        kinds = self.runs.order_by().values_list("state", "trigger", "cause", "late", began).annotate(runs=Count("*"))
        for state, trigger_id, cause, late, has_begun, count in kinds:
            self.states[state] += count
            self.causes.add(cause)
            self.trigger_ids.add(trigger_id)
            self.ran += count if has_begun and state != State.SKIPPED else 0
            self.troubled |= late or state in (State.MISSED, State.QUEUED)
        self.failures = sum(self.states[state] for state in FAILURES)

    def findings(self) -> list[Finding]:
        odd_first = self.runs.order_by(Case(When(state=State.SUCCEEDED, then=1), default=0), "id")
        shown = sorted(odd_first[:MOST_RECORDS], key=lambda run: (run.scheduled_for, run.pk))
        found = [Finding("record", self._tell(run), run.pk, run.state, run.trigger_id) for run in shown]
        if (total := self.states.total()) > MOST_RECORDS:
            tally = listed((f"{n:,} {State(state).label.lower()}" for state, n in self.states.most_common()), most=10)
            text = f"The day has {total:,} records: {tally}. {MOST_RECORDS} are shown, successes only if there is room."
            found.insert(0, Finding("summary", text))
        return found

    def pruned(self) -> Finding | None:
        """Whether the retention rules have reached into this day."""
        asked = self.question
        if asked.start >= asked.now or self.of_job.filter(scheduled_for__lt=asked.start, cause=Cause.SCHEDULE).exists():
            return None
        born = max(asked.start, asked.created or asked.start)
        if settings.KEEP_DAYS and born < asked.now - timedelta(days=settings.KEEP_DAYS):
            rule = f"Records are kept for {settings.KEEP_DAYS:g} days."
        elif settings.KEEP_RUNS and self._older_than_the_last_kept(born):
            rule = f"Only a job's newest {plural(settings.KEEP_RUNS, 'record')} are kept."
        else:
            return None
        extent = "may have been pruned in part" if self.states else "has been pruned"
        return Finding("pruned", f"The history of this day {extent}. {rule}")

    def _older_than_the_last_kept(self, instant: datetime) -> bool:
        last_kept = self.of_job.values_list("scheduled_for", flat=True)[settings.KEEP_RUNS - 1 : settings.KEEP_RUNS]
        return any(instant < oldest for oldest in last_kept)

    def _tell(self, run: Run) -> str:
        parts = [self._origin(run), self._course(run), run.reason]
        if run.details.get("conditions_hold"):
            parts.append(f"Its conditions were met. {describe(run.details.get('conditions', []))}")
        return " ".join(filter(None, parts))

    def _origin(self, run: Run) -> str:
        asked, at = self.question, self.question.time(run.scheduled_for)
        if run.cause == Cause.MANUAL:
            return f"{run.started_by} started it by hand, for {at}."
        if run.cause == Cause.RERUN:
            return f"{run.started_by} reran the run for {at}."
        if run.cause == Cause.AFTER_JOB:
            return f"It followed another job, in the chain that was due at {at}."
        if run.last_scheduled_for:
            return f"It was due {run.count:,} times, {asked.stretch(run.scheduled_for, run.last_scheduled_for)}."
        return f"It was due at {at}."

    def _course(self, run: Run) -> str:
        if run.started_at is None or run.state == State.SKIPPED:
            return "It did not run." if run.finished else ""
        at = self.question.time(run.started_at)
        waited = run.started_at - run.queued_at if run.queued_at else timedelta()
        if waited.total_seconds() > settings.GRACE_SECONDS:
            at += f", after {span(waited)} in the queue,"
        if run.duration is None:
            return f"It started at {at.rstrip(',')}."
        length = span(run.duration) if run.duration >= timedelta(seconds=1) else "under a second"
        return f"It ran at {at} for {length}."
