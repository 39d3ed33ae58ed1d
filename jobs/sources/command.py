"""A script's exit code."""

from jobs.actions.base import ConfigForm, Context
from jobs.actions.command import CommandConfig
from jobs.actions.fields import code_field
from jobs.clients.scripts import run_script
from jobs.sources.base import Source


class CommandSourceForm(ConfigForm):
    script = code_field("Script", "Run by /bin/sh. Its exit code is the value. Arguments arrive as $PARAM_NAME.", 4)


class CommandSource(Source[CommandConfig]):
    name = "command"
    label = "A script's exit code"
    config_model = CommandConfig
    form = CommandSourceForm

    def read(self, config: CommandConfig, context: Context) -> object:
        return run_script(config.script, context)
