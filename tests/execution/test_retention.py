from datetime import timedelta

from django.apps import apps
from django.utils import timezone

from execution.models import Run
from execution.retention import prune
from operations import runs
from tests.support import make


def sizes():
    return {model._meta.label: model._base_manager.count() for model in apps.get_models(include_auto_created=True)}


def test_making_a_thousand_runs_and_pruning_levels_every_table_off(owner, clock, settings):
    settings.KEEP_RUNS, settings.KEEP_DAYS, settings.GRACE_SECONDS = 50, 1, 1000
    make.trigger(make.job(owner, overlap="allow"), {"kind": "simple", "every_seconds": 1}, misfire="skip")
    noisy = make.job(owner, 'echo words; echo data > "$DUEBELL_FILES/report"; false', overlap="allow")
    make.trigger(noisy, {"kind": "simple", "every_seconds": 200}, misfire="skip")
    never_served = runs.run_now(owner, make.job(owner, pool="empty"))
    seen = []
    for _ in range(4):
        clock.shift(timedelta(days=40))
        make.dispatch()
        while attempts := make.claim(500):
            make.complete(*attempts)
        make.dispatch()
        assert sum(prune(timezone.now())) > 900
        seen.append(sizes())
    assert seen[1] == seen[2] == seen[3]
    assert all(seen[3][f"execution.{name}"] for name in ("Step", "LogChunk", "RunFile", "Alert"))
    assert Run.objects.filter(pk=never_served.pk).exists()


def test_a_chain_is_kept_whole_while_any_of_it_is_unfinished_or_recent(owner, clock, settings):
    settings.KEEP_DAYS = 1
    runs.run_now(owner, make.job(owner, after_jobs=[{"job": make.job(owner, pool="slow")}]))
    make.work()
    clock.shift(timedelta(days=2))
    assert sum(prune(timezone.now())) == 0
    make.complete(*make.claim(pools=["slow"]))
    assert sum(prune(timezone.now())) == 0
    clock.shift(timedelta(days=2))
    assert sum(prune(timezone.now())) == 2
