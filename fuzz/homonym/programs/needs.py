"""What failed candidates have shown a case to need, so that no run asks the same again.

If a candidate fails, the failure needs one of the parts that the candidate lost. A later candidate
that has none of them left is not worth a run, whichever pass made it. Parts are known by id, so
this holds from round to round, as the case shrinks around them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from homonym.case.model import MAIN, Call, Case, Function, Make, Process


class Part(NamedTuple):
    owner: str | tuple[int, ...]  # An id, or for a process, which has none, its place in the tree.
    what: object
    local: str = ""


Parts = frozenset[Part]


class Needs:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._failures: list[tuple[Parts, Parts]] = []  # What each lost, and what it gained.

    def rule_out(self, candidate: Parts) -> bool:
        """A candidate that puts something else in the place of those parts is a new experiment."""
        new = self._gains(candidate)
        return any(lost.isdisjoint(candidate) and gained == new for lost, gained in self._failures)

    def failed(self, candidate: Parts) -> None:
        if lost := self._parts - candidate:
            self._failures.append((lost, self._gains(candidate)))

    def succeeded(self, candidate: Parts) -> None:
        """A part that was deleted was not needed. One that was rewritten may be, by another id."""
        rewrites, self._parts = bool(self._gains(candidate)), candidate
        self._failures = [
            (lost & candidate, gained)
            for lost, gained in self._failures
            if (lost <= candidate if rewrites else lost & candidate)
        ]

    def _gains(self, candidate: Parts) -> Parts:
        """A new local takes whichever id is free, so its id says nothing."""
        return frozenset(part._replace(local="") for part in candidate - self._parts)


def parts(case: Case) -> Parts:
    """Values, names and patches are none: which of those a failure needs changes with the rest."""
    found = set(_process_parts(case.history, ()))
    for module in case.program:
        for item in module.items:
            if module.name != MAIN:
                found.add(Part(item.id, ("module", module.name)))
            if isinstance(item, Function):
                found.update(_function_parts(item))
    return frozenset(found)


def _function_parts(function: Function) -> Iterator[Part]:
    inputs = {*function.params, *function.captures}
    used = (*function.results, *(arg for node in function.body for arg in node.args))
    yield from (Part(function.id, "input", local) for local in used if local in inputs)
    yield from (Part(function.id, node.op, node.id) for node in function.body)
    flags = ("cached", "defaults", "anonymous", "eager", "parallel")
    traits = [*function.options, *(flag for flag in flags if getattr(function, flag))]
    traits += [f"factory {n}" for n in range(len(function.factories))]
    if function.kind != "jit":
        traits.append(function.kind)
    yield from (Part(function.id, trait) for trait in traits)


def _process_parts(process: Process, place: tuple[int, ...]) -> Iterator[Part]:
    traits: list[object] = [*process.settings, *process.halts]
    if process.start == "fresh":
        traits.append("fresh")
    if process.hash_seed:
        traits.append("hash seed")
    traits += [("receives", id_) for id_ in process.receives]
    for step in process.steps:
        if not isinstance(step, Process | Make):
            traits.append(("calls", step.callee) if isinstance(step, Call) else step)
    yield from (Part(place, trait) for trait in traits)
    children = (step for step in process.steps if isinstance(step, Process))
    for n, child in enumerate(children):
        yield from _process_parts(child, (*place, n))
