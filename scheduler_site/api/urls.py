from django.urls import include, path
from rest_framework.routers import SimpleRouter

from scheduler_site.api.routes import calendars, jobs, library, people, runs, schedules, targets, triggers

_VIEWS = {
    "jobs": jobs.Jobs,
    "triggers": triggers.Triggers,
    "schedules": schedules.Schedules,
    "runs": runs.Runs,
    "tasks": library.Tasks,
    "conditions": library.Conditions,
    "connections": library.Connections,
    "calendars": calendars.Calendars,
    "targets": targets.Targets,
    "users": people.Users,
    "teams": people.Teams,
}

router = SimpleRouter()
for prefix, view in _VIEWS.items():
    router.register(prefix, view, basename=prefix)

app_name = "api"
urlpatterns = [path("v1/", include(router.urls))]
