"""Run SQL statements."""

from collections.abc import Mapping
from typing import Annotated, Any

from django import forms

from jobs.actions.base import Action, ActionConfig, ConfigForm, Context, Endpoint, StepFailed, StepResult
from jobs.actions.fields import MAX_CODE_BYTES, code_field, counted, text_rule
from jobs.clients import databases
from jobs.clients.endpoints import required_endpoint
from jobs.clients.interruption import Interruption, until_stopped
from jobs.clients.statements import Statement, split
from jobs.reports.table import as_text

LOGGED_ROWS = 20


class SqlConfig(ActionConfig):
    sql: Annotated[str, text_rule(MAX_CODE_BYTES)]
    autocommit: bool = False
    confirm: bool = False


class SqlForm(ConfigForm):
    sql = code_field(
        "SQL", "Statements separated by semicolons, run in one transaction. Write :name for a parameter's value."
    )
    autocommit = forms.BooleanField(
        label="Run without a transaction",
        required=False,
        help_text="For VACUUM and the like. A failure then leaves the earlier statements done.",
    )
    confirm = forms.BooleanField(
        label="Ask for confirmation",
        required=False,
        help_text="Each job that uses this task must answer OK or Cancel beforehand.",
    )


class Sql(Action[SqlConfig]):
    name = "sql"
    label = "SQL"
    config_model = SqlConfig
    form = SqlForm
    connection_kind = "database"
    connection_required = True

    def confirmation(self, config: SqlConfig) -> str:
        return "This SQL may change or delete data. Run it?" if config.confirm else ""

    def run(self, config: SqlConfig, context: Context) -> StepResult:
        endpoint, values = required_endpoint(context), context.values
        log: list[str] = []
        try:
            summary = until_stopped(lambda signal: _run_all(config, endpoint, values, log, signal), context.stop)
        finally:
            context.write("".join(f"{line}\n" for line in list(log)))
        return StepResult(summary)


def _run_all(
    config: SqlConfig, endpoint: Endpoint, values: Mapping[str, Any], log: list[str], interruption: Interruption
) -> str:
    from sqlalchemy.exc import SQLAlchemyError

    with databases.connect(endpoint, interruption) as database:
        statements = split(config.sql, database.dialect)
        if not statements:
            raise StepFailed("The SQL holds no statement.")
        if config.autocommit:
            database.connection.execution_options(isolation_level="AUTOCOMMIT")
        else:
            _begin(database, statements)
        changed = 0
        for statement in statements:
            try:
                changed += _run_one(database, statement, values, log)
            except SQLAlchemyError as error:
                complaint = databases.complaint(error, endpoint)
                raise StepFailed(f"The statement at line {statement.line} failed: {complaint}") from None
        if not config.autocommit:
            database.commit()
        elif database.in_own_transaction:
            raise StepFailed("The SQL began a transaction and did not commit it, so that part was rolled back.")
    return f"Ran {counted(len(statements), 'statement')}, changing {counted(changed, 'row')}."


def _begin(database: databases.Database, statements: list[Statement]) -> None:
    for statement in statements:
        if statement.controls_transaction and len(statements) > 1:
            raise StepFailed(
                f"Line {statement.line} has {statement.words[0]}, but the statements already run in one transaction. "
                "Remove it, or choose to run without a transaction."
            )
    if database.dialect == "sqlite":
        # Python's driver would begin only at the first INSERT, UPDATE or DELETE, leaving a CREATE or DROP outside.
        reading = all(statement.only_selects for statement in statements)
        database.connection.exec_driver_sql("BEGIN" if reading else "BEGIN IMMEDIATE")


def _run_one(database: databases.Database, statement: Statement, values: Mapping[str, Any], log: list[str]) -> int:
    """Return the number of rows changed."""
    with database.execute(statement, values) as result:
        if result.returns_rows:
            shown, count = [" | ".join(result.keys())], 0
            for count, row in enumerate(database.rows(result), 1):
                if count <= LOGGED_ROWS:
                    shown.append(" | ".join(map(as_text, row)))
        else:
            shown, count = [], max(result.rowcount, 0)
    log += [f"Line {statement.line}: {statement.words[0]}, {counted(count, 'row')}", *shown]
    return count if statement.changes_rows else 0
