"""Turning a latent collision into a wrong number.

Two bodies with one name can both give right answers for as long as nothing links them together.
A new caller of both has to take one body for the other.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.files import digest
from homonym.case.model import (
    Call,
    Case,
    Factory,
    Function,
    Make,
    Node,
    Process,
    Ref,
    Tensor,
    numbered,
)
from homonym.programs.graph.meaning.legal import tensor_of
from homonym.programs.graph.meaning.reference import Instance, Meaning

_MOST_CALLEES = 6
_MOST_ELEMENTS = 64
_UNCALLABLE = ("gufunc", "inner")

Use = tuple[Instance, tuple[Tensor, ...]]


def witnesses(case: Case, meaning: Meaning, step: int) -> Iterator[Case]:
    """`case` with a caller, right after `step`, of the functions that its process has used."""
    if not isinstance(case.steps[step], Make | Call):
        return
    visible, ran = _scope(case, step)
    uses: dict[str, Use] = {}
    for invocation in reversed(meaning.invocations):
        instance, args = invocation.instance, invocation.args
        small = all(a.pinned and len(a.lo) == 1 and a.lo.size <= _MOST_ELEMENTS for a in args)
        # A step that binds a symbol compiles its callee, though nothing has been called yet.
        used = invocation.step in ran or isinstance(case.steps[step], Make)
        if small and used and instance.id in visible and instance.function.kind not in _UNCALLABLE:
            uses.setdefault(instance.id, (instance, tuple(map(tensor_of, args))))
    latest = list(uses.values())[:_MOST_CALLEES]
    # Colliding functions nearly always have one name, and a smaller caller is quicker to shrink.
    names = [instance.function.name for instance, _ in latest]
    alike = [use for use in latest if names.count(use[0].function.name) > 1]
    for chosen in (alike, latest) if len(alike) < len(latest) else (latest,):
        if len(chosen) > 1:
            yield _with_caller(case, step, chosen[::-1])


def _with_caller(case: Case, step: int, uses: list[Use]) -> Case:
    ids = {letter: edit.unused_ids(case, letter) for letter in "fghtx"}
    params: dict[str, tuple[str, Tensor]] = {}
    body, results, captures = [], [], []
    for instance, args in uses:
        captures.append(next(ids["g"]))
        names = [params.setdefault(digest(arg), (next(ids["x"]), arg))[0] for arg in args]
        body.append(Node(next(ids["t"]), "call", tuple(names), (captures[-1],)))
        if len(instance.function.results) > 1:
            call = body[-1].id
            for n in range(len(instance.function.results)):
                body.append(Node(next(ids["t"]), "item", (call,), ints=(n,)))
                results.append(body[-1].id)
        else:
            results.append(body[-1].id)
    factory = Factory("make_both", tuple(captures))
    names = [name for name, _ in params.values()]
    caller = Function(next(ids["f"]), "both", tuple(names), tuple(body), tuple(results), (factory,))
    make = Make(next(ids["h"]), caller.id, tuple(Ref(instance.id) for instance, _ in uses))
    args = tuple(arg for _, arg in params.values())
    # The inputs in hand may be ones, such as zero, on which both bodies agree.
    others = tuple(a if a.dtype == "bool" else replace(a, data=(3,)) for a in args)
    steps = [case.steps[step], make, Call(make.id, args), Call(make.id, others)]
    return edit.splice(edit.with_function(case, caller), {step: steps})


def _scope(case: Case, target: int) -> tuple[set[str], set[int]]:
    """The ids that can be named after step `target`, and the steps whose effects are in memory."""
    module_level = {item.id for module in case.program for item in module.items}

    made: set[str] = set()
    ran: set[int] = set()
    pending = list(numbered(case.history, 0))
    while pending and pending[0][0] <= target:
        number, step = pending.pop(0)
        if not isinstance(step, Process):
            ran.add(number)
            made.update([step.id] if isinstance(step, Make) else [])
        elif not pending or target < pending[0][0]:  # The target is inside this child.
            if step.start == "fresh":
                made, ran = set(), set()
            made.update(step.receives)
            pending = list(numbered(step, number))
    return made | module_level, ran
