"""Every operation on tensors, each defined once: its typing rule and its legal interval.

Attributes name axes and offsets but never sizes, so a program stays valid as its inputs shrink.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from homonym.case import arithmetic, legal, limits
from homonym.case.legal import Array, Licence, Trail, Value
from homonym.case.model import DType, Node
from homonym.errors import BadInput

# The dtypes that mix, narrowest first. Python, NumPy, Numba and JAX all promote them alike.
PROMOTED: tuple[DType, ...] = ("bool", "int64", "float64")

Rule = Callable[[Node, Sequence[Value], Licence], Value]


@dataclass(frozen=True)
class Op:
    rule: Rule
    arity: int
    ints: int | None = 0  # How many `ints` it takes; None for one an axis.


OPS: dict[str, Op] = {}


def _op(name: str, arity: int, ints: int | None = 0) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        OPS[name] = Op(rule, arity, ints)
        return rule

    return register


def _need(condition: object, problem: str) -> None:
    if not condition:
        raise BadInput(problem)


def check_size(shape: Sequence[int]) -> None:
    _need(len(shape) - 1 <= limits.RANK, f"a result has more than {limits.RANK} axes")
    size = np.prod(shape, dtype=np.float64)
    _need(size <= limits.ELEMENTS, f"a result has more than {limits.ELEMENTS} elements")


def moved(a: Value, move: Callable[[Array], Array]) -> Value:
    """Apply an operation that moves elements and computes nothing."""
    lo = move(a.lo)
    trail = a.trail and replace(a.trail, size=move(a.trail.size))
    return Value(a.dtype, lo, lo if a.lo is a.hi else move(a.hi), a.signed_zeros, trail)


def _ranked(a: Value, rank: int) -> Value:
    if len(a.shape) == rank:
        return a
    return moved(a, lambda x: x.reshape(len(x), *(1,) * (rank - len(a.shape)), *a.shape))


def _broadcast_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(shape[1:]) for shape in shapes)
        raise BadInput(f"shapes {listed} do not broadcast") from None


def _aligned(args: Sequence[Value]) -> list[Value]:
    if all(arg.lo.shape == args[0].lo.shape for arg in args):
        return list(args)
    rank = max(len(arg.shape) for arg in args)
    aligned = [_ranked(arg, rank) for arg in args]
    check_size(_broadcast_shape(*(arg.lo.shape for arg in aligned)))
    return aligned


def _numbers(args: Sequence[Value], promote: bool = False) -> list[Value]:
    dtypes = {arg.dtype for arg in args}
    if promote and len(dtypes) > 1 and dtypes <= set(PROMOTED):
        return [replace(arg, dtype=max(dtypes, key=PROMOTED.index)) for arg in args]
    _need(len(dtypes) == 1, f"operands mix {' and '.join(sorted(dtypes))}")
    _need(dtypes != {"bool"}, "operands must be numbers, not bool")
    return list(args)


def _floats(args: Sequence[Value]) -> list[Value]:
    _need(all(arg.is_float for arg in args), "operands must be floats")
    return _numbers(args)


def _axis(a: Value, axis: int, extra: int = 0) -> int:
    _need(0 <= axis < len(a.shape) + extra, f"there is no axis {axis} in shape {a.shape}")
    return axis + 1


def _either(a: Value, b: Value, lo: Array, hi: Array, signed: bool, licence: Licence) -> Value:
    """A result whose elements each come from `a` or from `b`."""
    if not a.is_float:
        return legal.integers(a.dtype, lo, hi)
    trail = None
    if a.trail or b.trail:
        s, t = a.behind(), b.behind()
        trail = Trail(
            size=np.maximum(s.size, t.size),
            quantum=min(s.quantum, t.quantum),
            floor=min(s.floor, t.floor),
            ceiling=max(s.ceiling, t.ceiling),
            roundings=max(s.roundings, t.roundings),
            error=max(s.error, t.error),
            precision=min(s.precision, t.precision),
        )
    return legal.bounded(Value(a.dtype, lo, hi, signed, trail), licence)


@_op("const", 0)
def _const(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    assert node.value is not None
    return legal.load(node.value, licence)


@_op("add", 2)
def _add(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args, promote=True))
    return arithmetic.add(a, b, licence)


@_op("sub", 2)
def _sub(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args, promote=True))
    return arithmetic.add(a, arithmetic.negate(b), licence)


@_op("mul", 2)
def _mul(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args, promote=True))
    return arithmetic.multiply(a, b, licence)


@_op("div", 2)
def _div(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_floats(args))
    return arithmetic.divide(a, b, licence)


@_op("max", 2)
@_op("min", 2)
def _extreme(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args))
    pick = np.maximum if node.op == "max" else np.minimum
    return _either(a, b, pick(a.lo, b.lo), pick(a.hi, b.hi), False, licence)


@_op("neg", 1)
def _neg(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    result = arithmetic.negate(_numbers(args)[0])
    return legal.bounded(result, licence) if result.is_float else result


@_op("abs", 1)
def _abs(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    (a,) = _numbers(args)
    lo = np.abs(np.maximum(np.maximum(a.lo, -a.hi), 0.0), dtype=np.float64)
    return _either(a, a, lo, a.magnitude, True, licence)


@_op("tanh", 1)
@_op("exp", 1)
def _transcendental(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    return arithmetic.monotone(getattr(np, node.op), _floats(args)[0], licence)


@_op("xor", 2)
@_op("and", 2)
@_op("shr", 2)
def _bitwise(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args))
    _need(not a.is_float and a.pinned and b.pinned, "operands must be integers of one legal value")
    x, y = a.lo.astype(np.int64), b.lo.astype(np.int64)
    if node.op == "shr":
        _need(y.min() >= 0 and y.max() < 32, "a shift must be from 0 to 31")
    result = (x ^ y if node.op == "xor" else x & y if node.op == "and" else x >> y).astype(float)
    return legal.integers(a.dtype, result, result)


@_op("lt", 2)
def _less(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    a, b = _aligned(_numbers(args))
    return Value("bool", (a.hi < b.lo).astype(float), (a.lo < b.hi).astype(float))


@_op("select", 3)
def select(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    _need(args[0].dtype == "bool", "the condition must be bool")
    _need(args[1].dtype == args[2].dtype, "both choices must have one dtype")
    test, a, b = _aligned(args)
    yes, no = test.lo == 1, test.hi == 0
    lo = np.where(yes, a.lo, np.where(no, b.lo, np.minimum(a.lo, b.lo)))
    hi = np.where(yes, a.hi, np.where(no, b.hi, np.maximum(a.hi, b.hi)))
    return _either(a, b, lo, hi, a.signed_zeros and b.signed_zeros and test.pinned, licence)


@_op("convert", 1)
def _convert(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    assert node.dtype is not None
    (a,) = args
    _need(node.dtype != "bool", "nothing converts to bool")
    _need(node.dtype in legal.PRECISION or not a.is_float, "floats do not convert to integers")
    return arithmetic.convert(a, node.dtype, licence)


@_op("matmul", 2)
def _matmul(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    """NumPy's `@`: stacks broadcast, and a vector is a row on the left or a column on the right."""
    a, b = _floats(args)
    _need(a.shape and b.shape, "operands must be arrays")
    row, column = len(a.shape) == 1, len(b.shape) == 1
    left = moved(a, lambda x: x[..., None, :]) if row else a
    right = moved(b, lambda x: x[..., None]) if column else b
    _need(left.shape[-1] == right.shape[-2], f"shapes {a.shape} and {b.shape} do not multiply")
    rank = max(len(left.shape), len(right.shape))
    left, right = _ranked(left, rank), _ranked(right, rank)
    stack = _broadcast_shape(left.lo.shape[:-2], right.lo.shape[:-2])
    check_size((*stack, left.shape[-2], right.shape[-1]))
    added = (-2,) * row + (-1,) * column
    return moved(arithmetic.matmul(left, right, licence), lambda x: x.squeeze(added))


