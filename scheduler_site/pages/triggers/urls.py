from django.urls import path

from scheduler_site.pages.triggers import preview

urlpatterns = [
    path("triggers/preview/", preview.preview, name="trigger-preview"),
    path("triggers/paste/", preview.paste, name="trigger-paste"),
]
