"""A pool of jobs, and the one that runs them on this machine."""

import contextlib
import os
import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

import multiprocess
from multiprocess.connection import wait

from homonym.campaign.job import MakeRunner, serve
from homonym.errors import CannotCheck, HarnessError
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain

POLL_SECONDS = 0.25
_STOP_SECONDS = 10
_MOST_TRIES = 3


class JobDied(HarnessError):
    """Something outside killed it, most likely, so its task is worth another try."""


@dataclass
class Reply:
    tag: Any
    value: Any  # What the task returned, or the HomonymError that it raised.
    cpu_seconds: float  # Of the job and all that it started, since its last reply.


class Pool(Protocol):
    """The processes that `--jobs` counts, here or on a cluster. Each does one task at a time."""

    @property
    def count(self) -> int: ...

    @property
    def running(self) -> list[Any]:
        """The tags of the tasks under way."""

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        """Have an idle job call `task(runner, *args)`."""

    def reply(self, seconds: float) -> Reply | None:
        """The result of one task, if any ends within `seconds`."""


@dataclass
class _Job:
    process: Any
    connection: Any
    tag: Any = None


class LocalPool:
    """Use it in a `with` statement: leaving it ends every process and removes every file."""

    def __init__(
        self, count: int, toolchain: Toolchain, limits: Limits, make: MakeRunner = Runner
    ) -> None:
        self._make = make
        self.count, self._toolchain, self._limits = count, toolchain, limits
        try:
            self._scratch = Path(tempfile.mkdtemp(prefix="homonym-"))
        except OSError as error:
            raise CannotCheck(f"cannot make a temporary folder: {error.strerror}") from None
        self._jobs: list[_Job] = []

    def __enter__(self) -> "LocalPool":
        return self

    def __exit__(self, *_: object) -> None:
        for job in self._jobs:
            job.process.terminate()
        for job in self._jobs:
            job.process.join(_STOP_SECONDS)
            job.process.kill()
            job.process.join()
            job.connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def running(self) -> list[Any]:
        return [job.tag for job in self._jobs if job.tag is not None]

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        job = next((job for job in self._jobs if job.tag is None), None) or self._start()
        job.tag = tag
        with contextlib.suppress(OSError):  # A dead job shows up in `reply`.
            job.connection.send_bytes(pickle.dumps((task, args)))

    def reply(self, seconds: float) -> Reply | None:
        ready = wait([job.connection for job in self._jobs if job.tag is not None], seconds)
        job = next((job for job in self._jobs if job.connection in ready), None)
        if job is None:
            return None
        tag, job.tag = job.tag, None
        self._jobs.remove(job)
        try:
            value, cpu_seconds = pickle.loads(job.connection.recv_bytes())
        except (EOFError, OSError):
            job.process.join()
            job.connection.close()
            return Reply(tag, JobDied(f"a job died with status {job.process.exitcode}"), 0)
        self._jobs.append(job)  # To the back of the queue.
        return Reply(tag, value, cpu_seconds)

    def _start(self) -> _Job:
        ours, theirs = multiprocess.Pipe()
        inherited = [ours, *(job.connection for job in self._jobs)]
        context = multiprocess.get_context("fork")
        process = context.Process(target=self._serve, args=(theirs, inherited))
        process.start()
        theirs.close()
        self._jobs.append(_Job(process, ours))
        return self._jobs[-1]

    def _serve(self, connection: Any, inherited: list[Any]) -> NoReturn:
        for other in inherited:
            other.close()
        serve(connection, self._toolchain, self._limits, self._scratch, self._make)


class Retries:
    """Tells a reply that says nothing about its task from one that does."""

    def __init__(self) -> None:
        self._deaths: Counter[Hashable] = Counter()

    def spoilt(self, task: Hashable, reply: Reply, stopping: bool) -> bool:
        """The signal that stops a command may have reached its jobs and workers too."""
        if stopping or not isinstance(reply.value, JobDied):
            return stopping
        self._deaths[task] += 1
        return self._deaths[task] < _MOST_TRIES


def replies(
    pool: Pool, task: Callable[..., object], items: Sequence[object], stopping: Callable[[], bool]
) -> Iterator[Reply]:
    """One for each item, tagged with its index, unless `stopping` ends them early."""
    waiting, retries = list(range(len(items))), Retries()
    while (waiting or pool.running) and not stopping():
        if waiting and len(pool.running) < pool.count:
            # Two jobs work from opposite ends, so that sorted items keep their servers warm.
            last = bool(pool.running) and pool.running[-1] < waiting[0]
            index = waiting.pop(-1 if last else 0)
            pool.submit(index, task, items[index])
        elif reply := pool.reply(POLL_SECONDS):
            if retries.spoilt(reply.tag, reply, stopping()):
                waiting.insert(0, reply.tag)
            else:
                yield reply


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
