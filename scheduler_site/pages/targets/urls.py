from django.urls import path

from scheduler_site.pages.targets import matches

urlpatterns = [path("targets/matches/", matches.matches)]
