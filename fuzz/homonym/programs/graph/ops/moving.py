"""Ops that move elements to places that the program fixes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from homonym.case import limits
from homonym.case.checks import need
from homonym.case.model import Node
from homonym.programs.graph.meaning import integers, legal
from homonym.programs.graph.meaning.legal import NUMBERS, Array, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import axes_of, check_size
from homonym.programs.graph.ops.table import (
    Dealer,
    Operands,
    OpSection,
    an_axis,
    chance,
    drawn,
    resized,
    shuffled,
    some_axes,
)

Shapes = Sequence[tuple[int, ...]]

SHAPING = OpSection("shapes", 0.6)
op = SHAPING.op


def _spell_transpose(node: Node, shapes: Shapes) -> str:
    return "{0}.T" if node.ints == (1, 0) else f"{{0}}.transpose({', '.join(map(str, node.ints))})"


def _order(d: Dealer, a: Value) -> Operands:
    order = shuffled(d, len(a.shape))
    return drawn(a, ints=order if order != sorted(order) else order[::-1])


@op("transpose", _spell_transpose, _order, rank=2, ints=None, weight=3)
def _transpose(m: Machine, node: Node, a: Value) -> Value:
    order = list(range(len(a.shape)))
    need(order and sorted(node.ints) == order, f"{node.ints} does not reorder shape {a.shape}")
    return m.rearranged(lambda x: x.transpose(node.ints), a)


def _new_axis(d: Dealer, a: Value) -> Operands:
    return drawn(a, ints=[d.source.randint(0, len(a.shape))])


@op("expand", lambda node, _: f"{{0}}[{':, ' * node.ints[0]}None]", _new_axis, rank=1, ints=1)
def _expand(m: Machine, node: Node, a: Value) -> Value:
    need(a.shape, "the operand must be an array")
    return m.rearranged(lambda x: np.expand_dims(x, axes_of(a, node.ints, extra=1)), a)


def _regrouped(d: Dealer, a: Value) -> Operands:
    """Neighbouring axes merged, one split, units dropped, or the sizes in another order."""
    shape = list(a.shape or [1])
    for _ in range(d.source.choice([1, 1, 2])):
        axis, way = d.source.randrange(len(shape)), d.source.randrange(5)
        factors = [n for n in (2, 3, 4, 5, 8) if shape[axis] % n == 0]
        if way < 2 and factors:
            factor = d.source.choice(factors)
            shape[axis : axis + 1] = d.source.sample([factor, shape[axis] // factor], 2)
        elif way == 2:
            shape = [shape[n] for n in shuffled(d, len(shape))]
        else:
            axis = max(axis - 1, 0)
            shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
    if chance(d, 0.3):
        shape = [size for size in shape if size != 1]
    if shape and all(shape):  # It then stays valid as the minimizer shrinks the sizes.
        shape[shape.index(max(shape))] = -1
    return drawn(a, shape=shape)


@op("reshape", "jnp.reshape({0}, {shape})", _regrouped, attrs="shape", weight=3)
def _reshape(m: Machine, node: Node, a: Value) -> Value:
    need(min(node["shape"], default=0) >= -1, "a size is negative")
    return m.rearranged(lambda x: x.reshape(node["shape"]), a)


def _wider(d: Dealer, a: Value) -> Operands:
    shape = [d.size() if size == 1 and chance(d, 0.7) else size for size in a.shape]
    is_old = [True] * len(shape)
    for _ in range(d.source.choice([0, 1, 1, 2] if 1 in a.shape else [1, 1, 2])):
        at = d.source.randint(0, len(shape))
        shape.insert(at, d.size())
        is_old.insert(at, False)
    return drawn(a, shape=shape, axes=[axis for axis, old in enumerate(is_old) if old])


@op("broadcast", "lax.broadcast_in_dim({0}, {shape}, {axes})", _wider, attrs="shape axes", weight=3)
def _broadcast(m: Machine, node: Node, a: Value) -> Value:
    shape, axes = node["shape"], node["axes"]
    check_size(shape)
    need(len(axes) == len(a.shape) and list(axes) == sorted(set(axes)), "the axes must rise")
    need(all(0 <= axis < len(shape) for axis in axes), "an axis is out of range")
    sizes = dict(zip(axes, a.shape, strict=True))
    units = [sizes.get(axis, 1) for axis in range(len(shape))]
    return m.rearranged(lambda x: np.broadcast_to(x.reshape(units), shape), a)


_IOTA = "lax.broadcasted_iota({dtype}, {shape}, {axis[0]})"


@op("iota", _IOTA, arity=0, attrs="shape axis", takes_dtype=True)
def _iota(m: Machine, node: Node) -> Value:
    shape, (axis,), dtype = node["shape"], node["axis"], node.dtype
    check_size(shape)
    need(dtype in NUMBERS and 0 <= axis < len(shape), "it needs a dtype of numbers, and an axis")
    assert dtype is not None
    counts = np.broadcast_to(np.indices(shape, sparse=True)[axis], shape)[None]
    most = 2 ** legal.PRECISION[dtype] if dtype in legal.FLOATS else legal.extremes(dtype)[1]
    return legal.opened(m.convert(integers.wrapped("int64", counts), dtype), counts > most)


@op(
    "reverse",
    "lax.rev({0}, {axes})",
    lambda d, a: drawn(a, axes=some_axes(d, a)),
    attrs="axes",
    rank=1,
)
def _reverse(m: Machine, node: Node, a: Value) -> Value:
    return m.rearranged(lambda x: np.flip(x, axes_of(a, node["axes"])), a)


CUTTING = OpSection("slices", 0.45)
op = CUTTING.op


def _spell_slice(node: Node, shapes: Shapes) -> str:
    """Indexing with a stride would lower to a gather."""
    axis, front, back, stride = node.ints
    return f"lax.slice_in_dim({{0}}, {front}, {-back or None}, {stride}, {axis})"


def _ends(d: Dealer, size: int) -> tuple[int, int, int]:
    front = d.source.choice([0, d.source.randint(0, size // 2), min(1, size // 2)])
    back = d.source.choice([0, d.source.randint(0, max(size - front - 1, 0))])
    return front, back, d.source.choice([1, 1, 1, 2, 3])


def _part(d: Dealer, a: Value) -> Operands:
    axis = an_axis(d, a)
    return drawn(a, ints=[axis, *_ends(d, a.shape[axis])])


@op("slice", _spell_slice, _part, rank=1, ints=4, weight=3)
def _slice(m: Machine, node: Node, a: Value) -> Value:
    """Along an axis: drop some elements at each end, then take every `stride`th."""
    (axis,), (front, back, stride) = axes_of(a, node.ints[:1]), node.ints[1:]
    need(front + back < a.shape[axis] and stride, f"slice {node.ints} of {a.shape} is empty")
    kept = slice(front, a.shape[axis] - back, stride)
    return m.rearranged(lambda x: x[(*[slice(None)] * axis, kept)], a)


def _limits(node: Node, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size - back for size, back in zip(shape, node["high"], strict=True))


def _spell_crop(node: Node, shapes: Shapes) -> str:
    return f"lax.slice({{0}}, {{low}}, {_limits(node, shapes[0])}, {{strides}})"


def _box(d: Dealer, a: Value) -> Operands:
    low, high, strides = zip(*(_ends(d, size) for size in a.shape), strict=True)
    return drawn(a, low=low, high=high, strides=strides)


@op("crop", _spell_crop, _box, attrs="low high strides", rank=1)
def _crop(m: Machine, node: Node, a: Value) -> Value:
    """As `slice`, along every axis."""
    box = tuple(map(slice, node["low"], _limits(node, a.shape), node["strides"]))
    fits = (0 <= s.start <= s.stop <= n and s.step > 0 for s, n in zip(box, a.shape, strict=True))
    need(len(node["low"]) == len(node["strides"]) and all(fits), "it leaves the operand")
    return m.rearranged(lambda x: x[box], a)


def _spell_pad(node: Node, shapes: Shapes) -> str:
    axis, front, back = node.ints
    return (
        f"jnp.pad({{0}}, {[(front, back) if n == axis else (0, 0) for n in range(len(shapes[0]))]})"
    )


def _margin(d: Dealer, a: Value) -> Operands:
    return drawn(a, ints=[an_axis(d, a), d.source.randint(0, 2), d.source.randint(1, 3)])


@op("pad", _spell_pad, _margin, on=NUMBERS, rank=1, ints=3)
def _pad(m: Machine, node: Node, a: Value) -> Value:
    """Along an axis: zeros before and after."""
    (axis,) = axes_of(a, node.ints[:1])
    widths = [(*node.ints[1:], 0) if n == axis else (0, 0, 0) for n in range(len(a.shape))]
    return m.rearranged(lambda x: padded(x, 0, widths), a)


def padded(x: Array, fill: Any, widths: Sequence[Sequence[int]]) -> Array:
    """For each axis, what is added in front, behind and between. The first two may be negative."""
    axes = list(zip(x.shape, widths, strict=True))
    need(all(gap >= 0 for _, (_, _, gap) in axes), "interior padding is negative")
    shape = [low + high + size + gap * max(size - 1, 0) for size, (low, high, gap) in axes]
    check_size(shape)
    places = [low + np.arange(size) * (gap + 1) for size, (low, _, gap) in axes]
    kept = [(at >= 0) & (at < size) for at, size in zip(places, shape, strict=True)]
    result = np.full(shape, fill, x.dtype)
    inside = (at[mask] for at, mask in zip(places, kept, strict=True))
    result[np.ix_(*inside)] = x[np.ix_(*kept)]
    return result


def _widths(node: Node) -> list[tuple[int, int, int]]:
    return list(zip(node["low"], node["high"], node["interior"], strict=True))


def _any_margins(d: Dealer, a: Value) -> Operands:
    edges = ([d.source.choice([0, 0, 1, 2, -1, -2]) for _ in a.shape] for _ in range(2))
    interior = [d.source.choice([0, 0, 0, 1, 2]) for _ in a.shape]
    fill = d.within(a.dtype, (), 0, 0) if chance(d, 0.5) else d.operand(a.dtype, ())
    return drawn(a, fill, low=next(edges), high=next(edges), interior=interior)


@op(
    "pad_with",
    lambda node, _: f"lax.pad({{0}}, {{1}}, {_widths(node)})",
    _any_margins,
    2,
    attrs="low high interior",
    rank=1,
    weight=2,
)
def _pad_with(m: Machine, node: Node, a: Value, fill: Value) -> Value:
    need(not fill.shape, "the padding must be a scalar")
    return m.rearranged(lambda x, value: padded(x, value, _widths(node)), a, fill)


def _pieces(d: Dealer, a: Value) -> Operands:
    axis, pieces = an_axis(d, a), [a]
    for _ in range(d.source.choice([1, 1, 2, 4])):
        size = d.source.choice([a.shape[axis], a.shape[axis], 1, d.size()])
        piece = d.operand(a.dtype, resized(a.shape, axis, size))
        pieces.insert(d.source.randint(0, len(pieces)), piece)
    return drawn(*pieces, axis=axis)


_ANY_NUMBER = range(1, limits.PARAMS + 1)


@op(
    "concatenate",
    "lax.concatenate([{all}], {axis[0]})",
    _pieces,
    _ANY_NUMBER,
    attrs="axis",
    rank=1,
    weight=3,
)
def _concatenate(m: Machine, node: Node, *pieces: Value) -> Value:
    (axis,) = axes_of(pieces[0], node["axis"])
    check_size([sum(piece.lo.size for piece in pieces)])
    return m.rearranged(lambda *xs: np.concatenate(xs, axis), *pieces)
