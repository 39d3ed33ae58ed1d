"""Month-end close in London: a fan-out, a join, a failure, a deadline and a colleague's rerun."""

from datetime import time

import pytest

from execution.models import Run
from operations.calendars import save_calendar
from operations.sharing import grant
from operations.tasks import save_condition
from tests.alerts.support import Clock, mail_server, subjects, text_of
from tests.api.conftest import Caller
from tests.support import make

HOLIDAYS = ["2027-01-01", "2027-03-26", "2027-03-29", "2027-05-03", "2027-05-31", "2027-08-30"]
DAY_31 = {"kind": "monthly", "days": [31], "if_missing": "last_day", "times": ["22:00"]}
WORKING_DAY_3 = {"kind": "monthly", "working_days": [3], "times": ["07:00"]}


class Books:
    """Each job appends its name and its period to a ledger. `ap` fails while the file `broken` exists."""

    def __init__(self, folder):
        self.finance = make.user("finance", trusted=True, timezone="Europe/London")
        self.ledger, self.broken = folder / "ledger", folder / "broken"
        self.ledger.touch()
        calendar = save_calendar(self.finance, None, {"name": "London", "holidays": HOLIDAYS})
        self.london = {"timezone": "Europe/London", "calendar": calendar.pk}
        consolidate = self._job("consolidate", join=True, deadline_time=time(6))
        then = [{"job": consolidate}]
        self.ap = self._job("ap", f"! test -e {self.broken}", after_jobs=then, retries=2, retry_seconds=60)
        parts = [self._job("ar", after_jobs=then), self.ap, self._job("payroll", after_jobs=then)]
        self.close = self._job(
            "close", arguments={"period": "{{ month }}"}, after_jobs=[{"job": part} for part in parts]
        )
        consolidated = {"name": "consolidated", "source": "job", "job": consolidate, "value": "succeeded"}
        condition = save_condition(self.finance, None, consolidated)
        self.board_pack = self._job("board-pack", conditions=[{"condition": condition}])

    def _job(self, name, ending="true", **data):
        script = f'echo "{name} $PARAM_PERIOD" | tee -a {self.ledger}; {ending}'
        task = make.task(self.finance, script, parameters=[{"name": "period", "type": "text"}])
        return make.job(self.finance, name=name, tasks=[task], **data)

    def entries(self):
        return sorted(line.strip() for line in self.ledger.read_text().splitlines())


@pytest.fixture
def books(db, tmp_path):
    return Books(tmp_path)


def test_the_previews_move_round_weekends_and_holidays(books):
    def preview(schedule, after, count, **more):
        request = {"schedule": schedule, "after": after, "count": count, **books.london, **more}
        return Caller(books.finance).post("schedules/preview/", request, 200)["fires"]

    closes = preview(DAY_31, "2027-01-01T00:00:00Z", 8, holiday_action="before")
    days = ["01-29", "02-26", "03-31", "04-30", "05-28", "06-30", "07-30", "08-31"]
    assert [fire["local"][5:10] for fire in closes] == days
    assert {fire["local"][11:16] for fire in closes} == {"22:00"}
    assert "holiday" in closes[4]["note"]
    assert "31 May" in closes[4]["note"]
    packs = preview(WORKING_DAY_3, "2027-04-01T00:00:00Z", 3)
    assert [fire["local"][5:10] for fire in packs] == ["04-05", "05-06", "06-03"]


def test_a_failed_close_is_reported_and_mended_by_a_colleague(books, time_machine, settings, client):
    clock, colleague = Clock(time_machine), make.user("colleague")
    grant(books.finance, books.ap, {"user": "colleague", "level": "run"})
    clock.at("2027-05-20T12:00:00Z")
    make.trigger(books.close, DAY_31, holiday_action="before", **books.london)
    make.trigger(books.board_pack, WORKING_DAY_3, **books.london)
    books.broken.touch()
    with mail_server(settings) as smtp:
        time_machine.move_to("2027-05-28T21:00:00Z", tick=True)
        make.dispatch()
        make.complete(*make.claim())
        in_parallel = make.claim(most=10)
        assert sorted(attempt.run.job_name for attempt in in_parallel) == ["ap", "ar", "payroll"]
        make.complete(*in_parallel)
        clock.on(seconds=61)
        assert subjects(smtp) == []
        [failed] = clock.on(seconds=121)
        assert (failed.job_name, failed.state, failed.attempt) == ("ap", "failed", 3)
        first_night = [*["ap 2027-05"] * 3, "ar 2027-05", "close 2027-05", "payroll 2027-05"]
        assert books.entries() == first_night
        join = Run.objects.get(job_name="consolidate")
        assert (join.state, join.reason) == ("skipped", "The join can no longer be met: ap failed.")
        assert subjects(smtp) == ["ap: failed"]

        clock.at("2027-05-29T04:59:00Z")
        assert len(smtp.messages) == 1
        clock.at("2027-05-29T05:00:00Z")
        assert subjects(smtp) == ["ap: failed", "consolidate: deadline passed"]
        assert "had not started by its deadline, Sat 29 May 2027 06:00:00 BST" in text_of(smtp.messages[1])

        # The fire that was moved to the 28th does not come again on the 31st.
        assert clock.at("2027-05-31T21:00:00Z") == []
        clock.at("2027-06-01T08:00:00Z")
        books.broken.unlink()
        client.force_login(colleague)
        assert client.post(f"/runs/{failed.pk}/rerun/").status_code == 302
        assert [(run.job_name, run.state) for run in clock.on(seconds=1)] == [
            ("ap", "succeeded"),
            ("consolidate", "succeeded"),
        ]
        assert books.entries() == sorted([*first_night, "ap 2027-05", "consolidate 2027-05"])

        [pack] = clock.at("2027-06-03T06:00:00Z")
        assert (pack.job_name, pack.state) == ("board-pack", "succeeded")
        assert subjects(smtp) == ["ap: failed", "consolidate: deadline passed", "ap: recovered"]


def test_no_board_pack_is_made_from_books_that_did_not_consolidate(books, time_machine):
    clock = Clock(time_machine)
    clock.at("2027-04-20T12:00:00Z")
    make.trigger(books.close, DAY_31, holiday_action="before", **books.london)
    clock.at("2027-04-30T21:00:00Z")
    assert "consolidate 2027-04" in books.entries()
    books.broken.touch()
    clock.at("2027-05-28T21:00:00Z")
    clock.on(seconds=61)
    clock.on(seconds=121)
    make.trigger(books.board_pack, WORKING_DAY_3, **books.london)
    [pack] = clock.at("2027-06-03T06:00:00Z")
    assert pack.state == "skipped"
    assert "board-pack" not in books.entries()
