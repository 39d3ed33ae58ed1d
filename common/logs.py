"""Log formats. A record about a run carries its id: `logger.info(..., extra={"run": id})`."""

import json
import logging
from datetime import UTC, datetime


def _stamp(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run = f" run={record.run}" if hasattr(record, "run") else ""
        return f"{_stamp(record)} {record.levelname} {record.name}{run} {super().format(record)}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": _stamp(record), "level": record.levelname, "logger": record.name}
        if hasattr(record, "run"):
            entry["run"] = record.run
        return json.dumps({**entry, "message": super().format(record)})
