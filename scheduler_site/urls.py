from django.urls import include, path

from scheduler_site.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/", include("scheduler_site.api.urls")),
    path("", include("scheduler_site.pages.urls")),
]
