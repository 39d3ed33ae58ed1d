"""How a PDF prints a column's values, and how it shares out the page's width."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from jobs.reports.table import as_text

MOST_PLACES = 6
GROUP_FROM = 10_000
# Numbers that name something read wrongly with commas in them.
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|no|code|key|year|zip|phone|account|invoice|number))$|Id$|[号號码碼]$")


def number_texts(name: str, values: Sequence[Any]) -> list[str]:
    """All with the same decimal places, so that they line up."""
    numbers = [None if value is None else _decimal(value) for value in values]
    present = [number for number in numbers if number is not None]
    places = min(max(0, *(-int(number.as_tuple().exponent) for number in present)), MOST_PLACES)
    comma = "," if max(map(abs, present)) >= GROUP_FROM and not IDENTIFIER.search(name) else ""
    return [
        f"{number:.3g}" if number and number.adjusted() < -places else _fixed(number, comma, places)
        for number in numbers
    ]


def _decimal(value: Any) -> Decimal:
    return Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)


def _fixed(number: Decimal | None, comma: str, places: int) -> str:
    return as_text(number) if number is None else f"{number:{comma}.{places}f}"


def share_width(wanted: Sequence[float], available: float) -> list[float]:
    """Narrow columns get all that they want, and the widest ones wrap."""
    if sum(wanted) <= available:
        spare = (available - sum(wanted)) / len(wanted)
        return [width + spare for width in wanted]
    ceiling = available
    for index, width in enumerate(sorted(wanted)):
        ceiling = available / (len(wanted) - index)
        if width > ceiling:
            break
        available -= width
    return [min(width, ceiling) for width in wanted]
