from typing import Any

from django.core.management.base import BaseCommand
from django.utils import timezone

from common.words import plural
from execution.retention import prune


class Command(BaseCommand):
    help = "Deletes history past DUEBELL_KEEP_DAYS or DUEBELL_KEEP_RUNS now. Dispatchers also do so by themselves."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"Pruned {plural(sum(prune(timezone.now())), 'run')}.")
