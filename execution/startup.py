"""Checks at the start of a part. Each fault is one sentence."""

from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder


def check_database() -> None:
    if connection.vendor != "postgresql":
        connection.ensure_connection()
        return
    # Directly, since the pool would only say that it had waited in vain.
    try:
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        raise OperationalError(error) from None


def check_installed() -> None:
    """Any version will do, so that a backup can be taken just before an upgrade's `migrate`."""
    check_database()
    if not MigrationRecorder(connection).applied_migrations():
        raise ImproperlyConfigured("The database is empty; check DUEBELL_HOME.")


def check_migrated() -> None:
    check_database()
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise ImproperlyConfigured("The database is not up to date; run the command `migrate` first.")
