"""iCalendar files (RFC 5545): each all-day event is a holiday, on every day and at every repeat."""

import re
import time as clock
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any

import icalendar
from dateutil.rrule import rrulestr

from calendars.files.listing import Listing, exported
from calendars.models import Calendar
from common import tables
from common.tables import refusal, shown
from common.words import listed, plural

YEARS_AHEAD = 10
MAX_EVENTS = 10_000
MAX_SECONDS = 10
WORKING_DAY = "Working day"
# How Apple's and the Chinese holiday feeds mark a make-up working day.
_MAKE_UP = re.compile(r"ALTERNATE-WORKDAY|补班|補班|[(（]班[)）]")
_DAY = timedelta(days=1)


def read(content: bytes, encoding: str) -> Listing:
    lines = [n for n, line in enumerate(content.splitlines(), 1) if b"BEGIN:VEVENT" in line.replace(b"\0", b"").upper()]
    if len(lines) > MAX_EVENTS:
        raise refusal(f"The file has more than the limit of {MAX_EVENTS:,} events.")
    events = _events(content, encoding)
    reader, faults = _Reader(events), []
    for number, event in enumerate(events):
        try:
            reader.add(event)
        except (ValueError, OverflowError, TypeError, AttributeError) as error:
            line = f"Line {lines[number]}" if len(lines) == len(events) else f"Event {number + 1}"
            cause = error if isinstance(error, ValueError) else "Its dates cannot be read."
            faults.append(f"{line}, {shown(_name(event) or 'untitled')}: {cause}")
    if faults:
        raise refusal(*faults)
    return reader.finish()


def _events(content: bytes, encoding: str) -> list[Any]:
    # A long line may be folded in the middle of a character, so it is joined before it is decoded.
    whole = re.sub(rb"\r?\n[ \t]", b"", content) if len(content) <= tables.MAX_BYTES else content
    text = "\n".join(_trimmed(tables.text_of(whole, encoding).strip()))
    if len(re.findall(r"(?im)^BEGIN:", text)) != len(re.findall(r"(?im)^END:", text)):
        raise refusal("The ICS file is not complete: its BEGIN and END lines do not pair up.")
    try:
        # As bytes, since the library may take a string for the path of a file.
        parts = icalendar.Calendar.from_ical(text.encode(), multiple=True)
        return [event for part in parts for event in part.walk("VEVENT")]
    except Exception as error:  # The parser raises many kinds on a damaged file.
        raise refusal(f"The ICS file cannot be read: {str(error)[:200]}") from None


def _trimmed(text: str) -> Iterator[str]:
    """Editors leave spaces at the ends of lines. One before a fold is part of the text."""
    return (line.rstrip(" \t") for line in re.sub(r"\n[ \t]", "", text).split("\n"))


