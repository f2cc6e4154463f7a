"""The inside of a job: a process with its own runner, which does one task at a time."""

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from homonym.disk import require_room
from homonym.errors import Fatal, HarnessError, HomonymError
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain

_PR_SET_PDEATHSIG = 1

MakeRunner = Callable[[Toolchain, Limits, Path | None], Runner]


def serve(
    connection: Any,
    toolchain: Toolchain,
    limits: Limits,
    scratch: Path | None,
    make: MakeRunner = Runner,
) -> NoReturn:
    """Answer each pickled (task, args) with a pickled (value, CPU seconds), until told to end."""
    parent = os.getppid()
    signal.signal(signal.SIGTERM, _leave)
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: None)  # The coordinator decides when to stop.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    try:
        with make(toolchain, limits, scratch) as runner:
            try:
                _work(connection, runner)
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
    finally:
        if scratch and os.getppid() != parent:
            with contextlib.suppress(OSError):  # The last job of a killed coordinator succeeds.
                scratch.rmdir()
        os._exit(0)


def _leave(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


def _work(connection: Any, runner: Runner) -> None:
    reported = 0.0
    while True:
        task, args = pickle.loads(connection.recv_bytes())
        try:
            value = task(runner, *args)
        except HomonymError as error:
            value = error
        except Exception:
            value = HarnessError(traceback.format_exc())
        try:
            require_room(runner.scratch)
        except Fatal as error:
            value = error
        used = max(runner.cpu_seconds(), reported)
        connection.send_bytes(pickle.dumps((value, used - reported)))
        reported = used
