"""Run a shell script for a step: its output, its end and the files that it leaves."""

import codecs
import os
import select
import signal
import stat
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.actions.base import Context, StepFailed, StepStopped
from jobs.clients.os_accounts import OsAccount
from jobs.clients.process_group import ProcessGroup

MAX_FILES = 100
TICK_SECONDS = 0.1
READ_BYTES = 65_536
LARGEST_PIPE_BYTES = 1_048_576


def run_script(script: str, context: Context, *, keep_files: bool = False) -> int:
    """Return the script's exit code. Death by a signal is a `StepFailed`."""
    if context.stop.is_set():
        raise StepStopped
    account = OsAccount.named(context.os_account)
    with TemporaryDirectory(prefix="duebell-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        _furnish(folder, script, account)
        status = _execute(folder, account, context)
        if keep_files:
            _keep_files(folder, account, context)
    if status < 0:
        raise StepFailed(f"The script was ended by signal {-status} ({signal.strsignal(-status)}).", 128 - status)
    return status


def _furnish(folder: Path, script: str, account: OsAccount) -> None:
    """The folder stays the worker's, so another account cannot swap what is in it for links.

    The script is a file because every user of the host can read a command line.
    """
    (folder / "script").write_text(script, encoding="utf-8")
    (folder / "script").chmod(0o400)
    (folder / "files").mkdir(0o700)
    account.give(folder / "script")
    account.give(folder / "files")
    if not account.is_workers:
        folder.chmod(0o711)


def _execute(folder: Path, account: OsAccount, context: Context) -> int:
    with ExitStack() as stack:
        try:
            group = stack.enter_context(closing(ProcessGroup(_hold_lifeline(context.lifeline, stack))))
        except OSError as error:
            raise StepFailed(f"The script could not start: {error}.") from error
        try:
            process = group.spawn(
                ["/bin/sh", str(folder / "script")],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**account.environment(), **context.env, "DUEBELL_FILES": str(folder / "files")},
                **account.popen_options(),
            )
        except (OSError, ValueError) as error:
            if group.lifeline_cut:
                raise StepStopped from error
            raise StepFailed(f"The script could not start: {error}.") from error
        assert process.stdout is not None
        output = _Output(stack.enter_context(process.stdout).fileno(), context.write)
        while process.poll() is None and not context.stop.is_set() and not group.lifeline_cut:
            if output.is_open:
                output.relay(TICK_SECONDS)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(TICK_SECONDS)
        status = process.poll()
        group.terminate(pause=output.relay)
        output.finish()
        if status is None or (status != 0 and group.lifeline_cut):
            raise StepStopped
        return status


def _hold_lifeline(of_worker: int | None, stack: ExitStack) -> int:
    """The worker replaces a lifeline that was cut. The step keeps the one that it began with, to know what ended it."""
    if of_worker is None:
        reading, writing = os.pipe()
        stack.callback(os.close, writing)
    else:
        reading = os.dup(of_worker)
    stack.callback(os.close, reading)
    return reading


class _Output:
    """Passes what arrives on a pipe to the log, as text."""

    def __init__(self, descriptor: int, write: Callable[[str], None]) -> None:
        self.is_open = True
        self._descriptor = descriptor
        self._write = write
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)

    def relay(self, timeout: float) -> int:
        """Wait for one chunk, and return its size."""
        if not self.is_open:
            time.sleep(timeout)
            return 0
        if not self._poller.poll(timeout * 1000):
            return 0
        chunk = os.read(self._descriptor, READ_BYTES)
        self.is_open = bool(chunk)
        if text := self._decoder.decode(chunk):
            self._write(text)
        return len(chunk)

    def finish(self) -> None:
        """Take what the pipe holds, but no more: a process that escaped may write to it for ever."""
        taken = 0
        while self.is_open and taken < LARGEST_PIPE_BYTES and (size := self.relay(0)):
            taken += size
        if text := self._decoder.decode(b"", final=True):
            self._write(text)


def _keep_files(folder: Path, account: OsAccount, context: Context) -> None:
    files = folder / "files"
    if files.is_symlink() or not files.is_dir():
        return
    try:
        names = sorted(os.listdir(files))
        if len(names) > MAX_FILES:
            raise StepFailed(f"The script left {len(names):,} files in $DUEBELL_FILES; the limit is {MAX_FILES}.")
        for number, name in enumerate(names):
            # Move it out of the account's reach first, so that what is checked is what is read.
            path = (files / name).rename(folder / f"kept-{number}")
            shown = os.fsencode(name).decode(errors="replace")
            if _is_own_file(path.lstat(), account):
                context.keep_file(path, shown)
            else:
                context.write(f"{shown} was not kept: it is not a regular file of {account.name}.\n")
    except OSError as error:
        raise StepFailed(f"The files in $DUEBELL_FILES could not be kept: {error.strerror}.") from error


def _is_own_file(status: os.stat_result, account: OsAccount) -> bool:
    copied_by_root = account.uid == 0 and status.st_nlink == 1  # `cp -p` and `tar` keep the first owner
    return stat.S_ISREG(status.st_mode) and (status.st_uid == account.uid or copied_by_root)
