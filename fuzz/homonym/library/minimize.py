"""Shrinking a history to the fewest cases and processes that still fail at its last step."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Mapping

from homonym.library.alone import Alone
from homonym.library.blame import Experiments, Failure, Suspect
from homonym.library.execute import Library, execute
from homonym.library.history import Fork, History, Process, cases, last_case, steps
from homonym.library.judge import verdicts
from homonym.library.schedule import forks_are_valid
from homonym.run.runner import Runner


def minimized(history: History, fails: Callable[[History], bool]) -> History:
    """No candidate is tried twice, and each keeps the last step."""
    tried = {history}
    while True:
        for candidate in _smaller(history):
            if candidate not in tried:
                tried.add(candidate)
                if fails(candidate):
                    history = candidate
                    break
        else:
            return history


def shrink(
    runner: Runner, library: Library, suspect: Suspect, alone: Mapping[str, Alone], seconds: float
) -> tuple[Suspect, int, bool]:
    """The smallest suspect with the same cause, the runs that took, and whether time sufficed."""
    deadline, first_run = time.monotonic() + seconds, runner.runs
    # Every candidate that still hangs costs a whole limit. Confirming restores the full one.
    short = dataclasses.replace(runner.limits, seconds=max(runner.limits.seconds / 5, 2))
    limits = short if suspect.verdict.kind == "hang" else None
    best, strict, finished, longest = suspect, False, True, 0.0

    def keeps_its_cause(history: History) -> bool:
        experiments = Experiments(runner, library, history, alone)
        cured = experiments.cures(suspect.remedy or "cache-off", len(steps(history)))
        return cured == bool(suspect.remedy)

    def fails(history: History) -> bool:
        nonlocal best, finished, longest
        started = time.monotonic()
        finished &= started + 2 * longest < deadline  # For this run, and for checking the cause.
        if not finished or not forks_are_valid(history, alone):
            return False
        run = execute(runner, library, history, limits=limits)
        longest = max(longest, time.monotonic() - started)
        for verdict in verdicts(run, history, alone):
            failure = Failure(verdict, history, run, alone)
            same = (verdict.kind, verdict.step) == (suspect.verdict.kind, len(steps(history)))
            if same and failure.fits(suspect.cause) and (not strict or keeps_its_cause(history)):
                best = failure.suspect(suspect.cause, suspect.needs_cache)
                return True
        return False

    minimized(suspect.history, fails)
    if best is not suspect and not keeps_its_cause(best.history):
        best, strict = suspect, True  # The cause slipped. Try the remedy at every step.
        minimized(suspect.history, fails)
    return best, runner.runs - first_run, finished


def _smaller(history: History) -> Iterator[History]:
    """Large cuts first. Dropping a compile shifts later uids, so a case goes everywhere at once."""
    numbered = steps(history)
    end = len(numbered)
    for index in range(len(history) - 1):
        yield history[:index] + history[index + 1 :]
    if last_case(history) is not None:
        yield _without(history, {n for n in _own_steps(history) if n != end})
    for case in cases(history):
        yield _without(history, {n for n in numbered if numbered[n] == case and n != end})
    for number in range(end - 1, 0, -1):
        yield _without(history, {number})
    if (last := last_case(history)) is not None:
        for case in cases(history):
            yield tuple(_replaced(process, case, last) for process in history)
    for index, process in enumerate(history):
        before, after = history[:index], history[index + 1 :]
        for simpler in _simpler(process):
            yield (*before, simpler, *after)
        if after and after[0].steps:
            yield (*before, Process(process.steps + after[0].steps, process.hash_seed), *after[1:])
    yield tuple(Process(process.steps) for process in history)


def _own_steps(history: History) -> list[int]:
    """The cases that the last process runs after its last fork."""
    end, own = len(steps(history)), history[-1].steps[::-1]
    length = next((n for n, step in enumerate(own) if isinstance(step, Fork)), len(own))
    return list(range(end - length + 1, end + 1))


def _replaced(process: Process, old: str, new: str) -> Process:
    def name(case: str) -> str:
        return new if case == old else case

    steps = (
        Fork(tuple(map(name, s.fork))) if isinstance(s, Fork) else name(s) for s in process.steps
    )
    return Process(tuple(steps), process.hash_seed)


def _simpler(process: Process) -> Iterator[Process]:
    for index, step in enumerate(process.steps):
        if isinstance(step, Fork):
            inlined = (*process.steps[:index], *step.fork, *process.steps[index + 1 :])
            yield Process(inlined, process.hash_seed)


def _without(history: History, dropped: set[int]) -> History:
    """Drops the cases at these steps, and any fork that is left with none."""
    keeps = iter([number not in dropped for number in steps(history)])
    processes = []
    for process in history:
        next(keeps)
        kept: list[str | Fork] = []
        for step in process.steps:
            keep = next(keeps)
            if not isinstance(step, Fork):
                kept += [step] * keep
            elif inner := tuple(case for case in step.fork if next(keeps)):
                kept.append(Fork(inner))
        processes.append(Process(tuple(kept), process.hash_seed))
    return tuple(processes)
