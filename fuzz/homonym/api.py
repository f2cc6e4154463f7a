"""The Python API. `homonym/__init__.py` exports it."""

import atexit
import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hypothesis.strategies import SearchStrategy

from homonym.case.model import Case
from homonym.errors import BadInput, CannotCheck, HarnessError
from homonym.importing import reading
from homonym.importing.imported import Result
from homonym.programs import stream as generate
from homonym.programs.files import load, save
from homonym.programs.kinds import program_of
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Limits, Toolchain
from homonym.scratch import Scratch
from homonym.targets.registry import target_named
from homonym.text import labelled
from homonym.triage.confirm import Unconfirmed, explained
from homonym.triage.examine import examine
from homonym.triage.finding import Finding
from homonym.triage.shrink import shrink, shrink_each_cause
from homonym.triage.suspect import Suspect

__all__ = [
    "BadInput",
    "CannotCheck",
    "Case",
    "Failure",
    "cases",
    "check",
    "check_function",
    "load",
    "minimize",
    "save",
]

_Path = str | os.PathLike[str] | None
_runners: dict[tuple[int, Toolchain], Runner] = {}


@dataclass(frozen=True)
class Failure:
    """One confirmed way in which a case fails."""

    id: str
    kind: str
    known: str | None
    status: str | None
    message: str
    case: Case
    reproducer: str

    def __repr__(self) -> str:
        return self.message


def cases(target: str = "numba") -> SearchStrategy[Case]:
    """A Hypothesis strategy for cases that `target` accepts."""
    return generate.cases(target_named(target))


def check(case: Case, *, python: _Path = None, preload: _Path = None) -> list[Failure]:
    """Run a case, and return one failure for each cause, the worst first.

    Documented behaviour is no failure. Raises CannotCheck where there is no verdict either way.
    """
    runner = _runner(python, preload)
    with _as_cannot_check():
        failures = [_failure(explained(runner, s)) for s in _suspects(runner, case)]
    return [failure for failure in failures if failure.status != "documented"]


def check_function(
    function: Callable[..., object],
    *args: object,
    target: str = "jax",
    python: _Path = None,
    preload: _Path = None,
) -> list[Failure]:
    """Check a JAX function as `homonym check` does, on these arguments and others like them.

    It returns one minimized failure for each cause. With none, it raises CannotCheck unless every
    output was checked.
    """
    runner, chosen = _runner(python, preload), target_named(target)
    if chosen.reads != "tensors":
        raise BadInput(f"target {chosen.name} takes no JAX function")
    module = reading.traced(chosen, function, args)
    with _as_cannot_check():
        examinations = [examine(runner, case) for case in module.cases]
        suspects = [suspect for seen in examinations for suspect in seen.suspects]
        failures = [_failure(result) for result in shrink_each_cause(runner, suspects)]
    results = [Result.of(seen.refusal, seen.counts, seen.suspects) for seen in examinations]
    if not failures and (why := module.account(results)["not_checked"]):
        raise CannotCheck(why)
    return failures


def minimize(case: Case, *, python: _Path = None, preload: _Path = None) -> Failure:
    """Shrink a case around its worst failure. Raises BadInput if it does not fail."""
    runner = _runner(python, preload)
    with _as_cannot_check():
        suspects = _suspects(runner, case)
        if not suspects:
            raise BadInput("the case does not fail on this toolchain")
        return _failure(shrink(runner, suspects[0]).result)


@contextlib.contextmanager
def _as_cannot_check() -> Iterator[None]:
    try:
        yield
    except (HarnessError, Skipped) as error:
        raise CannotCheck(str(error)) from error


def _runner(python: _Path, preload: _Path) -> Runner:
    """Fork servers stay warm between calls. A forked caller must not share its parent's."""
    key = (os.getpid(), Toolchain.select(python, preload))
    if key not in _runners:
        scratch = Scratch()
        _runners[key] = Runner(key[1], Limits(), scratch.folder)
        atexit.register(_close, os.getpid(), _runners[key], scratch)
    return _runners[key]


def _close(owner: int, runner: Runner, scratch: Scratch) -> None:
    if os.getpid() == owner:
        runner.close()
        scratch.close()


def _suspects(runner: Runner, case: Case) -> list[Suspect]:
    program_of(case).validate()
    examination = examine(runner, case)
    if examination.refusal and not (examination.suspects or examination.counts.get("calls")):
        raise CannotCheck(f"the compiler does not support this case: {examination.refusal}")
    return examination.suspects


def _failure(result: Finding | Unconfirmed) -> Failure:
    if isinstance(result, Unconfirmed):
        raise CannotCheck("the case failed while testing, but not again in a new interpreter")
    message = "\n".join([result.headline, labelled(result.facts(), "  ")])
    known, status = (result.entry.known, result.entry.status) if result.entry else (None, None)
    return Failure(result.id, result.kind, known, status, message, result.case, result.reproducer)
