"""A history over a user's own code as Python, for a worker and for a reproducer."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from homonym.case.model import Call, Case, Forget, Halt, Lose, Make, Process, Step, Workload
from homonym.case.spelling import block, string
from homonym.history import render as history
from homonym.programs.user import cuts
from homonym.targets import __file__ as _targets
from homonym.targets.registry import HOSTS
from homonym.targets.script.excerpts import Excerpts

_IMPORTS = """\
from homonym.run.worker.hosting import call, inspect, load
from homonym.run.worker.steps import die, disturbed, fork, fork_in_turns, fresh, fresh_in_turns
from homonym.run.worker.steps import pause, step
"""


@functools.cache
def excerpts_for(target: str) -> Excerpts:
    shared = Path(_targets).with_name("private.py"), Path(__file__).with_name("helpers.py")
    return Excerpts(*HOSTS[target].helpers, *shared)


@dataclass(frozen=True)
class Steps:
    """Each as a line."""

    case: Case
    checked: int | None = None  # In a reproducer, the step that fails.

    @property
    def dialect(self) -> "Steps":
        return self

    def call(self, step: Call, number: int, *_: bool) -> list[str]:
        name = string(step.callee)
        return [f"check(CASES[{name}])" if number == self.checked else f"call({name})"]

    def halt(self, halt: Halt, action: str) -> str:
        return f"halt_at({string(halt.point)}, {string(halt.of)}, {halt.nth}, {action})"

    def lose(self, step: Lose) -> str:
        return HOSTS[self.case.target].lost(step)

    def make(self, make: Make | Forget) -> str:
        raise AssertionError("a valid case has no such step")

    def forget(self, step: Forget) -> str:
        return self.make(step)


class Loading(history.Observer):
    """Every fresh process loads the code, except the root, which only starts the others."""

    def __init__(self, case: Case, line: str) -> None:
        self._steps, self._line = case.steps, line

    def opening(self, process: int) -> list[str]:
        step = self._steps[process]
        if process and isinstance(step, Process) and step.start == "fresh":
            return [self._line]
        return []


class _InWorker(Loading):
    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        upset = ['disturbed("loss")'] if isinstance(step, Lose) else []
        return block(f"with step({number})", [*code, *upset])


def loading(workload: Workload, patches: tuple[str, ...]) -> dict[str, Any]:
    """The arguments of a worker's `load`."""
    return {
        "kind": workload.kind,
        "paths": list(workload.paths),
        "args": list(workload.args),
        "folder": workload.folder,
        "patches": list(patches),
        "source": cuts.shortened(workload) if workload.cuts else "",
    }


def for_worker(case: Case, workload: Workload, patches: tuple[str, ...], load: str = "load") -> str:
    observer = _InWorker(case, f"{load}(**{loading(workload, patches)!a})")
    imports = _IMPORTS + HOSTS[case.target].imports
    return "\n".join([imports, *history.definitions(history.processes(Steps(case), observer)), ""])
