"""What a mask matches, shown live beside the job form's field."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.models import Job, Target
from jobs.models.targets import MAX_TARGETS_FOR_A_RUN
from scheduler_site.pages.lookup import actor

PATHS_SHOWN = 50


@require_safe
def matches(request: HttpRequest) -> HttpResponse:
    mask = request.GET.get("mask", "").strip()
    context: dict[str, object] = {"mask": mask, "most": MAX_TARGETS_FOR_A_RUN}
    try:
        Job._meta.get_field("mask").run_validators(mask)
    except ValidationError as error:
        context["fault"] = error.messages[0]
    else:
        if mask:
            found = Target.matching(mask, actor(request))
            count, paths = found.count(), list(found.values_list("path", flat=True)[:PATHS_SHOWN])
            context |= {"count": count, "paths": paths, "more": count - len(paths)}
    return render(request, "targets/matches.html", context)
