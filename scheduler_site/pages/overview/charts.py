"""Hours of a forecast, as bars and as shades."""

from dataclasses import dataclass
from datetime import datetime
from math import ceil, sqrt
from urllib.parse import urlencode

from django.utils import timezone

from common.words import plural
from execution.insight.forecast import Hour, Outlook

SHADES = 4


@dataclass(frozen=True)
class Bar:
    hour: Hour
    tick: str
    label: str
    url: str
    percent: int
    shade: int

    @property
    def figure(self) -> str:
        """The number of fires, in the room of four characters."""
        fires = self.hour.fires
        return str(fires) if fires < 1000 else f"{fires / 1000:.0f}k" if fires < 999_500 else f"{fires / 10**6:.0f}M"


def forecast_url(**query: object) -> str:
    return f"/forecast/?{urlencode({name: value for name, value in query.items() if value is not None})}"


def stretch_url(outlook: Outlook, at: datetime, minutes: int, job_id: int | None = None) -> str:
    """`start` counts elapsed minutes from midnight, which tells the two passes of a repeated hour apart."""
    day = timezone.localdate(at)
    start = int((at - outlook.midnight(day)).total_seconds() // 60)
    return forecast_url(view="day", day=day, job=job_id, start=start, minutes=minutes)


def bars(outlook: Outlook, hours: list[Hour], job_id: int | None = None, peak: int = 0) -> list[Bar]:
    peak = peak or max((hour.fires for hour in hours), default=0) or 1
    found = []
    for hour in hours:
        local, share = timezone.localtime(hour.at), hour.fires / peak
        clock = f"{local:%H:%M}"
        label = f"{local:%a} {clock}: {plural(hour.fires, 'fire')}{', with a crowded minute' * hour.crowded}"
        tick = "" if local.hour % 3 else clock if local.hour else f"{local:%a}"
        url = stretch_url(outlook, hour.at, 60, job_id) if hour.fires else ""
        found.append(Bar(hour, tick, label, url, ceil(100 * share), ceil(SHADES * sqrt(share))))
    return found
