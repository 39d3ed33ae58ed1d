"""The list of chains, and the page of one."""

from collections import defaultdict
from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.models import Level, User
from execution.models import Run
from jobs.models import AfterJob, Job
from scheduler_site.pages.history import graphs, rows
from scheduler_site.pages.lookup import actor, reach

PAGE_SIZE = 25
MOST_NAMED = 8
RECENT_RUNS = 20


@dataclass
class Chain:
    """Jobs that are linked, directly or through others."""

    size: int
    # The id and name of those that the reader may see, nearest the start first.
    visible: list[tuple[int, str]]

    @property
    def named(self) -> list[tuple[int, str]]:
        return self.visible[:MOST_NAMED]


@require_safe
def chain_list(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    found = [
        chain for chain in _chains(actor(request)) if any(words.lower() in name.lower() for _, name in chain.visible)
    ]
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    latest = Run.objects.filter(job=OuterRef("pk"))
    shown = Job.objects.filter(pk__in=[job_id for chain in page for job_id, _ in chain.named])
    jobs = shown.annotate(
        last_state=Subquery(latest.values("state")[:1]), last_due=Subquery(latest.values("scheduled_for")[:1])
    ).in_bulk()
    listed = [
        {"jobs": named, "size": chain.size, "others": chain.size - len(named)}
        for chain in page
        if (named := [jobs[job_id] for job_id, _ in chain.named if job_id in jobs])
    ]
    return render(request, "history/chains.html", {"page": page, "chains": listed, "q": words})


def _chains(user: User) -> list[Chain]:
    after: dict[int, list[int]] = defaultdict(list)
    beside: dict[int, list[int]] = defaultdict(list)
    for before_id, job_id in AfterJob.objects.values_list("before", "job"):
        after[before_id].append(job_id)
        beside[before_id].append(job_id)
        beside[job_id].append(before_id)
    names = dict(Job.objects.allowing(user).order_by().values_list("id", "name"))
    placed: set[int] = set()
    chains = []
    for job_id in beside:
        if job_id in names and job_id not in placed:
            members = _spread([job_id], beside)
            placed.update(members)
            followers = {later for member in members for later in after[member]}
            in_order = _spread(sorted(set(members) - followers), after)
            chains.append(Chain(len(members), [(member, names[member]) for member in in_order if member in names]))
    return sorted(chains, key=lambda chain: chain.visible[0][1].lower())


def _spread(starts: list[int], neighbours: dict[int, list[int]]) -> list[int]:
    """All that can be reached, nearest first."""
    found, seen = list(starts), set(starts)
    for job_id in found:
        fresh = [other for other in neighbours[job_id] if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


@require_safe
def chain_page(request: HttpRequest, pk: int) -> HttpResponse:
    user, job = actor(request), reach(request, Job, pk)
    context = {
        "job": job,
        "graph": graphs.of_job(job, user),
        "may_edit": job.allows(user, Level.EDIT),
        "runs": rows.for_table(Run.objects.filter(job=job), user)[:RECENT_RUNS],
    }
    return render(request, "history/chain.html", context)


@require_safe
def chain_graph(request: HttpRequest, pk: int) -> HttpResponse:
    graph = graphs.of_job(reach(request, Job, pk), actor(request))
    return render(request, "history/graph_fragment.html", {"graph": graph})
