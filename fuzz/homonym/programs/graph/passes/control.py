"""Passes over loops, branches and transforms."""

from collections.abc import Iterable, Iterator, Set

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Function, Node, Tensor
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.reference import Instance


def siblings(instances: Iterable[Instance]) -> Iterator[set[str]]:
    """The ids of the functions that one node calls, which have to take the same arguments."""
    for instance in instances:
        for node in instance.function.body:
            if node.callees[1:]:
                yield {instance.callees[callee].function.id for callee in node.callees}


def skipped(node: Node) -> int:
    """How far an operand is behind the parameter that it is for."""
    return CALLS[node.op].skipped if node.op in CALLS else int(node.op == "recur")


def fixed_parameters(node: Node) -> set[int]:
    """Those that its callees must have, whether they use them or not."""
    count = sum(node["carried"]) + sum(node["scanned"]) - min(skipped(node), 0)
    return {*range(count), *(node.ints if node.op in ("grad", "jvp") else ())}


def without_operands(node: Node, places: Set[int]) -> Node:
    """For callees that have lost some parameters."""
    args = tuple(arg for n, arg in enumerate(node.args, -skipped(node)) if n not in places)
    if node.op in ("grad", "jvp"):
        return replace(node, args=args, ints=(len(set(range(node.ints[0])) - places),))
    if node["in_axes"]:
        axes = tuple(axis for n, axis in enumerate(node["in_axes"]) if n not in places)
        node = node.with_attr("in_axes", axes)
    return replace(node, args=args)


def plain_calls(case: Case, failing: int) -> Iterator[Case]:
    """One call of a callee, in the place of all that a node does with it."""
    for function in case.functions.values():
        for node in function.body:
            if node.op == "call":
                continue
            args, first = node.args[max(skipped(node), 0) :], list[Node]()
            if skipped(node) < 0:
                first = [
                    Node(next(edit.unused_ids(case, "t")), "const", value=Tensor("int64", (0,)))
                ]
            for callee in node.callees:
                call = Node(node.id, "call", (*(turn.id for turn in first), *args), (callee,))
                yield edit.with_function(case, edit.with_nodes(function, node, *first, call))


def drop_outputs(case: Case, failing: int) -> Iterator[Case]:
    """A result of a callee that has several. If a loop carried it, it now stays as it began."""
    functions = case.functions
    for node in [node for function in functions.values() for node in function.body]:
        if node.callees and functions.keys() >= set(node.callees):
            count = len(functions[node.callees[-1]].results)
            for n in reversed(range(count if count > 1 else 0)):
                yield _without_output(case, node, n, count)


def _without_output(case: Case, model: Node, n: int, count: int) -> Case:
    is_carried = n < sum(model["carried"])

    def callee(function: Function) -> Function:
        if is_carried:
            function = replace(function, params=_moved_last(function.params, n - skipped(model)))
        if len(function.results) < count:  # It is a loop's condition.
            return function
        return replace(function, results=(*function.results[:n], *function.results[n + 1 :]))

    def caller(function: Function) -> Function:
        calls = {node.id: node for node in function.body if node.callees == model.callees}
        changes = {}
        for node in function.body:
            if node.id in calls and is_carried:
                fewer = node.with_attr("carried", (sum(node["carried"]) - 1,))
                new = replace(fewer, args=_moved_last(node.args, n))
                function = edit.with_nodes(function, node, new)
            elif node.op == "item" and node.args[0] in calls:
                if node.ints == (n,):  # Any operand will do, if it was not carried and fits.
                    args = calls[node.args[0]].args
                    changes[node.id] = args[min(n, len(args) - 1)] if args else node.id
                elif count == 2:
                    changes[node.id] = node.args[0]
                elif node.ints > (n,):
                    new = replace(node, ints=(node.ints[0] - 1,))
                    function = edit.with_nodes(function, node, new)
        return edit.substitute(function, changes)

    return edit.rewrite(case, Function, lambda f: callee(f) if f.id in model.callees else caller(f))


def _moved_last(items: tuple[str, ...], n: int) -> tuple[str, ...]:
    return (*items[:n], *items[n + 1 :], *items[n : n + 1])
