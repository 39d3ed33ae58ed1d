"""Run a shell script."""

from typing import Annotated

from jobs.actions.base import Action, ActionConfig, ConfigForm, Context, StepFailed, StepResult
from jobs.actions.fields import MAX_CODE_BYTES, code_field, text_rule
from jobs.clients.scripts import run_script


class CommandConfig(ActionConfig):
    script: Annotated[str, text_rule(MAX_CODE_BYTES)]


class CommandForm(ConfigForm):
    script = code_field(
        "Script",
        "Run by /bin/sh; any exit code but 0 is a failure. Arguments arrive as $PARAM_NAME. "
        "Files left in $DUEBELL_FILES are kept with the run.",
    )


class Command(Action[CommandConfig]):
    name = "command"
    label = "Shell script"
    config_model = CommandConfig
    form = CommandForm

    def run(self, config: CommandConfig, context: Context) -> StepResult:
        exit_code = run_script(config.script, context, keep_files=True)
        if exit_code:
            raise StepFailed(f"The script ended with exit code {exit_code}.", exit_code)
        return StepResult(exit_code=0)
