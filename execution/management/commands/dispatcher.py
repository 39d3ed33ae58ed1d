from typing import Any

from django.core.management.base import BaseCommand

from execution.broker.app import check_broker
from execution.dispatcher import Dispatcher
from execution.loops import on_stop_signals, release_locks_when_suspended
from execution.startup import check_migrated


class Command(BaseCommand):
    help = "Runs a dispatcher, which records due fires and does the upkeep."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        check_migrated()
        check_broker()
        release_locks_when_suspended()
        dispatcher = Dispatcher()
        on_stop_signals(dispatcher.stopping.set)
        dispatcher.run()
