"""Passes over the program."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.forms import recurs
from homonym.case.model import (
    MAIN,
    Call,
    Case,
    DType,
    Edit,
    Factory,
    Function,
    Make,
    Module,
    Node,
    Process,
    Ref,
    Tensor,
    Tuple,
    plain_number,
)
from homonym.case.reference import Meaning, evaluate, instantiate


def _one_module(case: Case) -> Case:
    items = tuple(item for module in case.program for item in module.items)
    main = edit.rewrite(Module(MAIN, items), Node, lambda node: replace(node, edits=()))
    return replace(case, program=(main,))


def _one_library(case: Case) -> Case:
    items = tuple(item for module in case.program for item in module.items)
    case = edit.rewrite(case, Edit, lambda step: replace(step, module="lib"))
    return replace(case, program=(Module("lib", items), Module(MAIN, ())))


def _one_factory(function: Function) -> Function:
    if len(function.factories) < 2:
        return function
    return replace(function, factories=(Factory(function.factories[0].name, function.captures),))


def _optionless(function: Function) -> Function:
    return replace(function, options=())


def _uncached(function: Function) -> Function:
    return replace(function, cached=False)


def _jitted(function: Function) -> Function:
    return function if function.kind == "inner" else replace(function, kind="jit")


_PLAINER = (_optionless, _one_factory, _uncached, _jitted)


def plain_definitions(case: Case, failing: int) -> Iterator[Case]:
    """No libraries, nested factories, options, cache or fusion, in all functions at once."""
    flat = edit.rewrite(_one_module(case), Function, _one_factory)
    yield edit.rewrite(flat, Function, _optionless)
    yield flat
    yield _one_module(case)
    if any(edit.find(case.history, Edit)):
        yield _one_library(case)
    for change in _PLAINER:
        yield edit.rewrite(case, Function, change)


def plain_each_definition(case: Case, failing: int) -> Iterator[Case]:
    for function in case.functions.values():
        for change in _PLAINER:
            yield edit.with_function(case, change(function))
        for option in function.options:
            options = tuple(other for other in function.options if other != option)
            yield edit.with_function(case, replace(function, options=options))


def drop_results(case: Case, failing: int) -> Iterator[Case]:
    for function in case.functions.values():
        if len(function.results) > 1:
            for dropped in _chunks(range(len(function.results))):
                results = tuple(r for n, r in enumerate(function.results) if n not in dropped)
                yield edit.with_function(case, replace(function, results=results))


def _chunks(items: Sequence[int]) -> Iterator[Sequence[int]]:
    """Halves, then quarters, and so on down to single items. The last ones come first."""
    size = len(items)
    while size:
        size = (size + 1) // 2 if size > 1 else 1
        for end in range(len(items), 0, -size):
            yield items[max(end - size, 0) : end]
        size = size if size > 1 else 0


def bypass_nodes(case: Case, failing: int) -> Iterator[Case]:
    """Put an operand in the place of a node's result."""
    for function in reversed(case.functions.values()):
        constants = {node.id for node in function.body if node.op == "const"}
        at = [n for n, node in enumerate(function.body) if node.args and node.op != "item"]
        if len(at) > 3:
            for chunk in _chunks(at):
                if len(chunk) > 1:
                    yield edit.with_function(case, _bypassed(function, chunk, constants))
        for n in reversed(at):
            node = function.body[n]
            for arg in dict.fromkeys(node.args):
                if arg not in constants:
                    yield edit.with_function(case, edit.substitute(function, {node.id: arg}))


def _bypassed(function: Function, chunk: Sequence[int], constants: set[str]) -> Function:
    changes: dict[str, str] = {}
    for node in (function.body[n] for n in chunk):
        # The latest operand carries most of the computation so far.
        order = [*function.captures, *reversed(function.params), *(n.id for n in function.body)]
        arg = max(node.args, key=lambda arg: (arg not in constants, order.index(arg)))
        changes[node.id] = changes.get(arg, arg)
    return edit.substitute(function, changes)


