"""A user's own code, as a `Program`."""

from collections.abc import Iterator, Set
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from homonym.case.checks import need
from homonym.case.model import Call, Case, Lose, Process, Resume, Step, Workload, halts_of
from homonym.history import validate
from homonym.history.line import history_line
from homonym.programs.interface import Program
from homonym.programs.needs import Parts
from homonym.programs.user import cuts, render
from homonym.programs.user.passes import PASSES
from homonym.programs.user.reproducer import reproducer
from homonym.targets.interface import Conditions, Script
from homonym.targets.registry import HOSTS
from homonym_oracles.results import Expectation, Expectations
from homonym_oracles.verdict import Verdict

FLAGS = {"library": "--library FILE", "tests": "--tests PATH", "script": "--script FILE"}


class UserProgram(Program):
    """The root process only starts fresh ones. Each of those loads the code, calls and forks."""

    passes = PASSES

    def __init__(self, case: Case, workload: Workload) -> None:
        super().__init__(case)
        self.workload = workload

    def validate(self) -> None:
        case = self.case
        need(not case.program, "a case with a workload has no program")
        need(case.history.steps, "the history starts no process")
        validate.history(case)
        for step in case.history.steps:
            need(not isinstance(step, Call), "the root process may only start others")
            self._check(step, "fresh", set())

    def _check(self, step: Step, start: str, called: set[str]) -> None:
        if isinstance(step, Process):
            need(step.start == start, "a fresh process may start only forks, and a fork nothing")
            need(not (step.settings or step.receives), "a process here has no settings or receives")
            need(0 <= step.hash_seed < 2**32, "a hash seed is from 0 to 4294967295")
            need(all(halt.point != "open" for halt in step.halts), "no process halts at open")
            own = set(called)
            for inner in step.steps:
                self._check(inner, "fork" if start == "fresh" else "", own)
        elif isinstance(step, Call):
            need(not (step.args or step.given), "a call of an entry point has no arguments")
            is_again = step.callee in called and self.workload.kind != "library"
            need(not is_again, "a test or a script runs only once in a process")
            called.add(step.callee)
        else:
            need(isinstance(step, Lose | Resume), "a step may only call, start, resume or lose")

    def interpret(self) -> None:
        kind = self.workload.kind
        need(self.target.name in HOSTS, f"target {self.target.name} takes no code of your own")
        need(self.workload.paths, f"it is a history over your own code: give {FLAGS[kind]}")
        self.target.check_patches(self.case)
        host, name = HOSTS[self.target.name], self.target.name
        need(
            host.runs_as_python or not self.workload.against_python, f"{name} has no second opinion"
        )
        if not host.is_fresh_only:
            return
        for step in self.case.steps:
            if isinstance(step, Process):
                need(
                    step.start == "fresh" and not step.halts,
                    f"a process on {name} can neither fork nor halt",
                )
            elif isinstance(step, Lose):
                need(step.files == "data", f"the cache of {name} has no index to lose")

    @property
    def patches(self) -> tuple[str, ...]:
        idle = {patch.name for patch in self.target.patches if patch.is_for_graphs}
        return tuple(name for name in self.case.patches if name not in idle)

    @cached_property
    def features(self) -> frozenset[str]:
        steps = self.case.steps
        found = {"user-code", self.workload.kind}
        processes = [step for step in steps if isinstance(step, Process)]
        if processes[2:]:
            found.add("processes")
        if len({step for step in steps if isinstance(step, Call)}) > 1:
            found.add("several-entry-points")
        found.update(f"lost-{step.files}" for step in steps if isinstance(step, Lose))
        for parent in processes:
            for child in (step for step in parent.steps if isinstance(step, Process)):
                found.update("pause" if pauses else "kill" for _, pauses in halts_of(child, parent))
        return frozenset(found)

    @property
    def operations(self) -> list[str]:
        return []

    @property
    def names_may_meet(self) -> bool:
        return True

    @property
    def size(self) -> int:
        return len(self.case.steps)

    @cached_property
    def expectations(self) -> Expectations:
        """What a call should give is known only once it has run alone."""
        calls = ((n, step) for n, step in enumerate(self.case.steps) if isinstance(step, Call))
        return {n: Expectation(call.callee, (), "") for n, call in calls}

    def label(self, call: Call) -> str:
        """A test goes without its folders."""
        file, mark, test = call.callee.partition("::")
        return (
            repr(call.callee)
            if self.workload.kind == "library"
            else f"{Path(file).name}{mark}{test}"
        )

    def label_of(self, function: str) -> str:
        return function

    def render(self, depth: str) -> Script:
        return Script(render.for_worker(self.case, self.workload, self.patches), {})

    def reproducer(self, verdict: Verdict, under: Conditions) -> str:
        return reproducer(self.case, self.workload, self.patches, verdict, under)

    def listing(self) -> str:
        line = f"# {history_line(self.case.history, self)}\n"
        return line + (cuts.shortened(self.workload) if self.workload.kind == "script" else "")

    def pruned(self) -> Case:
        return replace(self.case, history=_pruned(self.case.history))

    def parts(self) -> Parts:
        """Any call may shift what later ones compile, so no failed candidate rules out another."""
        return frozenset()

    def without(self, operation: str, avoided: Set[str]) -> Iterator[Case]:
        return iter(())


def _pruned(process: Process) -> Process:
    """Without empty forks and idle resumes. An empty fresh process still loads the code."""
    steps: list[Step] = []
    pauses: dict[str, int] = {}
    for step in process.steps:
        if isinstance(step, Process):
            is_resumed = bool(step.halts) and Resume(step.id) in process.steps
            step = replace(_pruned(step), id=step.id if is_resumed else "")
            if step.start == "fork" and not step.steps:
                continue
            pauses[step.id] = len(step.halts)
        elif isinstance(step, Resume):
            if not pauses.get(step.process):
                continue
            pauses[step.process] -= 1
        steps.append(step)
    return replace(process, steps=tuple(steps))
