"""Passes over what functions take: parameters and captures."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import (
    Call,
    Case,
    DType,
    Function,
    Make,
    Node,
    Tensor,
    Tuple,
    plain_number,
)
from homonym.programs.graph.meaning.forms import recurs
from homonym.programs.graph.meaning.reference import Meaning, evaluate, instantiate
from homonym.programs.graph.passes.control import fixed_parameters, siblings, without_operands


def drop_parameters(case: Case, failing: int) -> Iterator[Case]:
    instances = instantiate(case).values()
    unused = {id_: _unused(function) for id_, function in case.functions.items()}
    for instance in instances:
        for node in instance.function.body:
            for callee in node.callees:
                unused[instance.callees[callee].function.id] -= fixed_parameters(node)
    groups = {id_: {id_} for id_ in unused}
    for group in siblings(instances):
        unused |= dict.fromkeys(group, set.intersection(*(unused[id_] for id_ in group)))
        groups |= dict.fromkeys(group, group)
    yield _without_parameters(case, unused)
    for group in groups.values():
        yield _without_parameters(case, {id_: unused[id_] for id_ in group})


def merge_parameters(case: Case, failing: int) -> Iterator[Case]:
    """The first parameter takes over the uses of others."""
    functions = case.functions
    yield _without_parameters(
        case, {id_: set(range(1, len(f.params))) for id_, f in functions.items()}
    )
    for id_, function in functions.items():
        for n in range(1, min(len(function.params), 6)):
            yield _without_parameters(case, {id_: {n}})


def _unused(function: Function) -> set[int]:
    used = {*function.results, *(arg for node in function.body for arg in node.args)}
    used.update(function.params[-1:] if recurs(function) else ())
    unused = {n for n, param in enumerate(function.params) if param not in used}
    return unused - {0} if len(unused) == len(function.params) else unused


def _without_parameters(case: Case, dropped: dict[str, set[int]]) -> Case:
    instances = instantiate(case)
    callees = {
        (instance.function.id, local): callee.function.id
        for instance in instances.values()
        for local, callee in instance.callees.items()
    }

    def change_function(function: Function) -> Function:
        gone = {function.params[n] for n in dropped.get(function.id, ())}
        function = edit.substitute(function, dict(itertools.product(gone, function.params[:1])))
        body = []
        for node in function.body:
            if node.callees or node.op == "recur":
                callee = callees[function.id, node.callees[0]] if node.callees else function.id
                node = without_operands(node, dropped.get(callee, set()))
            body.append(node)
        params = tuple(param for param in function.params if param not in gone)
        last = zip(reversed(function.params), reversed(function.defaults), strict=False)
        defaults = tuple(default for param, default in last if param not in gone)[::-1]
        return replace(function, params=params, body=tuple(body), defaults=defaults)

    def change_call(call: Call) -> Call:
        places = dropped.get(instances[call.callee].function.id, set())
        return replace(call, args=tuple(a for n, a in enumerate(call.args) if n not in places))

    return edit.rewrite(edit.rewrite(case, Function, change_function), Call, change_call)


def unpack_captures(case: Case, failing: int) -> Iterator[Case]:
    """Capture the one item that is used, and not the tuple or vector around it."""
    for function in case.functions.values():
        for node in function.body:
            if node.op == "item" and node.args[0] in function.captures:
                yield _unpacked(case, function, node)


def _unpacked(case: Case, function: Function, node: Node) -> Case:
    place, (index,) = function.captures.index(node.args[0]), node.ints

    def change(make: Make) -> Make:
        if make.function != function.id:
            return make
        captures = list(make.captures)
        whole = captures[place]
        if isinstance(whole, Tuple):
            captures[place] = whole.items[index % len(whole.items)]
        elif isinstance(whole, Tensor):
            captures[place] = Tensor(whole.dtype, (whole.data[index % len(whole.data)],))
        return replace(make, captures=tuple(captures))

    case = edit.with_function(case, edit.substitute(function, {node.id: node.args[0]}))
    return edit.rewrite(case, Make, change)


def capture_numbers(case: Case, failing: int) -> Iterator[Case]:
    """Capture a number in place of a function. Closures that differed still do."""
    meaning = evaluate(case)
    for function in case.functions.values():
        for node in function.body:
            types = meaning.types.get((function.id, node.id))
            if types and node.callees and node.callees[0] in function.captures:
                yield _with_number(case, meaning, function, node.callees[0], types[0].dtype)


def _with_number(
    case: Case, meaning: Meaning, function: Function, local: str, dtype: DType
) -> Case:
    place, numbers = function.captures.index(local), dict[str, int]()

    def change(make: Make) -> Make:
        if make.function != function.id:
            return make
        reached = meaning.instances[make.id].callees[local].reachable()
        key = repr(
            [(i.function.id, [*edit.find(tuple(i.captures.values()), Tensor)]) for i in reached]
        )
        value = Tensor(dtype, (plain_number(numbers.setdefault(key, 3 + 4 * len(numbers)), dtype),))
        return replace(make, captures=(*make.captures[:place], value, *make.captures[place + 1 :]))

    calls = {node.id: local for node in function.body if local in node.callees}
    return edit.rewrite(edit.with_function(case, edit.substitute(function, calls)), Make, change)
