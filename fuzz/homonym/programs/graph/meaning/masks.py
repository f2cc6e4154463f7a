"""Masks: minus infinity, or nearly, put in where a maximum is to ignore it or `exp` to give zero.

Such a number would leave all that is computed from it open. So a *stand-in* takes its place: one
that is still far below any other operand, and cannot overflow. It passes only through ops for which
the difference cannot matter. To every other op, and to the caller, those elements admit anything.
"""

from collections.abc import Callable, Sequence

import numpy as np

from homonym.case.model import Node
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value

_STAND_IN, _MODEST = -(2.0**50), 2.0**30
# The operands through which each op passes a mask.
_PASSING = {
    **dict.fromkeys(("broadcast", "reshape", "expand", "transpose", "slice", "crop"), (0,)),
    **dict.fromkeys(("reverse", "convert", "reduce_max", "amax", "window_max"), (0,)),
    **dict.fromkeys(("exp", "sub"), (0,)),
    **dict.fromkeys(("add", "max", "pad_with"), (0, 1)),
    "select": (1, 2),
}


class Masks:
    def __init__(self) -> None:
        # By the id of a value, which is kept so that the id stays its own.
        self._stand_ins: dict[int, tuple[Value, Value]] = {}

    def apply(
        self, node: Node, args: Sequence[Value], op: Callable[[Sequence[Value]], Value]
    ) -> Value:
        if not args:
            return self._constant(node, op(args))
        masked = [n for n in _PASSING.get(node.op, ()) if id(args[n]) in self._stand_ins]
        if not masked or node.dtype not in (None, "bfloat16", "float32", "float64"):
            return op(args)
        others = (arg for n, arg in enumerate(args) if n not in masked)
        if any((arg.magnitude[arg.known] > _MODEST).any() for arg in others):
            return op(args)
        given = [self._stand_ins[id(a)][1] if n in masked else a for n, a in enumerate(args)]
        return op(given) if node.op == "exp" else self._hidden(op(given))

    def _constant(self, node: Node, value: Value) -> Value:
        if not value.is_float or value.dtype == "float16":
            return value
        far = (value.hi <= -legal.LARGEST[value.dtype] / 2) | (node.mode == "-inf")
        if not far.any() or (value.magnitude[~far] > _MODEST).any():
            return value
        return self._hidden(legal.of_array(value.dtype, np.where(far, _STAND_IN, value.lo)[0]))

    def _hidden(self, stand_in: Value) -> Value:
        is_far = stand_in.lo < _STAND_IN / 2
        if not (is_far & stand_in.known).any():
            return stand_in
        shown = legal.opened(stand_in, is_far)
        self._stand_ins[id(shown)] = shown, stand_in
        return shown
