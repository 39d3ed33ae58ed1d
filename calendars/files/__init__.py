"""Calendars as ICS and CSV files. To import one, give `merged(calendar, read_days(content))` to `save_calendar`."""

import re

from calendars.files import csv_days, ics_days
from calendars.files.csv_days import to_csv
from calendars.files.ics_days import to_ics
from calendars.files.listing import ListedDay, Listing, merged
from common import tables

__all__ = ["ListedDay", "Listing", "merged", "read_days", "to_csv", "to_ics"]


def read_days(content: bytes, *, day_first: bool | None = None, encoding: str = "") -> Listing:
    """Read either format. `day_first` settles dates like 01/02/2027. Raises `ValidationError` on `file`."""
    if re.search(rb"(?i)BEGIN:V(CALENDAR|EVENT)", content[:4000].replace(b"\0", b"")):
        return ics_days.read(content, encoding)
    return csv_days.read(tables.text_of(content, encoding), day_first)
