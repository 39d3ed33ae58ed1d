from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from execution.insight.queue import queue
from scheduler_site.pages.lookup import actor


@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    found = queue(actor(request), timezone.now())
    workers = {worker.id: worker.name for worker in found.workers}
    context = {
        "queue": found,
        "running": [(place, workers.get(place.worker_id or 0, "")) for place in found.running],
        "slots": sum(worker.slots for worker in found.workers),
        "unserved": sum(pool.queued for pool in found.pools if not pool.workers),
    }
    return render(request, "overview/queue.html", context)
