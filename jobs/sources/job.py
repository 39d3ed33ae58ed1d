"""How another job's last run ended."""

from jobs.actions.base import ActionConfig, ConfigForm, Context, StepFailed
from jobs.sources.base import Source


class JobSourceConfig(ActionConfig):
    pass


class JobSource(Source[JobSourceConfig]):
    """The caller knows the job, and supplies its result as the value `last_result`."""

    name = "job"
    label = "Another job's last result"
    config_model = JobSourceConfig
    form = ConfigForm

    def needs_trust(self, config: JobSourceConfig, has_connection: bool) -> bool:
        return False

    def read(self, config: JobSourceConfig, context: Context) -> object:
        result = context.values.get("last_result")
        if result is None:
            raise StepFailed("The job has not finished a run yet.")
        return result
