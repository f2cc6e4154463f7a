"""How much a case computes, from its shapes alone, so that too large a one costs no memory.

The count never exceeds the reference's own, which has the last word: what depends on values, such
as the depth of a recursion, is counted once. Shapes have the leading axis of `legal.Value`.
"""

import itertools
import math
from collections.abc import Sequence

from homonym.case import limits
from homonym.case.model import Call, Case, Node, Tensor, Tuple
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.meaning.calls import BASIC_CALLS
from homonym.programs.graph.meaning.reference import Instance, instantiate
from homonym.programs.graph.ops import BASIC

Shape = tuple[int, ...]
_SCALAR: Shape = (1,)
_UNKNOWN: Shape = (0,)  # What is computed from it counts for nothing.


def least_work(case: Case) -> int:
    """In elements, of a well-formed case. Raises BadInput as soon as it passes a limit."""
    instances, walk = instantiate(case), _Walk()
    for step in case.steps:
        if isinstance(step, Call):
            walk.invoke(instances[step.callee], list(map(walk.load, step.args)), depth=0)
    return walk.elements


class _Walk:
    def __init__(self) -> None:
        self.operations = self.elements = 0

    def spend(self, elements: int) -> None:
        self.operations += 1
        self.elements += elements
        limits.check_work(self.operations, self.elements)

    def load(self, tensor: Tensor) -> Shape:
        self.spend(math.prod(tensor.shape))
        return (1, *tensor.shape)

    def invoke(self, instance: Instance, args: Sequence[Shape], depth: int) -> Shape:
        self.spend(0)
        if depth >= limits.CALL_DEPTH:
            return _SCALAR
        function = instance.function
        scope = dict(zip(function.params, args, strict=False))
        items: dict[str, list[Shape]] = {}
        for local, capture in instance.captures.items():
            if isinstance(capture, Tensor):
                scope[local] = self.load(capture)
            elif isinstance(capture, Tuple):
                items[local] = list(map(self.load, capture.items))
        for node in function.body:
            shapes = [scope.get(arg, _SCALAR) for arg in node.args]
            if node.op == "recur":
                return shapes[0]
            if node.op == "item":
                chosen = items.get(node.args[0], [])[node.ints[0] :]
                scope[node.id] = chosen[0] if chosen else _SCALAR
            elif node.attrs or not (node.op in BASIC | BASIC_CALLS or node.op in forms.FORMS):
                scope[node.id] = _UNKNOWN  # The reference checks these before it allocates.
            elif _UNKNOWN in shapes:
                scope[node.id] = _UNKNOWN
            elif node.callees:
                callees = [instance.callees[callee] for callee in node.callees]
                scope[node.id] = self.call(node, callees, shapes, depth + 1)
            elif node.op in forms.FORMS:
                scope[node.id] = shapes[0] if node.op in forms.PASSING else _SCALAR
            else:
                scope[node.id] = _result(node, shapes)
                self.spend(math.prod(scope[node.id]))
        return scope.get(function.results[0], _SCALAR) if len(function.results) == 1 else _SCALAR

    def call(self, node: Node, callees: list[Instance], args: list[Shape], depth: int) -> Shape:
        if node.op == "cond":
            self.invoke(callees[1], args[1:], depth)
            return self.invoke(callees[0], args[1:], depth)
        if node.op == "vmap":
            rows = args[0][1:] or _SCALAR
            return (1, rows[0], *self.invoke(callees[0], [rows, *args[1:]], depth)[1:])
        for _ in range(node.ints[0] if node.op == "loop" else 1):
            result = self.invoke(callees[0], args, depth)
        return args[min(node.ints[0], len(args) - 1)] if node.op == "grad" else result


def _result(node: Node, args: list[Shape]) -> Shape:
    """A scalar, where the op is ill-typed or its result too large. The reference then says so."""
    if node.value:
        return (1, *node.value.shape)
    lead, shape = max(arg[0] for arg in args), list(args[0][1:])
    try:
        match node.op, node.ints:
            case "sum" | "amax", (axis,):
                del shape[axis]
            case "expand", (axis,):
                shape.insert(axis, 1)
            case "transpose", order:
                shape = [shape[axis] for axis in order]
            case "slice", (axis, front, back, stride):
                shape[axis] = len(range(front, shape[axis] - back, stride))
            case "pad", (axis, front, back):
                shape[axis] += front + back
            case "matmul", _:
                left, right = (arg[1:] for arg in args)
                columns = right[-1:] if len(right) > 1 else ()
                shape = [*_broadcast(left[:-2], right[:-2]), *left[-2:-1], *columns]
            case _:
                shape = _broadcast(*(arg[1:] for arg in args))
    except (IndexError, ValueError):
        return _SCALAR
    fits = len(shape) <= limits.RANK and lead * math.prod(shape) <= limits.ELEMENTS
    return (lead, *shape) if fits else _SCALAR


def _broadcast(*shapes: Shape) -> list[int]:
    return [max(sizes) for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)][
        ::-1
    ]
