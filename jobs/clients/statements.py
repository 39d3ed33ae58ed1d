"""Find the statements and the `:name` parameters of SQL, leaving quoted text and comments alone."""

import re
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from jobs.actions.base import StepFailed

MOST_NESTED_COMMENTS = 8
QUOTED = r"""'[^']*(?:'|\Z)|"[^"]*(?:"|\Z)"""
ESCAPED = r"'(?:[^'\\]|\\.|'')*+(?:'|\Z)"
DIALECT_QUOTED = {
    "postgresql": rf"\bE{ESCAPED}|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)|{QUOTED}",
    "sqlite": rf"{QUOTED}|`[^`]*(?:`|\Z)|\[[^\]]*(?:\]|\Z)",
    "mysql": rf"{ESCAPED}|{QUOTED}|`[^`]*(?:`|\Z)",
}
NAME = r"[^\W\d]\w*"
MEMBERSHIP = rf"\b(?P<negated>NOT\s+)?IN\s*(?::(?P<bare>{NAME})|\(\s*:(?P<bracketed>{NAME})\s*\))"
PARAMETER = rf"(?<![:\w]):(?P<name>{NAME})"
# Where a procedure's body ends is known only for these; other databases get the text whole.
SPLIT_DIALECTS = ("postgresql", "sqlite")


@dataclass(frozen=True)
class Statement:
    sql: str
    line: int
    words: tuple[str, ...]

    @property
    def controls_transaction(self) -> bool:
        if self.words[0] == "ROLLBACK":
            return "TO" not in self.words
        return self.words[0] in ("BEGIN", "START", "COMMIT", "END", "ABORT")

    @property
    def changes_rows(self) -> bool:
        verbs = self.words if self.words[0] == "WITH" else self.words[:1]
        return self.words[0] == "REPLACE" or not {"INSERT", "UPDATE", "DELETE", "MERGE"}.isdisjoint(verbs)

    @property
    def only_selects(self) -> bool:
        is_query = self.words[0] in ("SELECT", "WITH", "VALUES", "TABLE", "(")
        return is_query and "INTO" not in self.words and not self.changes_rows


def _tokens(dialect: str, wanted: str) -> re.Pattern[str]:
    quoted = DIALECT_QUOTED.get("mysql" if dialect == "mariadb" else dialect, QUOTED)
    block = r"/\*.*?(?:\*/|\Z)"
    for _ in range(MOST_NESTED_COMMENTS if dialect == "postgresql" else 0):
        block = rf"/\*(?:{block}|(?!\*/).)*+(?:\*/|\Z)"
    return re.compile(rf"(?P<comment>--[^\n]*|{block})|(?P<quoted>{quoted})|{wanted}", re.DOTALL | re.IGNORECASE)


def split(sql: str, dialect: str) -> list[Statement]:
    statements: list[Statement] = []
    words: list[str] = []
    start = 0

    def close(end: int) -> None:
        if words:
            statements.append(Statement(sql[start:end].strip(), sql.count("\n", 0, start) + 1, tuple(words)))
            words.clear()

    for token in _tokens(dialect, rf"(?P<end>;)|:?{NAME}|\S").finditer(sql):
        if token["end"]:
            if words and _ends_statement(sql[start : token.end()], words, dialect):
                close(token.start())
        elif not token["comment"]:
            start = start if words else token.start()
            words.append("'" if token["quoted"] else token[0].upper())
    close(len(sql))
    return statements


def _ends_statement(text: str, words: list[str], dialect: str) -> bool:
    if dialect == "sqlite":
        return sqlite3.complete_statement(text)
    if dialect == "postgresql" and "ATOMIC" in words and "BEGIN" in words:
        return words.count("END") > words.count("CASE")
    return dialect in SPLIT_DIALECTS


def bind(sql: str, values: Mapping[str, Any], dialect: str) -> tuple[str, dict[str, Any]]:
    """Rewrite a statement for SQLAlchemy's `text()`, with a parameter for each value and each member of a list."""
    bound: dict[str, Any] = {}

    def members(name: str) -> list[str]:
        if name not in values:
            raise StepFailed(f"The SQL uses :{name}, but there is no parameter of that name.")
        items = values[name] if isinstance(values[name], list | tuple) else [values[name]]
        prefix = f"p{list(values).index(name)}"
        named = {f"{prefix}_{index}": _adapt(item, dialect) for index, item in enumerate(items)}
        bound.update(named)
        return [f":{key} " for key in named]  # the space keeps a following ::cast apart

    def rewrite(token: re.Match[str]) -> str:
        if token["name"]:
            return ", ".join(members(token["name"])) or "NULL"
        if name := token["bare"] or token["bracketed"]:
            return _membership(members(name), bool(token["negated"]), dialect)
        return token[0].replace(":", r"\:")

    return _tokens(dialect, f"{MEMBERSHIP}|{PARAMETER}|:").sub(rewrite, sql), bound


def _membership(members: list[str], negated: bool, dialect: str) -> str:
    if not members and dialect == "postgresql":
        return "<> ALL('{}')" if negated else "= ANY('{}')"
    return f"{'NOT ' if negated else ''}IN ({', '.join(members) or 'SELECT NULL WHERE 1 = 0'})"


def _adapt(value: Any, dialect: str) -> Any:
    """SQLite has no decimals or dates: it compares numbers, and dates as ISO text."""
    if dialect != "sqlite":
        return value
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date) else value
