"""The time and memory that processes use. Any of them may end while it is being measured."""

import contextlib

import psutil


class Clock:
    """Time spent working or asleep. Waiting for a busy machine's CPU must not make a hang."""

    def __init__(self) -> None:
        self.case = 0.0
        self.working = self.asleep = 0.0  # Since the last sign of progress.
        self.is_idle = False  # At the last tick.
        self._used: dict[psutil.Process, float] = {}

    def progress(self) -> None:
        self.working = self.asleep = 0.0

    def tick(self, process: psutil.Process | None, seconds: float) -> None:
        used, running = 0.0, False
        with contextlib.suppress(psutil.Error):
            if process:
                with process.oneshot():
                    total, state = sum(process.cpu_times()[:2]), process.status()
                used, running = total - self._used.get(process, 0), state == psutil.STATUS_RUNNING
                self._used[process] = total
        self.is_idle = not running
        if used or running:
            self.working += min(used, seconds)
            self.case += min(used, seconds)
        else:
            self.asleep += seconds
            self.case += seconds


def family(process: psutil.Process) -> list[psutil.Process]:
    """Itself, and all that it has started."""
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def megabytes(process: psutil.Process) -> float:
    try:
        return process.memory_info().rss / 2**20
    except psutil.Error:
        return 0
