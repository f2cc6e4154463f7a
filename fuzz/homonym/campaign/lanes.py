"""A pool of lanes. Each is a process with its own runner, and does one task at a time."""

import contextlib
import ctypes
import os
import pickle
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import multiprocess
from multiprocess.connection import wait

from homonym.errors import HomonymError
from homonym.run.runner import HarnessError, Runner
from homonym.run.toolchain import Limits, Toolchain

_PR_SET_PDEATHSIG = 1
_STOP_SECONDS = 10


@dataclass
class Reply:
    tag: Any
    value: Any  # What the task returned, or the HomonymError that it raised.
    cpu_seconds: float  # Of the lane and all that it started, since its last reply.


@dataclass
class _Lane:
    process: Any
    connection: Any
    tag: Any = None


class Lanes:
    """Use it in a `with` statement: leaving it ends every process and removes every file."""

    def __init__(self, count: int, toolchain: Toolchain, limits: Limits) -> None:
        self.count, self._toolchain, self._limits = count, toolchain, limits
        self._scratch = Path(tempfile.mkdtemp(prefix="homonym-"))
        self._lanes: list[_Lane] = []

    def __enter__(self) -> "Lanes":
        return self

    def __exit__(self, *_: object) -> None:
        for lane in self._lanes:
            lane.process.terminate()
        for lane in self._lanes:
            lane.process.join(_STOP_SECONDS)
            lane.process.kill()
            lane.process.join()
            lane.connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def running(self) -> list[Any]:
        """The tags of the tasks under way."""
        return [lane.tag for lane in self._lanes if lane.tag is not None]

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        """Have an idle lane call `task(runner, *args)`."""
        lane = next((lane for lane in self._lanes if lane.tag is None), None) or self._start()
        lane.tag = tag
        with contextlib.suppress(OSError):  # A dead lane shows up in `reply`.
            lane.connection.send_bytes(pickle.dumps((task, args)))

    def reply(self, seconds: float) -> Reply | None:
        """The result of one task, if any ends within `seconds`."""
        ready = wait([lane.connection for lane in self._lanes if lane.tag is not None], seconds)
        lane = next((lane for lane in self._lanes if lane.connection in ready), None)
        if lane is None:
            return None
        tag, lane.tag = lane.tag, None
        self._lanes.remove(lane)
        try:
            value, cpu_seconds = pickle.loads(lane.connection.recv_bytes())
        except (EOFError, OSError):
            lane.process.join()
            lane.connection.close()
            return Reply(tag, HarnessError(f"a lane died with status {lane.process.exitcode}"), 0)
        self._lanes.append(lane)  # To the back of the queue.
        return Reply(tag, value, cpu_seconds)

    def _start(self) -> _Lane:
        ours, theirs = multiprocess.Pipe()
        inherited = [ours, *(lane.connection for lane in self._lanes)]
        context = multiprocess.get_context("fork")
        process = context.Process(target=self._serve, args=(theirs, inherited))
        process.start()
        theirs.close()
        self._lanes.append(_Lane(process, ours))
        return self._lanes[-1]

    def _serve(self, connection: Any, inherited: list[Any]) -> NoReturn:
        signal.signal(signal.SIGTERM, _leave)
        for stop in (signal.SIGINT, signal.SIGHUP):
            signal.signal(stop, lambda *_: None)  # The coordinator decides when to stop.
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        for other in inherited:
            other.close()
        try:
            with Runner(self._toolchain, self._limits, self._scratch) as runner:
                try:
                    _work(connection, runner)
                finally:
                    signal.signal(signal.SIGTERM, signal.SIG_IGN)
        finally:
            if os.getppid() != multiprocess.parent_process().pid:
                with contextlib.suppress(
                    OSError
                ):  # The last lane of a killed coordinator succeeds.
                    self._scratch.rmdir()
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
        used = max(runner.cpu_seconds(), reported)
        connection.send_bytes(pickle.dumps((value, used - reported)))
        reported = used
