from django.urls import path

from scheduler_site.pages.targets import editing, listing, matches

urlpatterns = [
    path("targets/", listing.targets),
    path("targets/new/", editing.edit),
    path("targets/matches/", matches.matches),
    path("targets/import/", editing.import_file),
    path("targets/export.csv", listing.export),
    path("targets/<int:pk>/", listing.detail),
    path("targets/<int:pk>/edit/", editing.edit),
    path("targets/<int:pk>/delete/", editing.delete),
]
