from django.urls import path

from scheduler_site.pages.overview import home

urlpatterns = [
    path("", home.home, name="home"),
    path("banners/", home.banners, name="banners"),
]
