from pathlib import Path

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from execution.models import Delivery
from operations import runs
from tests.overview.conftest import utc, worker
from tests.support import make

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = "sesame"

    def families():
        text = client.get("/metrics", headers={"Authorization": "Bearer sesame"}).content.decode()
        return list(text_string_to_metric_families(text))

    return families


def values(families):
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([found.name.removeprefix("duebell_"), *found.labels.values()]): found.value for found in samples}


def test_it_is_off_without_a_token_and_closed_to_any_other(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "sesame"
    for header in ("", "Bearer", "Bearer wrong", "Basic sesame", "Bearer sésame"):
        assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_the_figures(clock, owner, scrape, settings):
    worker(slots=3), worker(seen_at=utc("2020-01-01"))
    make.trigger(make.job(owner))
    make.trigger(make.job(owner, "exit 1"), {"kind": "daily", "times": ["09:00:10"]})
    runs.run_now(owner, make.job(owner, pool="gpu"))
    clock.go("2027-05-24 09:00:12")
    assert values(scrape())["dispatch_lag_seconds"] == 12
    clock.run("2027-05-24 09:00:12")
    Delivery.objects.create(subject="", body="", next_attempt_at=timezone.now(), error="Refused")
    expected = {
        "dispatch_lag_seconds": 0,
        "start_lateness_seconds 0.5": 2,
        "start_lateness_seconds 1": 12,
        "runs_queued default": 0,
        "runs_queued gpu": 1,
        "queue_wait_seconds gpu": 3612,
        "worker_slots default": 3,
        "worker_slots gpu": 0,
        "recent_results succeeded": 1,
        "recent_results failed": 1,
        "jobs_failing": 1,
        "parts_alive worker": 1,
        "parts_alive dispatcher": 0,
        "outbox_unsent": 1,
        "outbox_failing": 1,
        "paused": 0,
    }
    found = values(scrape())
    assert {name: found[name] for name in expected} == expected
    assert found["heartbeat_age_seconds worker"] < settings.LEASE_SECONDS
    clock.go("2027-05-24 09:06")
    assert values(scrape())["recent_results failed"] == 0


def test_the_manual_names_every_metric(scrape):
    manual = (Path(__file__).parents[2] / "docs/watching.md").read_text()
    assert [family.name for family in scrape() if f"`{family.name}`" not in manual] == []
