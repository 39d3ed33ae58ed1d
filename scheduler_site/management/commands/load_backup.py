from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from common.words import plural
from execution.startup import check_database
from scheduler_site.backups import load_into_postgres


class Command(BaseCommand):
    help = "Loads a backup of the embedded set-up into the empty PostgreSQL database of DUEBELL_DATABASE_URL."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DUEBELL_DATABASE_URL first. The embedded set-up takes a backup as DUEBELL_HOME.")
        check_database()
        call_command("migrate", verbosity=0, skip_checks=True)
        self.stdout.write(f"Loaded {plural(load_into_postgres(folder), 'row')}.")
