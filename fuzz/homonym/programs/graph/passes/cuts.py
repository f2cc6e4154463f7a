"""Passes that cut a graph across, for where shapes keep an operand from replacing a result."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Function, Tensor, plain_number
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import SAMPLED, Type, evaluate, instantiate
from homonym.programs.graph.passes.bodies import drop_results
from homonym.programs.graph.passes.control import siblings
from homonym.targets.registry import target_named

# Of prime length, and with no two alike, so that a misplaced element shows.
_PATTERN = (1, -2, 3, 2, -1, 4, -3)
# In a larger program, most functions will go whole. Runs spent inside them first are wasted.
_FEW_FUNCTIONS = 3
_MANY_FUNCTIONS = 12
_MOST_CUTS = 8  # In one function, before other passes have their turn.


def filled(type_: Type) -> Tensor:
    numbers = _PATTERN[: max(math.prod(type_.shape), 1)]
    if type_.dtype == "bool" or type_.dtype.startswith("u"):
        numbers = tuple(n > 0 if type_.dtype == "bool" else n % 8 for n in numbers)
    return Tensor(type_.dtype, tuple(plain_number(n, type_.dtype) for n in numbers), type_.shape)


def _stand_ins(type_: Type, sample: Value | None) -> Iterator[Tensor]:
    """Simple numbers, and then the value itself, which an index or an overflow may need."""
    yield filled(type_)
    if sample and sample.pinned and 0 < sample.lo[0].size == sample.lo.size <= SAMPLED:
        yield legal.tensor_of(sample)


def is_general(case: Case) -> bool:
    """Whether it may have any op of the table, and so operands that steer."""
    return target_named(case.target).profile.has_any_shape


def _worth_cutting(case: Case) -> list[Function]:
    functions = list(reversed(case.functions.values()))
    callers = [f for f in functions if any(node.callees for node in f.body)]
    return callers if callers and len(functions) - len(callers) > _FEW_FUNCTIONS else functions


def cut_large(case: Case, failing: int) -> Iterator[Case]:
    """Shed layers before any pass spends a run, which is slow at this size, on each of them."""
    if len(case.functions) > _MANY_FUNCTIONS:
        yield from drop_results(case, failing)
        yield from cut_ends(case, failing)


def call_inner(case: Case, failing: int) -> Iterator[Case]:
    """Call, on new inputs, a function that the failing call reaches."""
    if not isinstance(case.steps[failing], Call):
        return
    outer, *inner = (call for call in evaluate(case).invocations if call.step == failing)
    entry = outer.instance.function
    wanted = {function.id for function in _worth_cutting(case)}
    firsts = {call.instance.function.id: call for call in reversed(inner)}
    for _, instance, args in (firsts[id_] for id_ in reversed(firsts) if id_ in wanted):
        choices = [list(_stand_ins(Type(arg.dtype, arg.shape), arg)) for arg in args]
        for pick in (0, -1) if is_general(case) else (0,):
            call = Call(instance.id, tuple(tensors[pick] for tensors in choices))
            yield edit.splice(case, {failing: [call]})
            # The entry's options may say how all that it reaches is compiled.
            if entry.options or instance.function.kind == "plain":
                function = replace(instance.function, kind=entry.kind, options=entry.options)
                yield edit.splice(edit.with_function(case, function), {failing: [call]})


def cut_ends(case: Case, failing: int) -> Iterator[Case]:
    """Return an earlier value. The first of all, then by halving."""
    for function in _worth_cutting(case):
        computed = [node.id for node in function.body if node.args]
        for id_ in [*computed[:1], *_middles(computed[1:])][:_MOST_CUTS]:
            if (id_,) != function.results:
                yield edit.with_function(case, replace(function, results=(id_,)))


def _middles(ids: list[str]) -> Iterator[str]:
    """The middle, then the middles of the halves, and so on."""
    spans = [ids]
    for span in spans:
        if span:
            middle = len(span) // 2
            yield span[middle]
            spans += span[:middle], span[middle + 1 :]


def cut_starts(case: Case, failing: int) -> Iterator[Case]:
    """Pass in an array in place of computing or capturing it. The latest comes first."""
    meaning = evaluate(case)
    for function in _worth_cutting(case):
        computed = [node.id for node in function.body if node.args or node.op == "iota"]
        for id_ in [*computed[:: -(len(computed) // _MOST_CUTS + 1)], *function.captures]:
            types = meaning.types.get((function.id, id_), [])
            if len(types) != 1 or (id_,) == function.results:
                continue
            if is_general(case):
                for tensor in _stand_ins(types[0], meaning.samples.get((function.id, id_))):
                    yield with_parameter(case, function, id_, tensor)
            elif types[0].shape:
                yield with_parameter(case, function, id_, filled(types[0]))


def with_parameter(case: Case, cut: Function, local: str, value: Tensor) -> Case:
    """Every function that reaches `cut` takes the new argument too, and hands it down."""
    param = next(edit.unused_ids(case, "x"))
    instances = instantiate(case)
    takers = {
        instance.function.id
        for instance in instances.values()
        if any(inner.function.id == cut.id for inner in instance.reachable())
    }
    for group in siblings(instances.values()):
        if takers & group:
            takers |= group
    handed = {
        (instance.function.id, name)
        for instance in instances.values()
        for name, callee in instance.callees.items()
        if callee.function.id in takers
    }

    def change_function(function: Function) -> Function:
        if function.id not in takers:
            return function
        if function.id == cut.id:
            function = edit.substitute(function, {local: param})
        body = (
            replace(node, args=(*node.args, param))
            if any((function.id, callee) in handed for callee in node.callees)
            else node
            for node in function.body
        )
        return replace(function, params=(*function.params, param), body=tuple(body))

    def change_call(call: Call) -> Call:
        takes = instances[call.callee].function.id in takers
        return replace(call, args=(*call.args, value)) if takes else call

    return edit.rewrite(edit.rewrite(case, Function, change_function), Call, change_call)
