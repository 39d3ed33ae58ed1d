"""The durations of a job's latest runs, as bars."""

from statistics import median
from typing import Any

from execution.models import Run, State
from jobs.models import Job

MOST_BARS = 60
_FEWEST_SLOTS = 20
# A job may have skipped a million fires; only so many records are looked at.
_MOST_RECORDS = 500
_SHORTEST_BAR = 2


def durations(job: Job) -> dict[str, Any] | None:
    """Positions and sizes are percentages of the plot."""
    records = Run.objects.filter(job=job).values_list("pk", "state", "started_at", "finished_at")[:_MOST_RECORDS]
    ran = [
        {"pk": pk, "state": state, "at": start, "seconds": max(0, (end - start).total_seconds())}
        for pk, state, start, end in records
        # A skipped run only read its conditions, and would drag the median down.
        if start and end and state != State.SKIPPED
    ]
    bars: list[dict[str, Any]] = ran[:MOST_BARS][::-1]
    if not bars:
        return None
    longest, slot = max(bar["seconds"] for bar in bars), 100 / max(len(bars), _FEWEST_SLOTS)
    for place, bar in enumerate(bars):
        height = max(_SHORTEST_BAR, 100 * bar["seconds"] / (longest or 1))
        x = 100 - slot * (len(bars) - place - 0.25)
        bar |= {"x": f"{x:.2f}", "middle": f"{x + slot * 0.375:.2f}"}
        bar |= {"y": f"{100 - height:.2f}", "height": f"{height:.2f}"}
    return {
        "bars": bars,
        "width": f"{slot * 0.75:.2f}",
        "longest": longest,
        "half": longest / 2,
        "median": median(bar["seconds"] for bar in bars),
    }
