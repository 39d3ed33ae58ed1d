"""Public holidays from the `holidays` library, which is large and so imported only when a country is named."""

import re
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple


class PublicYear(NamedTuple):
    holidays: dict[date, str]
    make_up_days: frozenset[date]


@cache
def country_names() -> dict[str, str]:
    """By code, in the order of the names."""
    from holidays.registry import COUNTRIES

    names = {code: re.sub(r"(?<=[a-zS])(?=[A-Z][a-z])", " ", name) for name, code, *_ in COUNTRIES.values()}
    return dict(sorted(names.items(), key=lambda item: item[1]))


@lru_cache(maxsize=64)
def region_names(country: str) -> dict[str, str]:
    if country not in country_names():
        return {}
    import holidays

    known = holidays.country_holidays(country)
    return {code: next(iter(aliases), code) for code, aliases in known.get_subdivision_aliases().items()}


def country_code(country: str) -> str:
    code = country.strip().upper()
    if not code:
        return ""
    import holidays

    try:
        if code.isalpha() and len(code) <= 3:
            return str(holidays.country_holidays(code).country)
    except NotImplementedError:
        pass
    raise ValueError(f"No public holidays are known for “{country}”. Use a country code such as GB, JP or US")


def region_code(country: str, region: str) -> str:
    if not region.strip():
        return ""
    if not country:
        raise ValueError("A region needs a country")
    import holidays

    known = holidays.country_holidays(country)
    codes = {code: code for code in known.subdivisions} | known.subdivisions_aliases
    for name, code in codes.items():
        if name.casefold() == region.strip().casefold():
            return code
    raise ValueError(f"{country} has no region “{region}”. It has: {', '.join(known.subdivisions) or 'none'}")


@lru_cache(maxsize=2048)
def public_year(country: str, region: str, year: int) -> PublicYear:
    if not country:
        return PublicYear({}, frozenset())
    import holidays

    # The next year's holidays may be made up for in this one.
    years = [year, min(year + 1, date.max.year)]
    known = holidays.country_holidays(country, subdiv=region or None, years=years, language="en_US")
    return PublicYear(dict(known), frozenset(known.weekend_workdays))
