"""What history/table.html needs of each run."""

from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import Level, User
from execution.models import Run
from jobs.models import Job


def for_table(runs: QuerySet[Run], user: User) -> QuerySet[Run]:
    """The same runs, each with `may_run`, in one query. Pass only those that the user may see, sliced or not."""
    runnable = Job.objects.allowing(user, Level.RUN).filter(pk=OuterRef("job_id"))
    return runs.defer("details").annotate(may_run=Exists(runnable))
