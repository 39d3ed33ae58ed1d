"""Reads and writes of many rows at once.

Building a statement costs the ORM more than the database needs to run it, and thousands of runs may be due in
one second. These few statements are built once; rows still come and go as model instances.
"""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import connection, connections, models

ModelT = TypeVar("ModelT", bound=models.Model)


def is_postgres() -> bool:
    return connection.vendor == "postgresql"


def database_time(ahead: float = 0) -> str:
    """SQL for the database's own clock, which leases use."""
    if is_postgres():
        return f"(statement_timestamp() + interval '{ahead:f} seconds')"
    return f"strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now', '{ahead:+f} seconds')"


def stamp(instant: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(instant)


def among(column: str, ids: Collection[int]) -> str:
    return f"{column} IN ({','.join(f'{number:d}' for number in ids) or 'NULL'})"


def lock(skip: bool = False) -> str:
    """SQLite needs no row locks: a transaction there holds the whole database."""
    return f" FOR NO KEY UPDATE{' SKIP LOCKED' if skip else ''}" if is_postgres() else ""


def rows(sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


@cache
def columns(model: type[models.Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)


@cache
def _converters(model: type[models.Model], vendor: str) -> list[tuple[int, Any, Any]]:
    found = []
    for index, field in enumerate(model._meta.concrete_fields):
        column = field.get_col(model._meta.db_table)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection):
            found.append((index, convert, column))
    return found


def fetch(model: type[ModelT], sql: str, parameters: Sequence[Any] = ()) -> list[ModelT]:
    """Instances from a statement that returns `columns(model)`."""
    database = connections["default"]
    converters = _converters(model, database.vendor)
    names = [field.attname for field in model._meta.concrete_fields]
    found = []
    for row in rows(sql, parameters):
        values = list(row)
        for index, convert, column in converters:
            values[index] = convert(values[index], column, database)
        found.append(model.from_db("default", names, values))
    return found


def select(model: type[ModelT], where: str, suffix: str = "") -> list[ModelT]:
    return fetch(model, f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where} ORDER BY id{suffix}")


def by_id(model: type[ModelT], ids: Collection[int], suffix: str = "") -> dict[int, ModelT]:
    return {row.pk: row for row in select(model, among("id", ids), suffix)} if ids else {}


def _as_json(objects: Sequence[models.Model], names: Sequence[str]) -> str:
    return json.dumps([{name: row.__dict__[name] for name in names} for row in objects], default=datetime.isoformat)


def insert(objects: Sequence[ModelT], replacing_on: Sequence[str] = ()) -> None:
    """Insert rows and set their ids. A row that matches on `replacing_on` is overwritten."""
    if not objects:
        return
    model = type(objects[0])
    names = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    changing = [name for name in names if name not in replacing_on]
    if not is_postgres():
        replace: dict[str, Any] = {"update_conflicts": True, "unique_fields": replacing_on, "update_fields": changing}
        model._default_manager.bulk_create(objects, **(replace if replacing_on else {}))
        return
    table, listed = model._meta.db_table, ", ".join(f'"{name}"' for name in names)
    sql = f"INSERT INTO {table} ({listed}) SELECT {listed} FROM json_populate_recordset(NULL::{table}, %s)"
    if replacing_on:
        sql += f" ON CONFLICT ({', '.join(replacing_on)}) DO UPDATE SET "
        sql += ", ".join(f'"{name}" = EXCLUDED."{name}"' for name in changing)
    for row, (pk,) in zip(objects, rows(f"{sql} RETURNING id", [_as_json(objects, names)]), strict=True):
        row.pk = pk
        row._state.adding = False


def update(objects: Sequence[ModelT], names: Sequence[str]) -> None:
    if not objects:
        return
    meta, database = objects[0]._meta, connections["default"]
    with database.cursor() as cursor:
        if is_postgres():
            changes = ", ".join(f'"{name}" = new."{name}"' for name in names)
            cursor.execute(
                f"UPDATE {meta.db_table} old SET {changes} FROM json_populate_recordset(NULL::{meta.db_table}, %s) new "
                f"WHERE old.id = new.id AND {among('old.id', [row.pk for row in objects])}",
                [_as_json(objects, ["id", *names])],
            )
            return
        fields = [field for field in meta.concrete_fields if field.attname in names]
        changes = ", ".join(f'"{field.column}" = %s' for field in fields)
        cursor.executemany(
            f"UPDATE {meta.db_table} SET {changes} WHERE id = %s",
            [[*(f.get_db_prep_save(getattr(row, f.attname), database) for f in fields), row.pk] for row in objects],
        )