def basic_ops(case: Case, failing: int) -> Iterator[Case]:
    """A more basic op for each, so that the cases of one fault end up with the same features."""
    for function in case.functions.values():
        for n, node in enumerate(function.body):
            for nodes in _more_basic(node, function, case):
                body = (*function.body[:n], *nodes, *function.body[n + 1 :])
                yield edit.with_function(case, replace(function, body=body))


def _more_basic(node: Node, function: Function, case: Case) -> Iterator[tuple[Node, ...]]:
    if node.op == "cond":
        yield from ((Node(node.id, "call", node.args[1:], (c,)),) for c in node.callees)
    elif node.callees and node.op != "call":
        yield (Node(node.id, "call", node.args, node.callees),)
    elif len(node.args) == 2 and node.op not in ("add", "call"):
        yield (Node(node.id, "add", node.args),)
    if node.op == "loop" and node.ints[0] > 2:
        yield (replace(node, ints=(2,)),)
    elif node.op == "quot":
        yield (replace(node, op="div"),)
    elif node.op == "amax":
        yield (replace(node, op="sum"),)
    elif node.op == "neg":
        for type_ in evaluate(case).types.get((function.id, node.id), [])[:1]:
            zero = Tensor(type_.dtype, (plain_number(0, type_.dtype),))
            id_ = next(edit.unused_ids(case, "t"))
            yield Node(id_, "const", value=zero), Node(node.id, "sub", (id_, *node.args))


def inline_calls(case: Case, failing: int) -> Iterator[Case]:
    """Put the body of a callee in the place of its call, if it calls nothing or is only a call."""
    for caller in {i.function.id: i for i in instantiate(case).values()}.values():
        for n, node in enumerate(caller.function.body):
            callee = caller.callees[node.callees[0]] if node.op == "call" else None
            whole = callee and len(node.args) == len(callee.function.params)
            plain = callee and (not callee.callees or len(callee.function.body) == 1)
            if callee and whole and plain and len(callee.function.results) == 1:
                values = {k: v for k, v in callee.captures.items() if isinstance(v, Tensor)}
                if len(values) == len(callee.captures):
                    yield _inlined(case, caller.function, n, callee.function, values)


def _inlined(
    case: Case, caller: Function, n: int, callee: Function, captures: dict[str, Tensor]
) -> Case:
    call = caller.body[n]
    nodes = (*(Node(id_, "const", value=value) for id_, value in captures.items()), *callee.body)
    ids = dict(zip(callee.params, call.args, strict=False))
    ids |= zip((node.id for node in nodes), edit.unused_ids(case, "t"), strict=False)
    inner = edit.substitute(replace(callee, body=nodes), ids)
    body = (*caller.body[:n], *(replace(m, id=ids[m.id]) for m in inner.body), *caller.body[n:])
    return edit.with_function(
        case, edit.substitute(replace(caller, body=body), {call.id: inner.results[0]})
    )


def drop_parameters(case: Case, failing: int) -> Iterator[Case]:
    functions = case.functions
    yield _without_parameters(case, {id_: _unused(f) for id_, f in functions.items()})
    for id_, function in functions.items():
        yield _without_parameters(case, {id_: _unused(function)})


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
                places = dropped.get(callee, set())
                first = int(node.op in ("cond", "recur"))
                args = (arg for n, arg in enumerate(node.args, -first) if n not in places)
                node = replace(node, args=tuple(args))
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


def drop_factories(case: Case, failing: int) -> Iterator[Case]:
    """A factory that captures nothing may as well be a plain definition."""
    for function in case.functions.values():
        if function.factories and not function.captures:
            yield _without_factory(case, function)


def _without_factory(case: Case, function: Function) -> Case:
    ids = {make.id: function.id for make in case.makes if make.function == function.id}
    case = edit.with_function(case, replace(function, factories=()))
    case = edit.rewrite(case, Function, lambda other: edit.substitute(other, ids))
    case = edit.rewrite(case, Ref, lambda ref: Ref(ids.get(ref.id, ref.id)))
    case = edit.rewrite(
        case, Call, lambda call: replace(call, callee=ids.get(call.callee, call.callee))
    )
    return edit.rewrite(
        case, Process, lambda p: replace(p, receives=tuple(r for r in p.receives if r not in ids))
    )
