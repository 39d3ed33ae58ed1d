from datetime import UTC, datetime

from execution.lifecycle import records
from execution.models import Run
from operations.runs import run_now
from operations.targets import save_target
from tests.support import make

NOON = datetime(2027, 6, 7, 12, tzinfo=UTC)


def finished(job, count=1, state="succeeded", cause="manual", at=NOON, reason="It is over.", **fields):
    """Records without the work, oldest first."""
    fields |= {"state": state, "reason": reason, "finished_at": at}
    return Run.objects.bulk_create(records.new_run(job, job.owner, cause, at, "UTC", **fields) for _ in range(count))


def ran(job, **arguments):
    """Run the job through all its attempts, and what comes after it."""
    run = run_now(job.owner, job, arguments)
    while make.work():
        make.dispatch()
    run.refresh_from_db()
    return run


def backup(owner, hosts=3, **data):
    """db02 always fails."""
    for number in range(1, hosts + 1):
        save_target(owner, None, {"path": f"hosts.prod.db{number:02}"})
    script = 'echo "dumping"; test "$DUEBELL_TARGET" != hosts.prod.db02 || exit 4'
    return make.job(owner, script, name="backup", mask="hosts.prod.*", **data)
