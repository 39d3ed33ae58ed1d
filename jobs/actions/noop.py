"""The action that does nothing."""

from jobs.actions.base import Action, ActionConfig, ConfigForm, Context, StepResult


class NoopConfig(ActionConfig):
    pass


class Noop(Action[NoopConfig]):
    name = "noop"
    label = "Do nothing"
    config_model = NoopConfig
    form = ConfigForm

    def needs_trust(self, config: NoopConfig, has_connection: bool) -> bool:
        return False

    def run(self, config: NoopConfig, context: Context) -> StepResult:
        return StepResult()