@_op("sum", 1, ints=1)
def _sum(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    (a,) = _floats(args)
    return arithmetic.total(a, _axis(a, node.ints[0]), licence)


@_op("amax", 1, ints=1)
def _amax(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    (a,) = _numbers(args)
    axis = _axis(a, node.ints[0])
    return replace(legal.bounded(moved(a, lambda x: x.max(axis)), licence), signed_zeros=False)


@_op("transpose", 1, ints=None)
def _transpose(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    (a,) = args
    order = list(range(len(a.shape)))
    _need(order and sorted(node.ints) == order, f"{node.ints} does not reorder shape {a.shape}")
    return moved(a, lambda x: x.transpose(0, *(axis + 1 for axis in node.ints)))


@_op("expand", 1, ints=1)
def _expand(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    """A new axis of length 1, to broadcast along."""
    (a,) = args
    _need(a.shape, "the operand must be an array")
    axis = _axis(a, node.ints[0], extra=1)
    check_size((*a.lo.shape, 1))
    return moved(a, lambda x: np.expand_dims(x, axis))


@_op("slice", 1, ints=4)
def _slice(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    """Along an axis: drop some elements at each end, then take every `stride`th."""
    (a,) = args
    axis, front, back, stride = _axis(a, node.ints[0]), *node.ints[1:]
    _need(front + back < a.lo.shape[axis] and stride, f"slice {node.ints} of {a.shape} is empty")
    return moved(a, lambda x: x[window(x.shape, node.ints)])


def window(shape: tuple[int, ...], ints: tuple[int, ...]) -> tuple[slice, ...]:
    axis, front, back, stride = ints
    return (*[slice(None)] * (axis + 1), slice(front, shape[axis + 1] - back, stride))


@_op("pad", 1, ints=3)
def _pad(node: Node, args: Sequence[Value], licence: Licence) -> Value:
    """Along an axis: zeros before and after."""
    (a,) = _numbers(args)
    axis = _axis(a, node.ints[0])
    widths = [node.ints[1:] if i == axis else (0, 0) for i in range(a.lo.ndim)]
    check_size([size + sum(width) for size, width in zip(a.lo.shape, widths, strict=True)])
    return moved(a, lambda x: np.pad(x, widths))
