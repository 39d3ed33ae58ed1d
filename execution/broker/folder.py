"""The embedded broker: kombu's filesystem transport, made safe against half-written files."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    # Bindings stay in memory: there is no fanout, and a shared file of them could be read half-written.
    supports_fanout = False
    do_restore = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        try:
            draft.write_text(dumps(payload))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in sorted(os.listdir(self.data_folder_in)):
            if name.endswith(f".{queue}.msg"):
                path = Path(self.data_folder_in, name)
                # Whoever unlinks it has it. One that a power cut left empty is dropped.
                with suppress(FileNotFoundError, ValueError):
                    content = path.read_bytes()
                    path.unlink()
                    return loads(content)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
