"""Matrix products, general dots and convolutions."""

import math
from collections.abc import Sequence

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import FLOATS, NUMBERS, Array, Licence, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import axes_of, other_axes
from homonym.programs.graph.ops.elementwise import one_dtype
from homonym.programs.graph.ops.reducing import WINDOW, draw_window, windows
from homonym.programs.graph.ops.table import (
    Dealer,
    Operands,
    OpSection,
    chance,
    drawn,
    pairs,
    shuffled,
)

# The dtypes that a product can be asked for, beside that of its operands.
_WIDER: dict[DType, tuple[DType, ...]] = {
    "bfloat16": ("float32",),
    "float16": ("float32",),
    "float32": ("float64",),
    "int8": ("int32", "int16"),
    "int16": ("int32",),
    "int32": ("int64",),
}

PRODUCTS = OpSection("products", 0.45)
op = PRODUCTS.op


def _matrix(d: Dealer, a: Value) -> Operands:
    stack = a.shape[:-2] if chance(d, 0.7) else ()
    if chance(d, 0.3):
        return drawn(d.operand(a.dtype, (*stack, d.size(), a.shape[-2:][0]), "weight"), a)
    shape = (*stack, a.shape[-1], d.size()) if chance(d, 0.85) else a.shape[-1:]
    return drawn(a, d.operand(a.dtype, shape, "weight"))


@op("matmul", "{0} @ {1}", _matrix, 2, NUMBERS, rank=1, weight=4)
def _matmul(m: Machine, node: Node, a: Value, b: Value) -> Value:
    """NumPy's `@`: stacks broadcast, and a vector is a row on the left or a column on the right."""
    one_dtype(a, b)
    need(a.is_float or Licence.WRAP in m.licence, "operands must be floats")
    need(a.shape and b.shape, "operands must be arrays")
    left = a if a.shape[1:] else m.rearranged(lambda x: x[None], a)
    right = b if b.shape[1:] else m.rearranged(lambda x: x[:, None], b)
    added = tuple(axis for axis, vector in ((-2, a), (-1, b)) if not vector.shape[1:])
    product = m.matmul(left, right)
    return m.rearranged(lambda x: x.squeeze(added), product) if added else product


def _widened(m: Machine, node: Node, a: Value, b: Value) -> tuple[Value, Value]:
    one_dtype(a, b)
    if node.dtype is None:
        return a, b
    need(node.dtype in _WIDER.get(a.dtype, ()), f"{a.dtype} does not widen to {node.dtype}")
    # On a GPU, the operands may still be taken for what they were.
    is_coarse = a.dtype == "float32" and Licence.TF32 in m.licence
    need(not is_coarse, "on a GPU, float32 does not widen")
    return m.convert(a, node.dtype), m.convert(b, node.dtype)


def _wider(d: Dealer, a: Value) -> DType | None:
    return d.source.choice(_WIDER[a.dtype]) if a.dtype in _WIDER and chance(d, 0.25) else None


def _preference(node: Node) -> str:
    return ", preferred_element_type={dtype}" if node.dtype else ""


def _contraction(d: Dealer, a: Value) -> Operands:
    axes = shuffled(d, len(a.shape))
    summed = [axes.pop() for _ in range(min(d.source.choice([1, 1, 1, 1, 2, 0]), len(axes)))]
    batch = [axis for axis in axes if chance(d, 0.3)]
    sizes = [a.shape[axis] for axis in (*summed, *batch)]
    sizes += [d.size() for _ in range(d.source.choice([1, 1, 1, 0, 2]))]
    order = shuffled(d, len(sizes))
    b = d.operand(a.dtype, [sizes[n] for n in order], "weight")
    theirs = [order.index(n) for n in range(len(summed) + len(batch))]
    sides = [(a, summed, batch), (b, theirs[: len(summed)], theirs[len(summed) :])]
    left, right = sides if chance(d, 0.6) else sides[::-1]
    return drawn(
        left[0],
        right[0],
        dtype=_wider(d, a),
        left=left[1],
        right=right[1],
        left_batch=left[2],
        right_batch=right[2],
    )


def _spell_dot(node: Node, shapes: object) -> str:
    numbers = "(({left}, {right}), ({left_batch}, {right_batch}))"
    return f"lax.dot_general({{0}}, {{1}}, {numbers}{_preference(node)})"


