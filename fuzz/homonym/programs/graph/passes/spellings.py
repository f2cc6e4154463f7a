"""Passes over how functions and arguments are spelled."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Function, Node, Record, Tensor
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.meaning.reference import instantiate
from homonym.programs.graph.passes.control import skipped


def plain_spellings(case: Case, failing: int) -> Iterator[Case]:
    """A lazy, serial `def` that is always passed every argument."""
    changes: list[Callable[[Function], Function]] = [
        lambda function: replace(function, anonymous=False, eager=False, parallel=False),
        lambda function: replace(function, anonymous=False),
        lambda function: replace(function, eager=False),
        lambda function: replace(function, parallel=False),
    ]
    for change in changes:
        yield edit.rewrite(case, Function, change)
    for function in case.functions.values():
        yield edit.with_function(case, changes[0](function))
    if any(function.defaults for function in case.functions.values()):
        yield _without_defaults(case)
    for function in case.functions.values():
        if forms.recurs(function):
            yield _without_recursion(case, function)


def _without_defaults(case: Case) -> Case:
    instances, ids = instantiate(case), edit.unused_ids(case, "t")
    callees = {
        (instance.function.id, local): callee.function
        for instance in instances.values()
        for local, callee in instance.callees.items()
    }

    def omitted(function: Function, given: int) -> tuple[Tensor, ...]:
        return function.defaults[len(function.defaults) - len(function.params) + given :]

    def change_function(function: Function) -> Function:
        body: list[Node] = []
        for node in function.body:
            if node.callees:
                callee = callees[function.id, node.callees[0]]
                values = omitted(callee, len(node.args) - skipped(node))
                constants = [Node(next(ids), "const", value=value) for value in values]
                body += constants
                node = replace(node, args=(*node.args, *(c.id for c in constants)))
            body.append(node)
        return replace(function, body=tuple(body), defaults=())

    def change_call(call: Call) -> Call:
        values = omitted(instances[call.callee].function, len(call.args))
        return replace(call, args=(*call.args, *values))

    return edit.rewrite(edit.rewrite(case, Call, change_call), Function, change_function)


def _without_recursion(case: Case, function: Function) -> Case:
    """The count stays, as a parameter that nothing uses, so it has to be of one dtype."""

    def widen(call: Call) -> Call:
        if call.callee != function.id or len(call.args) < len(function.params):
            return call
        return replace(call, args=(*call.args[:-1], replace(call.args[-1], dtype="int64")))

    bases = {node.id: node.args[0] for node in function.body if node.op == "recur"}
    return edit.rewrite(edit.with_function(case, edit.substitute(function, bases)), Call, widen)


def plain_arguments(case: Case, failing: int) -> Iterator[Case]:
    """Numbers in place of records, or else simpler and fewer classes."""
    records = sorted(set(edit.find(case, Record)), key=lambda record: record.serial)
    if not records:
        return

    def unwrapped(function: Function) -> Function:
        return edit.substitute(
            function, {n.id: n.args[0] for n in function.body if n.op == "field"}
        )

    bare = edit.rewrite(case, Tensor, lambda tensor: replace(tensor, record=None))
    yield edit.rewrite(bare, Function, unwrapped)
    yield edit.rewrite(case, Record, lambda record: records[0])
    yield edit.rewrite(case, Record, lambda record: replace(record, form="namedtuple"))
    yield edit.rewrite(case, Record, lambda record: replace(record, imported=False))


def plain_stores(case: Case, failing: int) -> Iterator[Case]:
    """Store directly, or else into fewer arrays."""
    for function in case.functions.values():
        for n, node in enumerate(function.body):
            simpler = []
            if node.op in forms.STORES:
                simpler = [replace(node, op="store", args=node.args[:2])]
                simpler.append(replace(node, args=node.args[:2]))
            elif node.op == "raise_if":
                simpler = [replace(node, args=node.args[:2])]
            for new in simpler:
                body = (*function.body[:n], new, *function.body[n + 1 :])
                yield edit.with_function(case, replace(function, body=body))
