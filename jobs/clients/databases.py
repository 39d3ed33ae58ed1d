"""Reach users' databases through SQLAlchemy."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jobs.actions.base import Endpoint, StepFailed
from jobs.clients.endpoints import detail
from jobs.clients.interruption import Interruption
from jobs.clients.statements import Statement, bind, split

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, CursorResult

CONNECT_SECONDS = 15
CANCEL_SECONDS = 2
ROWS_AT_ONCE = 1000


def database_url(text: str) -> URL:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError, NoSuchModuleError

    try:
        url = make_url(text.strip())
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        url.get_dialect()
    except NoSuchModuleError:
        raise StepFailed(f"{url.drivername} is not a known kind of database.") from None
    except (ArgumentError, ValueError):
        raise StepFailed("Enter a URL such as postgresql://host:5432/name or sqlite:////path/to/file.db.") from None
    return url


@dataclass(frozen=True)
class Database:
    connection: Connection
    interruption: Interruption

    @property
    def dialect(self) -> str:
        return self.connection.dialect.name

    @property
    def in_own_transaction(self) -> bool:
        """Whether the SQL itself left a transaction open, which SQLAlchemy cannot know."""
        driver: Any = self.connection.connection.driver_connection
        if self.dialect == "postgresql" and hasattr(driver, "info"):
            return bool(driver.info.transaction_status)
        return getattr(driver, "in_transaction", False) is True

    def execute(self, statement: Statement, values: Mapping[str, Any]) -> CursorResult[Any]:
        from sqlalchemy import text

        sql, parameters = bind(statement.sql, values, self.dialect)
        self.interruption.check()
        # A server-side cursor bounds the memory, but needs a transaction and a plain query.
        in_transaction = self.connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT"
        options = {"yield_per": ROWS_AT_ONCE} if statement.only_selects and in_transaction else {}
        return self.connection.execute(text(sql), parameters, execution_options=options)

    def rows(self, result: CursorResult[Any]) -> Iterator[Sequence[Any]]:
        for batch in result.partitions(ROWS_AT_ONCE):
            self.interruption.check()
            yield from batch

    def commit(self) -> None:
        self.interruption.check()
        self.connection.commit()


@contextmanager
def connect(endpoint: Endpoint, interruption: Interruption) -> Iterator[Database]:
    """What is not committed is rolled back, and the database's errors become `StepFailed`."""
    from sqlalchemy.exc import SQLAlchemyError

    with ExitStack() as stack:
        connection = stack.enter_context(_open(endpoint))
        driver: Any = connection.connection.driver_connection
        if hasattr(driver, "cancel_safe"):
            stack.enter_context(interruption.by(lambda: driver.cancel_safe(timeout=CANCEL_SECONDS)))
        elif abort := getattr(driver, "interrupt", None) or getattr(driver, "cancel", None):
            stack.enter_context(interruption.by(abort))
        try:
            yield Database(connection, interruption)
        except (SQLAlchemyError, OverflowError) as error:
            raise StepFailed(f"The database answered: {complaint(error, endpoint)}") from None


def complaint(error: Exception, endpoint: Endpoint) -> str:
    """The driver's own words, without SQLAlchemy's copy of the statement and its values."""
    cause = getattr(error, "orig", None) or error
    diagnosis = getattr(cause, "diag", None)
    parts = (diagnosis.message_primary, diagnosis.message_detail, diagnosis.message_hint) if diagnosis else ()
    return detail(". ".join(part.rstrip(".") for part in parts if part) or cause, endpoint)


def _open(endpoint: Endpoint) -> Connection:
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import SQLAlchemyError

    url = database_url(endpoint.url)
    if url.get_backend_name() == "sqlite":
        # SQLite would make an empty database of a mistyped path.
        if not os.path.isfile(url.database or ""):
            raise StepFailed(f"Could not connect to {endpoint.name}: there is no file {url.database}.")
    else:
        url = url.set(username=endpoint.username or url.username, password=endpoint.secret or None)
    if url.get_backend_name() == "postgresql" and url.get_driver_name() == "psycopg":
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "Duebell", "client_encoding": "utf8"}
        url = url.set(query={**defaults, **url.query})
    try:
        return create_engine(url, poolclass=NullPool, hide_parameters=True).connect()
    except ImportError as error:
        raise StepFailed(f"The driver for {endpoint.name} is not installed: {detail(error)}") from None
    except (SQLAlchemyError, TypeError, ValueError) as error:
        raise StepFailed(f"Could not connect to {endpoint.name}: {complaint(error, endpoint)}") from None


@contextmanager
def query(
    endpoint: Endpoint, sql: str, values: Mapping[str, Any], interruption: Interruption
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The column names and the streamed rows of one query, which cannot change anything."""
    with connect(endpoint, interruption) as database:
        statements = split(sql, database.dialect)
        if len(statements) != 1:
            raise StepFailed(f"The query must be one statement; this is {len(statements)}.")
        if database.dialect == "sqlite":
            database.connection.exec_driver_sql("PRAGMA query_only = ON")
        elif database.dialect in ("postgresql", "mysql", "mariadb", "oracle"):
            database.connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        with database.execute(statements[0], values) as result:
            if not result.returns_rows:
                raise StepFailed("The statement is not a query: it returns no rows.")
            yield list(result.keys()), database.rows(result)