@op(
    "dot",
    _spell_dot,
    _contraction,
    2,
    NUMBERS,
    "left right left_batch right_batch",
    takes_dtype=None,
    weight=4,
)
def _dot(m: Machine, node: Node, a: Value, b: Value) -> Value:
    def stacked(value: Value, side: str) -> tuple[Value, list[list[int]]]:
        batch, summed = node[f"{side}_batch"], node[side]
        free = other_axes(len(value.shape), axes_of(value, [*batch, *summed]))
        groups = (batch, free, summed) if side == "left" else (batch, summed, free)
        sizes = [[value.shape[axis] for axis in group] for group in groups]
        order, shape = [axis for group in groups for axis in group], list(map(math.prod, sizes))
        return m.rearranged(lambda x: x.transpose(order).reshape(shape), value), sizes

    a, b = _widened(m, node, a, b)
    left, (batch, rows, depth) = stacked(a, "left")
    right, (other_batch, other_depth, columns) = stacked(b, "right")
    need((batch, depth) == (other_batch, other_depth), "the sizes of paired axes differ")
    return m.rearranged(lambda x: x.reshape([*batch, *rows, *columns]), m.matmul(left, right))


CONVOLVING = OpSection("convolutions", 0.12)


def _kernel(d: Dealer, a: Value) -> Operands:
    rank = len(a.shape)
    layouts = [shuffled(d, rank, 0.3) for _ in range(3)]
    if chance(d, 0.4):  # Channels last.
        layouts = [[0, rank - 1, *range(1, rank - 1)]] * 3
        layouts[1] = [rank - 1, rank - 2, *range(rank - 2)]
    count, channels, *lengths = (a.shape[axis] for axis in layouts[0])
    sizes, attrs = draw_window(d, lengths)
    if chance(d, 0.15):
        attrs["low"] = [low - 1 for low in attrs["low"]]
    groups = [1, 1]  # Of features, and of the batch.
    if chance(d, 0.35):
        which = int(chance(d, 0.3))
        whole = (channels, count)[which]
        groups[which] = d.source.choice([n for n in (1, 2, 3, whole) if n and whole % n == 0])
    wanted = [d.source.randint(1, 4) * max(groups), channels // groups[0], *sizes]
    kernel = d.operand(a.dtype, [wanted[layouts[1].index(n)] for n in range(rank)], "weight")
    attrs |= {"input": layouts[0], "kernel": layouts[1], "output": layouts[2], "groups": groups}
    return drawn(a, kernel, dtype=_wider(d, a), **attrs)  # type: ignore[arg-type]


def _spell_conv(node: Node, shapes: object) -> str:
    return (
        f"lax.conv_general_dilated({{0}}, {{1}}, {{strides}}, {pairs(node)}, {{base_dilation}}, "
        "{dilation}, lax.ConvDimensionNumbers({input}, {kernel}, {output}), {groups[0]}, "
        f"{{groups[1]}}{_preference(node)})"
    )


def _canonical(a: Value, layout: Sequence[int]) -> list[int]:
    need(sorted(layout) == list(range(len(a.shape))), "a layout must name each axis once")
    return [a.shape[axis] for axis in layout]


@CONVOLVING.op(
    "conv",
    _spell_conv,
    _kernel,
    2,
    (*FLOATS, *legal.SIGNED),
    f"{WINDOW} input kernel output groups",
    rank=3,
    takes_dtype=None,
    weight=4,
)
def _conv(m: Machine, node: Node, a: Value, kernel: Value) -> Value:
    """Each layout lists the axes of the batch or the outputs, of the channels, and of space."""
    need(a.is_float or Licence.TF32 not in m.licence, "a GPU convolves only floats")
    a, kernel = _widened(m, node, a, kernel)
    count, channels, *_ = _canonical(a, node["input"])
    outputs, inputs, *sizes = _canonical(kernel, node["kernel"])
    _canonical(a, node["output"])
    by_channel, by_batch = node["groups"]
    groups = by_channel * by_batch
    fits = min(by_channel, by_batch) == 1 and channels == inputs * by_channel
    need(fits and count % by_batch == 0 and outputs % groups == 0, "the groups do not fit")
    need(a.lo.size and kernel.lo.size, "an operand is empty")
    depth, counts = inputs * math.prod(sizes), list[int]()

    def patches(x: Array) -> Array:
        seen = windows(x.transpose(node["input"]), node, sizes)
        counts[:] = seen.shape[2:-1]
        places = math.prod(counts)
        seen = seen.reshape(
            by_batch, count // by_batch, by_channel, inputs, places, depth // inputs
        )
        return seen.transpose(0, 2, 1, 4, 3, 5).reshape(groups, places * count // by_batch, depth)

    def weights(x: Array) -> Array:
        return x.transpose(node["kernel"]).reshape(groups, -1, depth).swapaxes(1, 2)

    def laid_out(x: Array) -> Array:
        x = np.moveaxis(x, 0, 1).reshape(count // by_batch, *counts, outputs)
        return np.moveaxis(x, -1, 1).transpose(np.argsort(node["output"]))

    product = m.matmul(m.rearranged(patches, a), m.rearranged(weights, kernel))
    return m.rearranged(laid_out, product)
