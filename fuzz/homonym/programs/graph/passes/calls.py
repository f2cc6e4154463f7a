"""Passes over the calls of a history."""

from collections.abc import Iterator

from homonym.case import edit
from homonym.case.model import Call, Case, Step
from homonym.history.passes import steps
from homonym.programs.graph.meaning.reference import instantiate


def keep_failing_call(case: Case, failing: int) -> Iterator[Case]:
    yield steps.merged(edit.prune(steps.only_call(case, failing)))


def call_callees(case: Case, failing: int) -> Iterator[Case]:
    """Call what a function calls, in its place: in every process at once, then in each."""
    instances = instantiate(case)
    edits: dict[str, dict[int, list[Step]]] = {}
    for number, call in enumerate(case.steps):
        if isinstance(call, Call) and (instance := instances[call.callee]).callees:
            direct: list[Step] = [
                Call(callee.id, call.args) for callee in instance.callees.values()
            ]
            edits.setdefault(instance.function.id, {})[number] = direct
    for group in edits.values():
        yield edit.splice(case, group)
        for number, direct in group.items():
            yield edit.splice(case, {number: direct})
