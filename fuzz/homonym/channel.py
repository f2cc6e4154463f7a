"""The line from a case's processes to the harness: one JSON object a line."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import traceback
from collections.abc import Iterator
from typing import Any

OPTIONS = "probing.json"  # Beside the script.
# A user's own code may start processes that run at once, and that have no line. So under it every
# event is appended to the file that this variable names, and the line only says that one has been.
JOURNAL = "HOMONYM_JOURNAL"
_journal = os.environ.get(JOURNAL)
_open, _write, _close, _dumps = os.open, os.write, os.close, json.dumps  # A test may mock these.


class _State:
    connection: socket.socket | None = None  # None in the fork server itself.
    probe: Any = None
    parent: socket.socket | None = None  # The line on which a fork that pauses waits.
    options: Any = None  # The fields of a `Probing`.
    script = ""
    process = 0
    step = 0


state = _State()


def emit(event: str, **fields: Any) -> None:
    """Send one event of `homonym_oracles.evidence`, as of the current process and step."""
    message = {"type": event, "process": state.process, "step": state.step, **fields}
    line = _dumps(message).encode() + b"\n"
    if _journal:
        file = _open(_journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        _write(file, line)
        _close(file)
    if state.connection:
        state.connection.sendall(b"\n" if _journal else line)


@contextlib.contextmanager
def observing() -> Iterator[None]:
    """Around Homonym's own code, so that its errors are never taken for the compiler's."""
    try:
        yield
    except Exception:
        emit("Fault", message=traceback.format_exc())
        os._exit(1)
