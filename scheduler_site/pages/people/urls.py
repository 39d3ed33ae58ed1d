from django.urls import path

from scheduler_site.pages.people import entrance

urlpatterns = [
    path("sign-in/", entrance.SignIn.as_view(), name="sign-in"),
    path("sign-out/", entrance.sign_out, name="sign-out"),
    path("setup/<str:token>/", entrance.setup, name="setup"),
    path("welcome/<int:pk>/<str:token>/", entrance.welcome, name="welcome"),
]
