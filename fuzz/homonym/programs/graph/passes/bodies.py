"""Passes over the nodes and results of functions."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import (
    Case,
    Function,
    Node,
    Tensor,
    plain_number,
)
from homonym.programs.graph.meaning.reference import evaluate, instantiate
from homonym.programs.graph.ops import BASIC, OPS, first_like

_FEW_FUNCTIONS = 4


def drop_results(case: Case, failing: int) -> Iterator[Case]:
    called = {c for f in case.functions.values() for node in f.body for c in node.callees}
    for function in case.functions.values():
        if len(function.results) > 1 and function.id not in called:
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


def bypass_in_twins(case: Case, failing: int) -> Iterator[Case]:
    """The same nodes of all functions with one body, for a failure that needs them to be equal."""
    groups: dict[str, list[Function]] = {}
    for function in case.functions.values():
        groups.setdefault(_form(function), []).append(function)
    for twins in (group for group in groups.values() if group[1:]):
        at = [n for n, node in enumerate(twins[0].body) if node.args and node.op != "item"]
        for chunk in _chunks(at):
            simpler = case
            for twin in twins:
                constants = {node.id for node in twin.body if node.op == "const"}
                simpler = edit.with_function(simpler, _bypassed(twin, chunk, constants))
            yield simpler


def _form(function: Function) -> str:
    """Equal for bodies that differ only in their ids."""
    ids = (*function.captures, *function.params, *(node.id for node in function.body))
    numbered = edit.substitute(function, {id_: str(n) for n, id_ in enumerate(ids)})
    return repr(([replace(node, id="") for node in numbered.body], numbered.results))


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
        for node in function.body:
            for nodes in _more_basic(node, function, case):
                yield edit.with_function(case, edit.with_nodes(function, node, *nodes))


def _more_basic(node: Node, function: Function, case: Case) -> Iterator[tuple[Node, ...]]:
    if len(node.args) == 2 and node.op != "add" and not node.callees:
        yield (Node(node.id, "add", node.args),)
    if node.op in OPS and node.op not in BASIC and (first := first_like(node.op)) != node.op:
        yield (replace(node, op=first),)
    if node.op == "loop" and node.ints[0] > 2:
        yield (replace(node, ints=(2,)),)
    elif node.op == "quot":
        yield (replace(node, op="div"),)
    elif node.op == "amax":
        yield (replace(node, op="sum"),)
    elif node.op == "neg" and (found := evaluate(case).types.get((function.id, node.id))):
        zero = Tensor(found[0].dtype, (plain_number(0, found[0].dtype),))
        id_ = next(edit.unused_ids(case, "t"))
        yield Node(id_, "const", value=zero), Node(node.id, "sub", (id_, *node.args))


def inline_calls(case: Case, failing: int) -> Iterator[Case]:
    """Put the body of a callee in the place of its call. Among many, only that of a simple one."""
    for caller in {i.function.id: i for i in instantiate(case).values()}.values():
        for n, node in enumerate(caller.function.body):
            callee = caller.callees[node.callees[0]] if node.op == "call" else None
            whole = callee and len(node.args) == len(callee.function.params)
            plain = callee and (not callee.callees or len(callee.function.body) == 1)
            if callee and whole and (plain or len(case.functions) <= _FEW_FUNCTIONS):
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
    changes = {call.id: inner.results[0]}
    if inner.results[1:]:
        items = (node for node in caller.body if node.args == (call.id,) and node.op == "item")
        changes = {item.id: inner.results[item.ints[0]] for item in items}
    return edit.with_function(case, edit.substitute(replace(caller, body=body), changes))
