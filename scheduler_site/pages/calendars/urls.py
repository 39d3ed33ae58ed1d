from django.urls import path

from scheduler_site.pages.calendars import editing, files, listing, year

urlpatterns = [
    path("calendars/", listing.calendars),
    path("calendars/new/", editing.edit),
    path("calendars/regions/", editing.regions),
    path("calendars/<int:pk>/", year.year_view),
    path("calendars/<int:pk>/edit/", editing.edit),
    path("calendars/<int:pk>/delete/", editing.delete),
    path("calendars/<int:pk>/import/", files.import_days),
    path("calendars/<int:pk>/export.csv", files.export, {"extension": "csv"}),
    path("calendars/<int:pk>/export.ics", files.export, {"extension": "ics"}),
]
