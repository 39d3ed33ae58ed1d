"""The matcher works on bits; here it is checked against a literal reading, one way and one instant at a time."""

from datetime import timedelta
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triggers.schedule import ScheduleError

from .support import at, build, scf, times

UNITS = {
    "MY": (1, 12, lambda t: t.month),
    "WY": (1, 53, lambda t: t.isocalendar().week),
    "WM": (1, 5, lambda t: (t.day - 1) // 7 + 1),
    "DY": (1, 366, lambda t: t.timetuple().tm_yday),
    "DM": (1, 31, lambda t: t.day),
    "DW": (1, 7, lambda t: t.isoweekday()),
    "H": (0, 23, lambda t: t.hour),
}
BEGINS = {"MY": lambda t: t.day == 1, "WY": lambda t: t.weekday() == 0, "WM": lambda t: t.day % 7 == 1}


@st.composite
def steps(draw):
    """An interval as its text and its ways of matching."""
    unit = draw(st.sampled_from(list(UNITS)))
    low, high, _ = UNITS[unit]
    start, step = draw(st.integers(low, low + 2)), draw(st.integers(1, 3))
    stop = draw(st.integers(start + 1, high + 1))
    return f"{unit} {start} {'*' if stop > high else stop} {step}", [[(unit, range(start, stop, step))]]


@st.composite
def groups(draw, inner):
    sign, parts = draw(st.sampled_from("&|")), draw(st.lists(inner, min_size=1, max_size=3))
    all_ways = [ways for _, ways in parts]
    if sign == "|":
        ways = [way for own in all_ways for way in own]
    else:
        ways = [[step for way in chosen for step in way] for chosen in product(*all_ways)]
    return f"{sign} {len(parts)} {' '.join(text for text, _ in parts)}", ways


def fires_at(moment, way):
    finest = max((unit for unit, _ in way), key=list(UNITS).index)
    begins = finest == "H" or (moment.hour == 0 and BEGINS.get(finest, bool)(moment))
    return begins and all(UNITS[unit][2](moment) in values for unit, values in way)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.recursive(steps(), groups, max_leaves=6), st.integers(2026, 2033))
def test_fires_are_where_some_way_matches_and_its_finest_unit_begins(interval, year):
    text, ways = interval
    hours = [at(f"{year}-12-20") + timedelta(hours=hour) for hour in range(50 * 24)]
    found = [fire.at for fire in build(scf(text), "2020-01-01").entries(hours[0], hours[-1])]
    assert found == [hour for hour in hours[1:] if any(fires_at(hour, way) for way in ways)]


def test_more_ways_than_could_be_listed():
    interval = "& 120" + "".join(f" | 2 H {n % 24} {n % 24 + 1} * MH {n % 30} * *" for n in range(120))
    assert times(build(scf(interval)), "2027-01-01", 2) == ["2027-01-01 00:29", "2027-01-01 00:30"]


def test_256_steps_that_name_single_dates():
    interval = "| 128" + "".join(f" & 2 Y {2030 + 2 * n} {2031 + 2 * n} * DY {n + 1} {n + 2} *" for n in range(128))
    found = times(build(scf(interval)), "2027-01-01", 200)
    assert (len(found), found[1]) == (128, "2032-01-02 00:00")


@pytest.mark.parametrize("contradiction", ["S 1 2 * S 3 4 *", "MY 2 3 * DM 31 * *"])
def test_a_search_that_would_take_minutes_is_refused(contradiction):
    years = "".join(f" Y {n} * {n + 2}" for n in range(250))
    with pytest.raises(ScheduleError, match="too intricate"):
        build(scf(f"& 3 | 250{years} {contradiction}")).next_fire(at("2027-01-01"))


def test_milliseconds_of_several_branches_interleave():
    timeline = build(scf("| 3 MS 250 * 500 & 2 S 1 2 * MS 500 501 * S * * 2"))
    found = [fire.at - at("2027-01-01") for fire in timeline.entries(at("2027-01-01"), at("2027-01-01T00:00:02"))]
    assert found == [timedelta(milliseconds=value) for value in (250, 750, 1250, 1500, 1750, 2000)]
    assert timeline.count_between(at("2027-01-01"), at("2027-01-02")) == 86400 * 2 + 1440 + 43200


def test_a_branch_that_never_matches_does_not_hide_a_distant_one():
    assert times(build(scf("| 2 & 2 S 1 2 * S 3 4 * Y 2099 2100 *")), "2027-01-01") == ["2099-01-01 00:00"]


def test_a_period_counts_from_the_start_stamp_and_includes_the_end_stamp():
    timeline = build(scf("S * * 90", "20270102080010000 20270102080310000"))
    assert times(timeline, "2027-01-01") == [f"2027-01-02 {t}" for t in ("08:00:10", "08:01:40", "08:03:10")]


def test_32_levels_are_allowed():
    assert times(build(scf("& 1 " * 32 + "H 9 10 *")), "2027-01-01", 1) == ["2027-01-01 09:00"]
