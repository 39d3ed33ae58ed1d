from django.urls import path

from scheduler_site.pages.library import connections, parts, pickers

urlpatterns = [
    path("choices/", pickers.choices),
    path("tasks/", parts.task_list),
    path("tasks/new/", parts.task_form),
    path("tasks/<int:pk>/", parts.task_page),
    path("tasks/<int:pk>/edit/", parts.task_form),
    path("tasks/<int:pk>/delete/", parts.task_delete),
    path("conditions/", parts.condition_list),
    path("conditions/new/", parts.condition_form),
    path("conditions/<int:pk>/", parts.condition_page),
    path("conditions/<int:pk>/edit/", parts.condition_form),
    path("conditions/<int:pk>/test/", parts.condition_test),
    path("conditions/<int:pk>/delete/", parts.condition_delete),
    path("connections/", connections.connection_list),
    path("connections/new/", connections.connection_form),
    path("connections/<int:pk>/", connections.connection_page),
    path("connections/<int:pk>/edit/", connections.connection_form),
    path("connections/<int:pk>/test/", connections.connection_test),
    path("connections/<int:pk>/delete/", connections.connection_delete),
]
