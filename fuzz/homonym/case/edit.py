"""Rewriting cases. An edit may leave dead or dangling parts; `prune` takes them out.

A `Tree` is one piece to `find` and `rewrite`: `programs/tree/forest.py` edits those.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, TypeVar

from msgspec.structs import replace

from homonym.case.model import (
    MAIN,
    Call,
    Case,
    Data,
    Edit,
    Function,
    Make,
    Module,
    Node,
    Process,
    Ref,
    Resume,
    Step,
    Tree,
    numbered,
)

T = TypeVar("T", bound=Data)
U = TypeVar("U")


def find(root: object, kind: type[T]) -> Iterator[T]:
    """Every part of `root` that is a `kind`."""
    if isinstance(root, kind):
        yield root
    if isinstance(root, Data) and not isinstance(root, Tree):
        root = tuple(getattr(root, name) for name in root.__struct_fields__)
    if isinstance(root, tuple):
        for part in root:
            if isinstance(part, Data | tuple):
                yield from find(part, kind)


def texts(part: Tree | str) -> Iterator[str]:
    """The names and the literals in a tree."""
    if isinstance(part, str):
        yield part
    else:
        for inner in part.parts:
            yield from texts(inner)


def rewrite(root: U, kind: type[T], change: Callable[[T], object]) -> U:
    """`root` with `change` applied to each part that is a `kind`, innermost first."""

    def visit(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(visit, part)) if part and isinstance(part[0], Data) else part
        if not isinstance(part, Data) or isinstance(part, Tree):
            return part
        part = type(part)(*(visit(getattr(part, name)) for name in part.__struct_fields__))
        return change(part) if isinstance(part, kind) else part

    result: U = visit(root)
    return result


def splice(case: Case, edits: Mapping[int, Iterable[Step]]) -> Case:
    """Replace steps, given by number, with any number of others."""

    def visit(process: Process, number: int) -> Process:
        steps: list[Step] = []
        for inner, step in numbered(process, number):
            if inner in edits:
                steps += edits[inner]
            else:
                steps.append(visit(step, inner) if isinstance(step, Process) else step)
        return replace(process, steps=tuple(steps))

    if 0 in edits:
        (root,) = edits[0]
        assert isinstance(root, Process)
        return replace(case, history=root)
    return replace(case, history=visit(case.history, 0))


def with_function(case: Case, new: Function) -> Case:
    """`case` with `new` in place of the function that has its id, or else added to `main`."""
    if new.id in case.functions:
        return rewrite(case, Function, lambda old: new if old.id == new.id else old)
    *libraries, main = case.program
    return replace(case, program=(*libraries, replace(main, items=(*main.items, new))))


def with_nodes(function: Function, old: Node, *new: Node) -> Function:
    """`function` with some nodes in the place of one."""
    body = (each for node in function.body for each in (new if node.id == old.id else [node]))
    return replace(function, body=tuple(body))


def substitute(function: Function, changes: Mapping[str, str]) -> Function:
    """Redirect every use of some locals. Their definitions stay."""

    def swap(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(changes.get(id_, id_) for id_ in ids)

    body = (replace(n, args=swap(n.args), callees=swap(n.callees)) for n in function.body)
    return replace(function, body=tuple(body), results=swap(function.results))


def unused_ids(case: Case, letter: str) -> Iterator[str]:
    """Ids that neither the case nor any of its functions has."""
    taken = {*case.functions, *(make.id for make in case.makes)}
    for function in case.functions.values():
        taken.update(function.params, function.captures, (node.id for node in function.body))
    return (id_ for n in itertools.count(1) if (id_ := f"{letter}{n}") not in taken)


def prune(case: Case) -> Case:
    """Remove all that no call depends on: nodes, captures, definitions, steps and revisions."""
    trimmed = {id_: _live_part(function) for id_, function in case.functions.items()}

    def trim(make: Make) -> Make:
        before, after = functions[make.function].captures, trimmed[make.function].captures
        kept = (value for id_, value in zip(before, make.captures, strict=True) if id_ in after)
        return replace(make, captures=tuple(kept))

    functions = case.functions
    case = rewrite(rewrite(case, Make, trim), Function, lambda function: trimmed[function.id])
    needs: dict[str, list[str]] = {
        id_: [callee for node in function.body for callee in node.callees]
        for id_, function in trimmed.items()
    }
    for make in case.makes:
        needs[make.id] = [make.function, *(c.id for c in make.captures if isinstance(c, Ref))]
    live: set[str] = set()
    pending = [step.callee for step in case.steps if isinstance(step, Call)]
    while pending:
        id_ = pending.pop()
        if id_ not in live:
            live.add(id_)
            pending += needs.get(id_, ())
    modules = (replace(m, items=tuple(i for i in m.items if i.id in live)) for m in case.program)
    program = tuple(module for module in modules if module.items or module.name == MAIN)
    libraries = {module.name for module in program[:-1]}
    case = replace(case, program=program, history=live_steps(case.history, live | libraries))
    return _live_edits(case)


def _live_edits(case: Case) -> Case:
    """Constants keep only the revisions that some step writes."""
    if not any(node.edits for function in case.functions.values() for node in function.body):
        return case

    def trim(module: Module) -> Module:
        edits = (step for step in case.steps if isinstance(step, Edit))
        last = max((edit.revision for edit in edits if edit.module == module.name), default=0)
        return rewrite(module, Node, lambda node: replace(node, edits=node.edits[:last]))

    return replace(case, program=tuple(map(trim, case.program)))


def _live_part(function: Function) -> Function:
    live = set(function.results)
    for node in reversed(function.body):
        if node.id in live:
            live.update(node.args, node.callees)
    factories = (
        replace(factory, captures=tuple(c for c in factory.captures if c in live))
        for factory in function.factories
    )
    body = tuple(node for node in function.body if node.id in live)
    return replace(function, body=body, factories=tuple(factories))


def live_steps(process: Process, live: Set[str]) -> Process:
    steps: list[Step] = []
    pauses: dict[str, int] = {}
    resumed = {step.process for step in process.steps if isinstance(step, Resume)}
    for step in process.steps:
        keep = True
        if isinstance(step, Process):
            pauses[step.id] = len(step.halts)
            id_ = step.id if step.halts and step.id in resumed else ""
            step = replace(live_steps(step, live), id=id_)
            keep = bool(step.steps)
            pauses[id_] = pauses.get(id_, 0) if keep else 0
        elif isinstance(step, Resume):
            keep = pauses.get(step.process, 0) > 0
            pauses[step.process] = pauses.get(step.process, 0) - 1
        elif isinstance(step, Make | Edit):
            keep = (step.id if isinstance(step, Make) else step.module) in live
        if keep:
            steps.append(step)
    used = {call.callee for call in find(tuple(steps), Call)}
    used.update(ref.id for ref in find(tuple(steps), Ref))
    used.update(text for make in find(tuple(steps), Make) for text in texts(make.given or ""))
    used.update(id_ for child in find(tuple(steps), Process) for id_ in child.receives)
    receives = tuple(id_ for id_ in process.receives if id_ in used)
    return replace(process, steps=tuple(steps), receives=receives)
