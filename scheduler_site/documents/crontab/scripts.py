"""A crontab's command as a script that does what cron would do."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

_UP_TO_INPUT = re.compile(r"((?:\\.?|[^\\%])*)(?:%(.*))?", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
# Also the & of &>, which /bin/sh need not know.
_BACKGROUND = re.compile(r"(?<![&<>|])&(?!&)")
_WAIT = "\n\nstatus=$?\nwait\nexit $status"


@dataclass(frozen=True)
class Command:
    text: str
    input: str

    @classmethod
    def of(cls, written: str) -> "Command":
        """The first bare % ends the command. What follows is its input, in which each further % is a line break."""
        parts = _UP_TO_INPUT.fullmatch(written)
        assert parts
        text = re.sub(r"\\.", lambda pair: "%" if pair[0] == "\\%" else pair[0], parts[1])
        given = re.sub(r"\\%|%", lambda sign: "\n" if sign[0] == "%" else "%", parts[2] or "")
        return cls(text, given if given.endswith("\n") or not given else given + "\n")

    def uses_background(self, shell: str) -> bool:
        bare = _QUOTED.sub("", self.text)
        return bool(_BACKGROUND.search(bare.replace("&>", ">") if shell.endswith(("bash", "zsh")) else bare))

    def script(self, env: Mapping[str, str]) -> str:
        shell = env.get("SHELL") or "/bin/sh"
        # What a script leaves running is ended with it, so it must stay until its background work is done.
        script = self.text + (_WAIT if self.uses_background(shell) else "")
        if self.input or shell != "/bin/sh":
            script = f"exec {shlex.quote(shell)} -c {shlex.quote(script)}"
        if self.input:
            end = "END"
            while end in self.input:
                end += "_"
            script += f" <<'{end}'\n{self.input}{end}"
        return f'cd "$HOME" || exit\n{script}' if "HOME" in env else script