class _Reader:
    def __init__(self, events: list[Any]) -> None:
        self.listing = Listing()
        this_year = date.today().year
        self.first, self.last = date(this_year - 1, 1, 1), date(this_year + YEARS_AHEAD, 12, 31)
        self.deadline = clock.monotonic() + MAX_SECONDS
        self.timed: list[str] = []
        self.cut: list[str] = []
        self.changed_repeats = defaultdict(list)
        for event in events:
            if "RECURRENCE-ID" in event:
                self.changed_repeats[str(event.get("UID"))].append(event)

    def add(self, event: Any) -> None:
        for name, fault in event.errors:
            if name in (None, "DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID", "SUMMARY"):
                raise ValueError(f"{name or 'A line'} cannot be read ({fault[:200]}).")
        if str(event.get("STATUS", "")).strip().upper() == "CANCELLED":
            return
        if "EXRULE" in event or ("RECURRENCE-ID" in event and "RANGE" in event["RECURRENCE-ID"].params):
            raise ValueError("EXRULE and RANGE are not supported. List the exceptions with EXDATE.")
        if "DTSTART" not in event:
            raise ValueError("It has no start date.")
        length = _whole_days(event)
        if length is None:
            self.timed.append(shown(_name(event)))
            return
        name, working = _name(event), _is_working_day(event)
        for start in sorted(self._starts(event)):
            self.listing.add(start, start + (length - 1) * _DAY, "" if working else name, working)
            self._check_time()

    def finish(self) -> Listing:
        notes = self.listing.notes
        if self.timed:
            notes.append(
                f"Left out for not lasting all day: {plural(len(self.timed), 'event')}, {listed(self.timed, 4)}."
            )
        if self.cut:
            notes.append(f"Repeats are taken from {self.first.year} to {self.last.year} only: {listed(self.cut, 4)}.")
        if not self.listing.by_date:
            raise refusal("The file has no all-day event.", *notes)
        return self.listing

    def _starts(self, event: Any) -> set[date]:
        start = event["DTSTART"].dt
        starts = {_day(start, start)}
        if "RECURRENCE-ID" in event:
            return starts
        for rule in _each(event, "RRULE"):
            if _day(start, start) < self.first:
                starts.discard(_day(start, start))
            starts.update(self._repeats(rule, start, _name(event)))
            self._check_time()
        starts.update(_day(entry.dt, start) for dates in _each(event, "RDATE") for entry in dates.dts)
        starts -= {_day(entry.dt, start) for dates in _each(event, "EXDATE") for entry in dates.dts}
        return starts - {
            _day(other["RECURRENCE-ID"].dt, start) for other in self.changed_repeats[str(event.get("UID"))]
        }

    def _repeats(self, rule: Any, start: date, name: str) -> Iterator[date]:
        parts = icalendar.vRecur({key: rule[key] for key in rule if key not in ("BYHOUR", "BYMINUTE", "BYSECOND")})
        if parts.get("FREQ", [""])[0] not in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY"):
            raise ValueError("An all-day event can repeat only daily, weekly, monthly or yearly.")
        if any(parts.get(key, [1])[0] < 1 for key in ("INTERVAL", "COUNT")):
            raise ValueError("INTERVAL and COUNT must be 1 or more.")
        until = _day(parts.pop("UNTIL")[0], start) if "UNTIL" in parts else date.max
        # dateutil looks for a day that never comes until the year 9999. The calendar repeats every 400 years,
        # so the rule is worked out that much nearer to the end.
        shift = (date.max.year - max(self.last.year, start.year)) // 400 * 400
        opening = datetime(start.year + shift, start.month, start.day)
        is_cut = False
        try:
            for found in islice(rrulestr(parts.to_ical().decode(), dtstart=opening), 1_000_000):
                day = date(found.year - shift, found.month, found.day)
                if day > until:
                    break
                is_cut |= not self.first <= day <= self.last
                if day > self.last:
                    break
                if day >= self.first:
                    yield day
        except (ValueError, IndexError) as error:
            raise ValueError(f"Its RRULE cannot be used ({error}).") from None
        self.cut += [shown(name)] * is_cut

    def _check_time(self) -> None:
        if clock.monotonic() > self.deadline:
            raise refusal(f"The file's repeats take more than the limit of {MAX_SECONDS} seconds to work out.")


def _each(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def _name(event: Any) -> str:
    return " ".join(map(str, _each(event, "SUMMARY")[:1]))


def _day(moment: Any, start: date) -> date:
    """The date that it is in the zone of the event's start."""
    if isinstance(moment, tuple):
        moment = moment[0]
    if not isinstance(moment, date):
        raise ValueError(f"{moment} is not a date.")
    if not isinstance(moment, datetime):
        return moment
    zone = getattr(start, "tzinfo", None)
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).date()


def _whole_days(event: Any) -> int | None:
    """How many days it lasts; None if it is an appointment. The end is not part of it."""
    start = event["DTSTART"].dt
    end = event["DTEND"].dt if "DTEND" in event else start + event["DURATION"].dt if "DURATION" in event else start
    days = (_day(end, start) - _day(start, start)).days
    if isinstance(start, datetime):
        ends_at = (
            (end.astimezone(start.tzinfo) if start.tzinfo else end).time() if isinstance(end, datetime) else time()
        )
        if start.time() != time() or time() < ends_at < time(23, 59):
            if str(event.get("X-MICROSOFT-CDO-ALLDAYEVENT")).upper() == "TRUE":
                raise ValueError(
                    "It is marked as lasting all day, but does not start at midnight, so its day is unclear."
                )
            return None
        days += ends_at != time()
    return days or 1


def _is_working_day(event: Any) -> bool:
    categories = [str(name).casefold() for each in _each(event, "CATEGORIES") for name in getattr(each, "cats", [])]
    marks = f"{_name(event)} {event.get('X-APPLE-SPECIAL-DAY', '')}"
    return WORKING_DAY.casefold() in categories or bool(_MAKE_UP.search(marks))


def to_ics(calendar: Calendar, years: range | None = None) -> bytes:
    file, now = icalendar.Calendar(), datetime.now(UTC)
    file.add("prodid", "-//Duebell//Calendar//EN")
    file.add("version", "2.0")
    file.add("x-wr-calname", calendar.name)
    for day, name, working in exported(calendar, years):
        event = icalendar.Event()
        event.add("uid", f"{day.isoformat()}-calendar-{calendar.pk}@duebell")
        event.add("dtstamp", now)
        event.add("dtstart", day)
        if day < date.max:
            event.add("dtend", day + _DAY)
        if name or working:
            event.add("summary", name or WORKING_DAY)
        event.add("categories", [WORKING_DAY if working else "Holiday"])
        event.add("transp", "TRANSPARENT")
        file.add_component(event)
    return bytes(file.to_ical())
