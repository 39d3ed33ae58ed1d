"""The history as a CSV file, streamed."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from accounts.models import User
from common.spreadsheets import safe_cell
from execution.models import Run
from scheduler_site.pages.history.filters import RunFilter
from scheduler_site.pages.lookup import actor

BATCH = 2000
HEADINGS = (
    *("run", "job", "trigger", "owner", "execution_user", "started_by", "cause", "state", "late", "count", "attempt"),
    *("scheduled_for", "started_at", "finished_at", "seconds", "exit_code", "reason"),
)


@require_safe
def export(request: HttpRequest) -> HttpResponseBase:
    form = RunFilter(actor(request), request.GET)
    if not form.is_valid():
        return redirect(f"/runs/?{request.GET.urlencode()}")
    return StreamingHttpResponse(
        _pieces(form.runs(), ZoneInfo(actor(request).timezone)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": str(content_disposition_header(True, "duebell-history.csv"))},
    )


def _pieces(runs: QuerySet[Run], zone: ZoneInfo) -> Iterator[str]:
    """A short query for each batch, so that a slow download holds no cursor open."""
    # Excel reads a file as UTF-8 only if it begins with a byte order mark.
    yield "\ufeff" + _lines([HEADINGS])
    usernames = dict(User.objects.values_list("id", "username"))
    rest = runs = runs.defer("details").order_by("-id")
    while batch := list(rest[:BATCH]):
        yield _lines(_cells(run, usernames, zone) for run in batch)
        rest = runs.filter(pk__lt=batch[-1].pk)


def _cells(run: Run, usernames: dict[int, str], zone: ZoneInfo) -> tuple[object, ...]:
    def local(instant: datetime | None) -> str | None:
        return instant.astimezone(zone).isoformat(" ", "seconds") if instant else None

    return (
        *(run.pk, run.job_name, run.trigger_name, usernames.get(run.owner_id), usernames.get(run.execution_user_id)),
        *(run.started_by, run.cause, run.state, "yes" if run.late else "no", run.count, run.attempt),
        *(local(run.scheduled_for), local(run.started_at), local(run.finished_at)),
        *(None if run.duration is None else round(run.duration.total_seconds(), 3), run.exit_code, run.reason),
    )


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(safe_cell, row) for row in rows)
    return text.getvalue()
