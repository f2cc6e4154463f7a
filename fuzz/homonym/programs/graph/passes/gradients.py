"""A pass for failures in the ops that a compiler derives from `grad`, and that no case lists."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Function, Node
from homonym.programs.graph.meaning.reference import Meaning, evaluate
from homonym.programs.graph.passes.cuts import filled, with_parameter

# Calls are inlined, and rarer ops are bypassed or cut off, by other passes.
_UNFOLDED = ("add", "sub", "mul", "neg", "matmul", "transpose")


def unfold_gradients(case: Case, failing: int) -> Iterator[Case]:
    """Write a gradient out as ordinary ops, which the other passes can then cut.

    The cotangent of the result becomes a new argument, so the numbers change and the ops do not.
    """
    meaning = evaluate(case)
    for caller in {i.function.id: i for i in meaning.instances.values()}.values():
        for node in (node for node in caller.function.body if node.op == "grad"):
            callee = caller.callees[node.callees[0]].function
            ids, value = (
                edit.unused_ids(case, "t"),
                filled(meaning.type_of(callee, *callee.results)),
            )
            seed = Node(next(ids), "const", value=value)
            if backward := _backward(callee, node.ints[0], seed, meaning, ids):
                call = Node(node.id, "call", node.args, node.callees)
                body = tuple(call if other is node else other for other in caller.function.body)
                unfolded = edit.with_function(case, replace(caller.function, body=body))
                unfolded = edit.with_function(unfolded, backward)
                yield with_parameter(unfolded, backward, seed.id, value)


def _backward(
    function: Function, n: int, seed: Node, meaning: Meaning, ids: Iterator[str]
) -> Function | None:
    """It returns the cotangent of parameter `n`. None if an op is one that no rule here has."""
    body, active = [*function.body, seed], {function.params[n]}

    def add(op: str, *args: str, ints: Sequence[int] = ()) -> str:
        body.append(Node(next(ids), op, args, ints=tuple(ints)))
        return body[-1].id

    def shape(local: str) -> tuple[int, ...]:
        return meaning.type_of(function, local).shape

    def pull(node: Node, place: int, out: str) -> str:
        other = node.args[-1 - place]
        if node.op == "matmul":
            *stack, rows, columns = range(len(shape(other)))
            flipped = add("transpose", other, ints=(*stack, columns, rows))
            return add("matmul", flipped, out) if place else add("matmul", out, flipped)
        if node.op == "transpose":
            return add("transpose", out, ints=[node.ints.index(a) for a in range(len(node.ints))])
        if node.op == "neg" or (node.op, place) == ("sub", 1):
            return add("neg", out)
        return out if node.op in ("add", "sub") else add("mul", out, other)

    for node in function.body:
        if active.intersection(node.args):
            active.add(node.id)
            if node.op not in _UNFOLDED:
                return None
    cotangents = {function.results[0]: seed.id}
    for node in (node for node in reversed(function.body) if node.id in cotangents):
        for place, arg in enumerate(node.args):
            if arg in active:
                part = pull(node, place, cotangents[node.id])
                for _ in range(len(shape(node.id)) - len(shape(arg))):
                    part = add("sum", part, ints=[0])
                cotangents[arg] = add("add", cotangents[arg], part) if arg in cotangents else part
    result = cotangents.get(function.params[n])
    return replace(function, body=tuple(body), results=(result,)) if result else None
