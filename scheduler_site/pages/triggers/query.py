"""What the trigger pages read from the query string."""

from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

from jobs.models import Job
from scheduler_site.pages.lookup import ModelT, reach


def named_in_query(request: HttpRequest, model: type[ModelT], level: int) -> ModelT | None:
    """The object that `?job=` or `?trigger=` names."""
    pk = request.GET.get(str(model._meta.model_name))
    if not pk:
        return None
    return reach(request, model, int(pk) if pk.isdecimal() and len(pk) < 19 else 0, level)


def way_back(request: HttpRequest, job: Job) -> str:
    """The page that `?next=` names if it is one of ours, or else the job's."""
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours else f"/jobs/{job.pk}/"
