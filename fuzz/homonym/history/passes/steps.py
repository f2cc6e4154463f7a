"""Passes over the history."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Edit, Forget, Lose, Process, Resume, Step, numbered, walk


def _calls(case: Case) -> dict[int, Call]:
    return {n: step for n, step in enumerate(case.steps) if isinstance(step, Call)}


def _processes(case: Case) -> dict[int, Process]:
    return {n: step for n, step in enumerate(case.steps) if isinstance(step, Process)}


def _without(case: Case, numbers: list[int]) -> Case:
    return edit.splice(case, dict.fromkeys(numbers, ()))


def stop_at_failure(case: Case, failing: int) -> Iterator[Case]:
    """Drop what follows the failure, and calls that compile nothing new."""
    following = list(enumerate(case.steps))[failing + 1 :]
    later = [n for n, step in following if isinstance(step, Call | Edit | Lose | Forget)]
    repeats = []
    for number, process in _processes(case).items():
        own = [(n, step) for n, step in numbered(process, number) if isinstance(step, Call)]
        for (n, call), (_, after) in itertools.pairwise(own):
            if call.callee == after.callee and _types(call) == _types(after) and n < failing:
                repeats.append(n)
    yield _without(case, later + repeats)
    yield _without(case, later)


def _types(call: Call) -> list[object]:
    return [(arg.dtype, len(arg.shape), arg.record) for arg in call.args]


def only_call(case: Case, failing: int) -> Case:
    """Most bugs need no history at all."""
    return _without(case, [number for number in _calls(case) if number != failing])


def merged(case: Case) -> Case:
    """With every step in one process."""

    def flatten(process: Process) -> Process:
        steps: list[Step] = []
        settings = process.settings
        for step in process.steps:
            if not isinstance(step, Resume):
                steps += step.steps if isinstance(step, Process) else [step]
            settings = step.settings or settings if isinstance(step, Process) else settings
        return replace(process, steps=tuple(steps), settings=settings)

    return edit.rewrite(case, Process, flatten)


def drop_patches(case: Case, failing: int) -> Iterator[Case]:
    yield replace(case, patches=())
    for patch in case.patches:
        yield replace(case, patches=tuple(other for other in case.patches if other != patch))


def drop_processes(case: Case, failing: int) -> Iterator[Case]:
    for number, process in _processes(case).items():
        if not number <= failing < number + len(list(walk(process))):
            yield _without(case, [number])


def drop_calls(case: Case, failing: int) -> Iterator[Case]:
    """Deleting a compile shifts every later counter, so first delete from all processes alike."""
    calls, functions = _calls(case), {make.id: make.function for make in case.makes}
    groups: dict[object, list[int]] = {}
    for number, call in calls.items():
        groups.setdefault(functions.get(call.callee, call.callee), []).append(number)
    for number, process in _processes(case).items():
        own = [n for n, step in numbered(process, number) if isinstance(step, Call)]
        for position, n in enumerate(own):
            groups.setdefault(position, []).append(n)
    for group in groups.values():
        if len(others := [number for number in group if number != failing]) > 1:
            yield _without(case, others)
    for number in calls:
        if number != failing:
            yield _without(case, [number])


def simplify_processes(case: Case, failing: int) -> Iterator[Case]:
    """One process is simpler than two, a fork than a fresh start, and inheriting than sending."""

    def forked(process: Process) -> Process:
        return Process(process.steps, "fork", halts=process.halts, id=process.id)

    processes = _processes(case)
    yield merged(case)
    yield edit.rewrite(case, Process, lambda process: replace(process, hash_seed=0, settings=()))
    if len(processes) > 2:
        steps = edit.rewrite(case.history.steps, Process, forked)
        yield replace(case, history=replace(case.history, steps=steps))
    for number, process in reversed(processes.items()):
        if number:
            yield edit.splice(case, {number: process.steps})
            yield edit.splice(case, {number: [forked(process)]})
        for n, child in enumerate(process.steps):
            # A fork of a process that has done nothing yet is as good as a fresh start.
            if n and isinstance(child, Process) and child.start == "fresh":
                steps = (forked(child), *process.steps[:n], *process.steps[n + 1 :])
                yield edit.splice(case, {number: [replace(process, steps=steps)]})
        if process.hash_seed:
            yield edit.splice(case, {number: [replace(process, hash_seed=0)]})
        for setting in process.settings:
            settings = tuple(other for other in process.settings if other != setting)
            yield edit.splice(case, {number: [replace(process, settings=settings)]})
