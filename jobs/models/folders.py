from django.db import models

from accounts.models import Shared
from common.validation import one_line
from jobs.models.paths import with_ancestors


def clean_folder(path: str) -> str:
    return "/".join(filter(None, (segment.strip() for segment in path.split("/"))))


class Folder(Shared):
    """A folder is a path on jobs. It gets a row only to carry grants."""

    path = models.CharField(max_length=250, validators=[one_line])

    class Meta:
        ordering = ["path"]
        constraints = [models.UniqueConstraint(fields=["owner", "path"], name="folder_path_for_owner")]

    def __str__(self) -> str:
        return self.path

    def inherits_from(self) -> list["Folder"]:
        return list(Folder.objects.filter(owner=self.owner_id, path__in=with_ancestors(self.path, "/")[:-1]))
