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


class _State:
    connection: socket.socket | None = None  # None in the fork server itself.
    probe: Any = None
    parent: socket.socket | None = None  # The line on which a fork that pauses waits.
    options: Any = None  # The fields of a `Probing`.
    process = 0
    step = 0


state = _State()


def emit(event: str, **fields: Any) -> None:
    """Send one event of `homonym_oracles.evidence`, as of the current process and step."""
    if state.connection:
        message = {"type": event, "process": state.process, "step": state.step, **fields}
        state.connection.sendall(json.dumps(message).encode() + b"\n")


@contextlib.contextmanager
def observing() -> Iterator[None]:
    """Around Homonym's own code, so that its errors are never taken for the compiler's."""
    try:
        yield
    except Exception:
        emit("Fault", message=traceback.format_exc())
        os._exit(1)
