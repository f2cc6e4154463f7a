"""The loop of every campaign: keep the jobs busy until the budget ends, and record each reply."""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from homonym.campaign.jobs import POLL_SECONDS, Pool, Reply, Retries
from homonym.campaign.store import halting
from homonym.campaign.summary import Summary
from homonym.errors import Fatal, HomonymError
from homonym.run.toolchain import Description, Limits

_DEFAULT_SECONDS = 60
_CASE_GRACE_SECONDS, _TRIAGE_GRACE_SECONDS = 2, 4
_MOST_ERRORS_IN_A_ROW = 20


@dataclass(frozen=True)
class Budget:
    """For this invocation. Times are on the monotonic clock."""

    deadline: float = math.inf
    cases: float = math.inf
    limits: Limits = field(default_factory=Limits)
    begun: float = field(default_factory=time.monotonic)

    @classmethod
    def from_now(cls, seconds: float | None, cases: int | None, limits: Limits) -> "Budget":
        seconds = seconds or (math.inf if cases else _DEFAULT_SECONDS)
        return cls(time.monotonic() + seconds, cases or math.inf, limits)

    @property
    def seconds(self) -> float:
        return self.deadline - self.begun


class Spent(Protocol):
    """Over every invocation of a campaign."""

    cpu_seconds: float
    seconds: float


class Coordinator(ABC):
    """A subclass says what to run and what a reply means. Its tasks carry tags of its own.

    A reply that a stop signal or a dead job has spoilt never reaches `_record`.
    """

    state: Spent

    def __init__(self, folder: Path, pool: Pool, targets: dict[str, Description]) -> None:
        self.folder, self.pool, self.targets = folder, pool, targets
        self.started = 0  # Cases, in this invocation.
        self._errors: list[str] = []
        self._errors_in_a_row = 0
        self._halted = ""  # Why it could not go on.
        self._retries = Retries()
        self._own_cpu, self._clock = 0.0, time.monotonic()

    def run(self, budget: Budget, stopping: Callable[[], bool], tick: Callable[[], None]) -> None:
        pool = self.pool
        try:
            while not stopping() and self._errors_in_a_row < _MOST_ERRORS_IN_A_ROW:
                left = budget.deadline - time.monotonic()
                while len(pool.running) < pool.count and self._start(budget, left):
                    pass
                triage = any(map(self._is_triage, pool.running))
                grace = _TRIAGE_GRACE_SECONDS if triage else _CASE_GRACE_SECONDS
                if not pool.running or left < -grace:
                    break
                if reply := pool.reply(POLL_SECONDS):
                    self._receive(reply, stopping())
                tick()
            with halting(self.folder):
                self._save()
        except Fatal as error:
            self._halted = f"the campaign stopped, and can resume: {error}"
            with contextlib.suppress(Fatal), halting(self.folder):  # Report what is safe.
                self._reload()

    def summary(self) -> Summary:
        summary = self._summary()
        if self._halted:
            summary.unchecked.append(self._halted)
        summary.errors = self._errors
        return summary

    def status(self, summary: Summary) -> str:
        """How far it has come, for a line of progress."""
        return f"{summary.total('cases')} cases"

    def _receive(self, reply: Reply, stopping: bool) -> None:
        if self._retries.spoilt(self._identity(reply.tag), reply, stopping):
            self._take_back(reply.tag)
            return
        if isinstance(reply.value, Fatal):
            raise reply.value
        if not isinstance(reply.value, HomonymError):
            self._errors_in_a_row = 0
        self.state.cpu_seconds += reply.cpu_seconds
        with halting(self.folder):
            self._record(reply)

    def _note_error(self, error: HomonymError) -> None:
        self._errors_in_a_row += 1
        self._errors = [*self._errors[:4], str(error)]

    def _spent(self) -> Spent:
        """The state, with the coordinator's own time up to this moment."""
        cpu, now = time.process_time(), time.monotonic()
        self.state.cpu_seconds += cpu - self._own_cpu
        self.state.seconds += now - self._clock
        self._own_cpu, self._clock = cpu, now
        return self.state

    @abstractmethod
    def _start(self, budget: Budget, left: float) -> bool:
        """Give an idle job a task, with `left` seconds to go. False if none is due."""

    @abstractmethod
    def _is_triage(self, tag: Any) -> bool: ...

    @abstractmethod
    def _identity(self, tag: Any) -> Hashable:
        """The same for every try of one task."""

    @abstractmethod
    def _take_back(self, tag: Any) -> None:
        """The task is still to do."""

    @abstractmethod
    def _record(self, reply: Reply) -> None: ...

    @abstractmethod
    def _save(self) -> None:
        """The state first: a folder that a kill leaves unwritten is written on resuming."""

    @abstractmethod
    def _reload(self) -> None:
        """Go back to what was last saved."""

    @abstractmethod
    def _summary(self) -> Summary: ...
