import json

import pytest

from triggers.schedule import ScheduleError, parse_schedule

from .support import VECTORS, at, coming, timeline_of

ANSWERED = [vector for vector in VECTORS if vector["expect"] != "error"]
REFUSED = [vector for vector in VECTORS if vector["expect"] == "error"]


def test_no_vector_is_lost():
    assert len(VECTORS) == 1178


@pytest.mark.parametrize("vector", ANSWERED, ids=lambda vector: vector["id"])
def test_fires(vector):
    fires = coming(timeline_of(vector), vector["after"], vector.get("count", 5))
    assert [fire.at for fire in fires] == [at(text) for text in vector["expect"]]


@pytest.mark.parametrize("vector", REFUSED, ids=lambda vector: vector["id"])
def test_refused(vector):
    with pytest.raises(ScheduleError) as refusal:
        timeline_of(vector)
    assert refusal.value.field.split(".")[0] in vector
    assert refusal.value.message.endswith(".")


def test_every_schedule_survives_json_and_has_a_sentence():
    for vector in ANSWERED:
        schedule = parse_schedule(vector["schedule"])
        written = json.loads(json.dumps(schedule.to_json()))
        assert written.keys() == vector["schedule"].keys()
        assert parse_schedule(written) == schedule
        assert hash(parse_schedule(written)) == hash(schedule)
        sentence = schedule.describe()
        assert sentence.endswith(".")
        assert not any(sign in sentence for sign in ("*", "?", "#", "  ", ",,", ",.", "None")), sentence
