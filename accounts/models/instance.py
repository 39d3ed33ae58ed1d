from django.conf import settings
from django.db import models


class Instance(models.Model):
    """The one row of facts about this installation."""

    # Where `web` last listened. Workers need it for the links in alerts when DUEBELL_BASE_URL is not set.
    address = models.TextField(default="http://127.0.0.1:8000")

    @classmethod
    def link(cls, path: str) -> str:
        return (settings.BASE_URL or (cls.objects.first() or cls()).address) + path
