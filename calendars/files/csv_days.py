"""A row for each day, or for each span of days, with or without a header."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import NamedTuple

from calendars.days import MAX_DATES
from calendars.files.listing import Listing, exported
from calendars.models import Calendar
from common import tables, typed
from common.tables import Row, heading, refusal, shown

_HEADINGS = {
    "date": ("date", "dates", "holiday date", "start", "start date", "from", "first day", "datum", "日期", "日付"),
    "last": ("end", "end date", "to", "until", "last day"),
    "name": ("name", "holiday name", "holiday", "title", "subject", "summary", "description", "名称", "名前"),
    "type": ("type", "kind", "day type", "status"),
}
_WORKING = re.compile(r"(forced |make up )?(work(ing)?( ?day)?|business day|open)|补班|班")
_NOT_WORKING = re.compile(r"(\w+ )*holiday|public|bank|national|(day )?off|closed|non ?working( day)?|休")
_FLAG_HEADING = re.compile(r"holiday|work|business|closed|open|\boff|isoff")
_FLAGS = {"yes", "y", "true", "1", "x", "no", "n", "false", "0"}
_MONTH = "|".join(name[:3] for name in typed.MONTHS)
# Wider than what can be read, so that a faulty date in the first row is reported and not taken for a title.
_LIKE_A_DATE = re.compile(
    rf"(?i)((mon|tue|wed|thu|fri|sat|sun)\w*\W+)?"
    rf"(\d+ ?[-/.年] ?\d+[^,;|\t]*|\d{{5,8}}|(\d+\w*\W+(of )?({_MONTH})\w*|({_MONTH})\w*\W+\d+\w*)\W+\d+[\d: ]*)"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d{4}")


class _Entry(NamedTuple):
    line: int
    date: str
    last: str
    name: str
    type: str
    fault: str


def read(text: str, day_first: bool | None) -> Listing:
    listing = Listing()
    entries = _under_a_header(text, listing.notes) or _with_no_header(text, listing.notes)
    if day_first is None:
        day_first = _order_shown_by(entries)
    faults = []
    for entry in entries:
        try:
            if entry.fault:
                raise ValueError(entry.fault)
            first = _date(entry.date, day_first)
            listing.add(first, _date(entry.last, day_first) if entry.last else first, entry.name, _working(entry.type))
        except ValueError as error:
            faults.append(f"Line {entry.line}: {error}")
    if faults:
        raise refusal(*faults)
    return listing


def _under_a_header(text: str, notes: list[str]) -> list[_Entry]:
    table = tables.read_table(text, lambda cell: heading(cell) in _HEADINGS["date"], MAX_DATES)
    if table is None:
        return []
    header, *rows = table.rows
    if not rows:
        raise refusal("The file has a header, but lists no day.")
    names = [heading(cell) for cell in header.cells]
    columns = [next((names.index(name) for name in known if name in names), None) for known in _HEADINGS.values()]
    if twice := [names[column] for column in columns if column is not None and names.count(names[column]) > 1]:
        raise refusal(f"Line {header.line}: two columns are called {shown(twice[0])}.")
    if dated := [row for row in table.titles if _LIKE_A_DATE.fullmatch(row.cells[0])]:
        raise refusal(f"Line {dated[0].line} holds a date, but the header comes only on line {header.line}.")
    _refuse_flags(header, rows)
    notes += table.notes()
    notes += [
        f"The column {shown(cell)} is not used." for at, cell in enumerate(header.cells) if cell and at not in columns
    ]
    entries = []
    for row in rows:
        if row.cells != header.cells:
            first, last, name, kind = map(row.cell, columns)
            too_wide = "It has more cells than the header. Put a name with a comma in quotation marks."
            entries.append(_Entry(row.line, first, last, name, kind, too_wide * (len(row.cells) > len(names))))
    return entries


def _refuse_flags(header: Row, rows: list[Row]) -> None:
    """Every row counts as a holiday, which would turn a column of yes and no into its opposite."""
    for column, title in enumerate(header.cells):
        values = {heading(row.cell(column)) for row in rows} - {"", heading(title)}
        if _FLAG_HEADING.search(heading(title)) and values and values <= _FLAGS:
            raise refusal(
                f"Line {header.line}: the column {shown(title)} holds yes and no. "
                "Call it “type”, and write “holiday” or “working day” in it."
            )


def _with_no_header(text: str, notes: list[str]) -> list[_Entry]:
    table = tables.read_table(text, _LIKE_A_DATE.fullmatch, MAX_DATES)
    if table is None:
        raise refusal("No date was found. Give an ICS file, or a CSV file with a row such as 2027-12-24,Christmas Eve.")
    notes += table.notes()
    column = next(at for at, cell in enumerate(table.rows[0].cells) if _LIKE_A_DATE.fullmatch(cell))
    return [_by_content(row, column) for row in table.rows]


def _by_content(row: Row, column: int) -> _Entry:
    others = [cell for at, cell in enumerate(row.cells) if cell and at != column and not _is_weekday(cell)]
    kind = ""
    if others and (
        _WORKING.fullmatch(heading(others[-1])) or (others[1:] and _NOT_WORKING.fullmatch(heading(others[-1])))
    ):
        kind = others.pop()
    unclear = len(others) > 1 or any(map(_LIKE_A_DATE.fullmatch, others))
    fault = "It is not clear what its cells mean. Add a header that names them: date, end, name, type."
    return _Entry(row.line, row.cell(column), "", "".join(others), kind, fault * unclear)


def _is_weekday(cell: str) -> bool:
    return any(heading(cell) in (name, name[:3]) for name in typed.WEEKDAYS)


def _order_shown_by(entries: Sequence[_Entry]) -> bool | None:
    """A date such as 25/12/2027 settles the order of all the others, unless another contradicts it."""
    found = (_DAY_AND_MONTH.search(cell) for entry in entries for cell in (entry.date, entry.last))
    pairs = [(int(match[1]), int(match[2])) for match in found if match]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def _date(cell: str, day_first: bool | None) -> date:
    if not cell:
        raise ValueError("The date is missing.")
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        raise ValueError(
            f"{shown(cell)} is a spreadsheet's number for a day. Format the column as dates, and save again."
        )
    found = typed.parse_datetime(cell, day_first)
    if not isinstance(found, datetime):
        return found
    if found.time() != time():
        raise ValueError(f"{shown(cell)} has a time of day, but a calendar holds whole days. Give the date alone.")
    return found.date()


def _working(cell: str) -> bool:
    if _WORKING.fullmatch(heading(cell)):
        return True
    if cell and not _NOT_WORKING.fullmatch(heading(cell)):
        raise ValueError(f"The type {shown(cell)} is not known. Write “holiday” or “working day”.")
    return False


def to_csv(calendar: Calendar, years: range | None = None) -> bytes:
    rows = [(day, name, "working day" if working else "holiday") for day, name, working in exported(calendar, years)]
    return tables.write_table([("date", "name", "type"), *rows])
