"""A dead man's switch for child processes.

Every script's process group watches one pipe, and kills itself when that pipe ends. The writing end is held by a
tiny guardian process, which leaves when the worker dies or stops telling it that its lease is good. So scripts
end on time even if the worker is killed, suspended or cut off from the database.
"""

import os
import subprocess
import sys
from contextlib import suppress

_GUARDIAN = """
import os, select, sys, time
until = float(sys.argv[1])
while select.select([0], [], [], max(0, until - time.monotonic()))[0] and (told := os.read(0, 65536)):
    until = float(told.split()[-1])
"""


class Lifeline:
    def __init__(self) -> None:
        # The number never changes, but the pipe behind it does after a lapse.
        self.descriptor = os.open(os.devnull, os.O_RDONLY)
        self._guardian: subprocess.Popen[bytes] | None = None

    def extend(self, until: float) -> None:
        """Keep scripts alive until this reading of the monotonic clock, which all processes share."""
        if self._guardian and self._guardian.stdin and self._guardian.poll() is None:
            with suppress(BrokenPipeError):
                self._guardian.stdin.write(f"{until}\n".encode())
                return
        self.close()
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARDIAN, str(until)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._guardian.stdout
        with self._guardian.stdout as pipe:
            os.dup2(pipe.fileno(), self.descriptor, inheritable=False)

    def close(self) -> None:
        if self._guardian and self._guardian.stdin:
            self._guardian.stdin.close()
            self._guardian.wait()
        self._guardian = None
