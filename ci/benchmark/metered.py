"""Runs commands under a cap on the CPU of all their processes, counted from outside."""

import contextlib
import ctypes
import os
import signal
import subprocess
from collections.abc import Iterator

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_STOP = 60


def _descendants_cpu_seconds() -> float:
    me = psutil.Process()
    seconds = sum(me.cpu_times()[2:4])
    for process in me.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


class Meter:
    def __init__(self) -> None:
        self._before = _descendants_cpu_seconds()

    def cpu_seconds(self) -> float:
        return _descendants_cpu_seconds() - self._before

    def ends_within(self, process: "subprocess.Popen[bytes]", cpu_seconds: float) -> bool:
        """Waits for it to end, or for the meter to pass the cap."""
        while self.cpu_seconds() < cpu_seconds:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
                return True
        return False


def interrupt(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_STOP)


@contextlib.contextmanager
def metered() -> Iterator[Meter]:
    """Counts every process that this one starts meanwhile, and ends those that are left."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans count too.
    try:
        yield Meter()
    finally:
        while left := psutil.Process().children():
            for process in left:
                process.kill()
                os.waitpid(process.pid, 0)
