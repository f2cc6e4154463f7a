"""Reverse-mode differentiation of the reference, with the reference's own ops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from homonym.case import legal, ops
from homonym.case.legal import Array, Licence, Value
from homonym.case.model import Node, Tensor
from homonym.errors import BadInput

DIFFERENTIABLE = frozenset(
    [
        "add",
        "sub",
        "mul",
        "neg",
        "max",
        "min",
        "matmul",
        "sum",
        "transpose",
        "expand",
        "slice",
        "pad",
    ]
)


class Entry(NamedTuple):
    """One op that was evaluated."""

    node: Node
    args: Sequence[Value]
    result: Value


def gradient(tape: Sequence[Entry], source: Value, result: Value, licence: Licence) -> Value:
    """Of the sum of `result`, with respect to `source`. Values are told apart by identity."""
    if (source.dtype, result.dtype) != ("float32", "float32"):
        raise BadInput("only float32 is differentiated")
    rules = _Rules(licence)
    active = {id(source)}
    for entry in tape:
        if any(id(arg) in active for arg in entry.args):
            active.add(id(entry.result))
    cotangents = {id(result): rules.full(1.0, result.shape)}
    for entry in reversed(tape):
        if id(entry.result) not in cotangents:
            continue
        for n, arg in enumerate(entry.args):
            if id(arg) in active:
                part = rules.unbroadcast(rules.pull(entry, n, cotangents[id(entry.result)]), arg)
                known = cotangents.get(id(arg))
                cotangents[id(arg)] = rules.op("add", known, part) if known else part
    return cotangents.get(id(source)) or rules.full(0.0, source.shape)


class _Rules:
    def __init__(self, licence: Licence) -> None:
        self.licence = licence

    def op(self, name: str, *args: Value, ints: Sequence[int] = ()) -> Value:
        return ops.OPS[name].rule(Node("t", name, ints=tuple(ints)), args, self.licence)

    def full(self, number: float, shape: tuple[int, ...]) -> Value:
        return legal.load(Tensor("float32", (number,), shape))

    def unbroadcast(self, part: Value, like: Value) -> Value:
        while len(part.shape) > len(like.shape):
            part = self.op("sum", part, ints=[0])
        for axis, size in enumerate(like.shape):
            if size != part.shape[axis]:
                part = _with_axis(self.op("sum", part, ints=[axis]), axis, 1)
        return part

    def pull(self, entry: Entry, n: int, out: Value) -> Value:
        """The cotangent of operand `n`, given `out`, that of the result."""
        (name, ints), arg = (entry.node.op, entry.node.ints), entry.args[n]
        other = entry.args[-1 - n]
        if name not in DIFFERENTIABLE or (
            name == "matmul" and not (arg.shape[1:] and other.shape[1:])
        ):
            raise BadInput(f"this {name} cannot be differentiated")
        if name == "neg" or (name, n) == ("sub", 1):
            return self.op("neg", out)
        if name == "mul":
            return self.op("mul", out, other)
        if name in ("max", "min"):
            return self.op("mul", out, _share(arg, other, name))
        if name == "matmul":
            flipped = ops.moved(other, lambda x: x.swapaxes(-1, -2))
            return self.op("matmul", flipped, out) if n else self.op("matmul", out, flipped)
        if name == "sum":
            return _with_axis(out, ints[0], arg.shape[ints[0]])
        if name == "transpose":
            return self.op("transpose", out, ints=np.argsort(ints).tolist())
        if name == "expand":
            return ops.moved(out, lambda x: x.squeeze(ints[0] + 1))
        if name == "pad":
            return self.op("slice", out, ints=[*ints, 1])
        if name == "slice":
            return ops.moved(out, lambda x: _scattered(x, arg.lo.shape, ints))
        return out


def _with_axis(a: Value, axis: int, size: int) -> Value:
    return ops.moved(a, lambda x: np.expand_dims(x, axis + 1).repeat(size, axis + 1))


def _scattered(x: Array, shape: tuple[int, ...], ints: tuple[int, ...]) -> Array:
    whole = np.zeros(shape)
    whole[ops.window(shape, ints)] = x
    return whole


def _share(arg: Value, other: Value, name: str) -> Value:
    """1 where `arg` wins, and a half at a tie.

    A compiler finds the winner by comparing with the result, and may compute an inexact operand
    twice, to different bits. There any share is legal.
    """
    lead = arg.lo[0] - other.lo[0] if name == "max" else other.lo[0] - arg.lo[0]
    share = (np.sign(lead) + 1) / 2
    sure = (arg.lo == arg.hi)[0] & (other.lo == other.hi)[0]
    return Value("float32", np.where(sure, share, 0.0)[None], np.where(sure, share, 1.0)[None])
