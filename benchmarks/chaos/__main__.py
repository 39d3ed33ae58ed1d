"""python -m benchmarks.chaos [--seed N] [--seconds 300] [--triggers 200] [--embedded] [--without GUARD]"""

import argparse
import random
import sys
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from benchmarks.chaos import unguarded, verdict
from benchmarks.chaos.mayhem import Mayhem
from benchmarks.stage import stage
from tests.support.waiting import wait_for

PERIOD = timedelta(seconds=2)
# Short, so that faults of a few seconds cross them.
LEASE_SECONDS, GRACE_SECONDS = 5, 4
# Of twenty jobs, one outlasts a lease and two outlast the period.
SLEEPS = (LEASE_SECONDS + 3, 2.5, 2.5, *[0] * 17)
SCRIPT = """
echo "start $DUEBELL_RUN_ID $DUEBELL_ATTEMPT" >> "$LEDGER"
[ "$SLEEP" = 0 ] || sleep "$SLEEP"
echo "end $DUEBELL_RUN_ID $DUEBELL_ATTEMPT" >> "$LEDGER"
"""


def add_jobs(count: int, ledger: Path, dice: random.Random) -> None:
    from accounts.models import User
    from operations import jobs, tasks, triggers

    owner = User.objects.get()
    task = tasks.save_task(owner, None, {"name": "append", "action": "command", "config": {"script": SCRIPT}})
    for number in range(count):
        fields = {
            "overlap": ("skip", "wait", "allow")[number % 3],
            "retries": dice.choice([0, 1]),
            "retry_seconds": 0,
            "env": {"LEDGER": str(ledger), "SLEEP": str(SLEEPS[number % len(SLEEPS)])},
        }
        job = jobs.save_job(owner, None, {"name": f"job-{number}", "tasks": [task], **fields})
        schedule = {"kind": "simple", "every_seconds": PERIOD.seconds}
        misfire = dice.choice(["skip", "run_once", *(["run_all"] if fields["env"]["SLEEP"] == "0" else [])])
        triggers.save_trigger(owner, None, {"job": job, "schedule": schedule, "misfire": misfire})


def play(options: argparse.Namespace, folder: Path, mayhem: Mayhem) -> list[str]:
    from django.db import connection
    from django.utils import timezone

    from execution.models import Run
    from triggers.models import Trigger

    ledger = folder / "ledger"
    ledger.touch()
    add_jobs(options.triggers, ledger, mayhem.dice)
    first_fires = dict(Trigger.objects.values_list("job_id", "next_fire_at"))
    connection.close()
    mayhem.rage(options.seconds)

    # The check covers each instant up to here. Later fires are cut off, so that the queue can run empty.
    until = timezone.now()
    with suppress(TimeoutError):
        wait_for(lambda: not Trigger.objects.filter(due_at__lte=until).exists(), options.settle)
    for trigger_id in Trigger.objects.values_list("id", flat=True):
        Trigger.objects.filter(pk=trigger_id).update(due_at=None)
    with suppress(TimeoutError):
        wait_for(lambda: not Run.objects.filter(finished_at=None).exists(), options.settle)

    runs = list(Run.objects.order_by("id"))
    entries = [(word, int(run), int(attempt)) for word, run, attempt in map(str.split, ledger.read_text().splitlines())]
    print("Faults:", dict(sorted(mayhem.done.items())))
    print("Records:", dict(Counter(run.state for run in runs).most_common()))
    print(f"They stand for {sum(run.count for run in runs):,} fires.", end=" ")
    print(f"Scripts wrote down {sum(word == 'start' for word, *_ in entries):,} starts.")
    return [*mayhem.crashes, *verdict.breaches(runs, entries, first_fires, PERIOD, until)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--triggers", type=int, default=200)
    parser.add_argument("--settle", type=float, default=90, help="seconds that runs get to end after the last fault")
    parser.add_argument("--embedded", action="store_true", help="SQLite and the embedded broker")
    parser.add_argument("--without", choices=unguarded.GUARDS, help="take a guard out, to see the check fail")
    options = parser.parse_args()
    with stage(options.embedded, LEASE_SECONDS=LEASE_SECONDS, GRACE_SECONDS=GRACE_SECONDS) as scene:
        if options.without:
            unguarded.take_out(options.without, scene.site)
        breaches = play(options, scene.folder, Mayhem(scene, random.Random(options.seed), LEASE_SECONDS))
    for kind, number in Counter(breach.partition(":")[0] for breach in breaches).items():
        print(f"{number:,} × {next(breach for breach in breaches if breach.startswith(kind))}")
    print("The promise is broken." if breaches else "The promise holds.")
    sys.exit(bool(breaches))


if __name__ == "__main__":
    main()
