from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from common.words import listed
from execution.startup import check_migrated
from operations import keys


class Command(BaseCommand):
    help = "Encrypts every stored secret under DUEBELL_SECRET_KEY, opening it with one of DUEBELL_OLD_SECRET_KEYS."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if not set(settings.SECRET_KEY_FALLBACKS) - {settings.SECRET_KEY}:
            raise CommandError("Put the old key in DUEBELL_OLD_SECRET_KEYS and a new one in DUEBELL_SECRET_KEY first.")
        check_migrated()
        rotation = keys.rotate()
        for kind, rows in sorted(rotation.resealed.items()):
            self.stdout.write(f"Encrypted anew: {rows:,} {kind}{'s' * (rows > 1)}")
        if rotation.unreadable:
            raise CommandError(
                f"No key opens the secrets of {listed(rotation.unreadable, most=20)}. Keep the old keys. "
                "Add the missing one to DUEBELL_OLD_SECRET_KEYS or type those secrets anew, and run this again."
            )
        self.stdout.write("Every secret is under the new key. You can now remove DUEBELL_OLD_SECRET_KEYS.")
