"""Reductions: over axes, over windows, and cumulative."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.programs.graph.meaning import integers, legal
from homonym.programs.graph.meaning.legal import FLOATS, INTEGERS, NUMBERS, Array, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import (
    axes_of,
    check_size,
    numbered,
    other_axes,
    same_type,
)
from homonym.programs.graph.ops.moving import padded
from homonym.programs.graph.ops.table import (
    Dealer,
    Operands,
    OpSection,
    an_axis,
    chance,
    drawn,
    pairs,
    some_axes,
)

_BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_EXTREMES = {"max": np.maximum, "min": np.minimum}
_BITS: tuple[DType, ...] = (*INTEGERS, "bool")


def gathered_last(m: Machine, a: Value, axes: Sequence[int]) -> Value:
    """With these axes merged into one, which comes last."""
    kept = other_axes(len(a.shape), axes_of(a, axes))
    shape = [*(a.shape[axis] for axis in kept), math.prod(a.shape[axis] for axis in axes)]
    return m.rearranged(lambda x: x.transpose([*kept, *axes]).reshape(shape), a)


def _part(m: Machine, a: Value, at: slice | int) -> Value:
    return m.rearranged(lambda x: x[..., at], a)


def _joined(m: Machine, *parts: Value) -> Value:
    return m.rearranged(lambda *xs: np.concatenate(xs, -1), *parts)


def _product(m: Machine, a: Value) -> Value:
    if not a.is_float:
        return integers.along(np.multiply, a)
    if not a.shape[-1]:
        return legal.of_array(a.dtype, np.ones(a.shape[:-1]))
    while half := a.shape[-1] // 2:
        both = m.mul(_part(m, a, slice(half)), _part(m, a, slice(half, 2 * half)))
        a = _joined(m, both, _part(m, a, slice(2 * half, None)))
    return _part(m, a, 0)


REDUCING = OpSection("reductions", 0.45)
op = REDUCING.op


def _one_axis(d: Dealer, a: Value) -> Operands:
    return drawn(a, ints=[an_axis(d, a)])


@op(
    "sum",
    lambda node, _: f"{{0}}.sum({node.ints[0]})",
    _one_axis,
    on=FLOATS,
    rank=1,
    ints=1,
    weight=3,
)
def _sum(m: Machine, node: Node, a: Value) -> Value:
    """Unlike `reduce_sum`, it accumulates in at least float32."""
    return m.total(gathered_last(m, a, node.ints), is_wide=True)


@op("amax", lambda node, _: f"{{0}}.max({node.ints[0]})", _one_axis, on=NUMBERS, rank=1, ints=1)
def _amax(m: Machine, node: Node, a: Value) -> Value:
    return m.extreme_along(np.maximum, gathered_last(m, a, node.ints), shares_ties=True)


def _reduce(m: Machine, node: Node, a: Value) -> Value:
    how, rows = node.op.removeprefix("reduce_"), gathered_last(m, a, node["axes"])
    if how in _BITWISE:
        return integers.along(_BITWISE[how], rows)
    if how in _EXTREMES:
        return m.extreme_along(_EXTREMES[how], rows, shares_ties=True)
    return m.total(rows) if how == "sum" else _product(m, rows)


def _axes(d: Dealer, a: Value) -> Operands:
    return drawn(a, axes=some_axes(d, a))


for _how, _on, _weight in (
    ("sum", NUMBERS, 5),
    *((how, NUMBERS, 1) for how in ("prod", *_EXTREMES)),
    *((how, _BITS, 1) for how in _BITWISE),
):
    _spelling = f"lax.reduce_{_how}({{0}}, {{axes}})"
    op(f"reduce_{_how}", _spelling, _axes, on=_on, attrs="axes", rank=1, weight=_weight)(_reduce)


def _direction(d: Dealer, a: Value) -> Operands:
    return drawn(a, axis=an_axis(d, a), mode=d.source.choice(["", "", "reverse"]))


def _spell_cumulative(node: Node, shapes: object) -> str:
    return f"lax.{node.op}({{0}}, {{axis[0]}}{', reverse=True' if node.mode else ''})"


def _cumulative(m: Machine, node: Node, a: Value) -> Value:
    how, (axis,), step = (
        node.op.removeprefix("cum"),
        axes_of(a, node["axis"]),
        -1 if node.mode else 1,
    )
    combine: Callable[[Value, Value], Value] = m.add if how == "sum" else m.mul
    if how in _EXTREMES:
        combine = functools.partial(m.extreme, _EXTREMES[how])
    rows, reach = m.rearranged(lambda x: np.moveaxis(x, axis, -1)[..., ::step], a), 1
    while reach < a.shape[axis]:  # Each element then covers twice as many of those before it.
        m.spend(a.lo.size)
        later = combine(_part(m, rows, slice(-reach)), _part(m, rows, slice(reach, None)))
        rows, reach = _joined(m, _part(m, rows, slice(reach)), later), 2 * reach
    return m.rearranged(lambda x: np.moveaxis(x[..., ::step], -1, axis), rows)


for _how, _share in {"sum": 1.5, "prod": 0.4, "max": 0.4, "min": 0.4}.items():
    op(
        f"cum{_how}",
        _spell_cumulative,
        _direction,
        on=NUMBERS,
        attrs="axis",
        rank=1,
        modes=("", "reverse"),
        weight=_share,
    )(_cumulative)


POOLING = OpSection("windows", 0.15)
WINDOW = "strides low high base_dilation dilation"


def windows(x: Array, node: Node, sizes: Sequence[int]) -> Array:
    """Over the last axes, padded with zeros. Each window is flat, along one new last axis."""
    strides, dilation, lead = node["strides"], node["dilation"], x.ndim - len(sizes)
    need(min([*sizes, *strides, *dilation], default=1) > 0, "a window needs positive numbers")
    gaps = [gap - 1 for gap in node["base_dilation"]]
    x = padded(x, 0, [*[(0, 0, 0)] * lead, *zip(node["low"], node["high"], gaps, strict=True)])
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, dilation, strict=True)]
    axes = list(zip(x.shape[lead:], spans, strides, strict=True))
    counts = [max((length - span) // stride + 1, 0) for length, span, stride in axes]
    shape = (*x.shape[:lead], *counts, math.prod(sizes))
    check_size(shape)
    if not all(shape):
        return np.zeros(shape, x.dtype)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(range(lead, x.ndim)))
    steps = (*[1] * lead, *strides, *dilation)
    return np.reshape(view[tuple(slice(None, None, step) for step in steps)], shape)


def draw_window(d: Dealer, lengths: Sequence[int]) -> tuple[list[int], dict[str, list[int]]]:
    """Each kind of attribute is left plain in most windows."""

    def each(plain: int, probability: float, *others: int) -> list[int]:
        is_used = chance(d, probability)
        return [d.source.choice([plain, *others]) if is_used else plain for _ in lengths]

    sizes = [d.source.choice([1, 2, 2, 3, 5, length]) for length in lengths]
    return [max(min(size, n), 1) for size, n in zip(sizes, lengths, strict=True)], {
        "strides": each(1, 0.5, 2, 2, 3),
        "low": each(0, 0.4, 1, 2),
        "high": each(0, 0.4, 1, 2),
        "base_dilation": each(1, 0.25, 2, 3),
        "dilation": each(1, 0.25, 2, 3),
    }


def _define_pool(how: str, weight: float) -> None:
    def draw(d: Dealer, a: Value) -> Operands:
        sizes, attrs = draw_window(d, a.shape)
        for axis in (axis for axis in range(len(sizes)) if chance(d, 0.3)):
            sizes[axis] = 1
        zero = [d.within(a.dtype, (), 0, 0)] if how == "add" else []
        return drawn(a, *zero, window=sizes, **attrs)  # type: ignore[arg-type]

    def spell(node: Node, shapes: object) -> str:
        start = "{1}" if how == "add" else f"{'least' if how == 'max' else 'greatest'}({{0}}.dtype)"
        is_dilated = set(node["base_dilation"] + node["dilation"]) - {1}
        return (
            f"lax.reduce_window({{0}}, {start}, lax.{how}, {{window}}, {{strides}}, {pairs(node)}"
            f"{', {base_dilation}, {dilation}' if is_dilated else ''})"
        )

    name, arity = ("window_sum", 2) if how == "add" else (f"window_{how}", 1)

    @POOLING.op(name, spell, draw, arity, NUMBERS, f"window {WINDOW}", rank=1, weight=weight)
    def pool(m: Machine, node: Node, a: Value, *zero: Value) -> Value:
        need(len(node["window"]) == len(a.shape), "a window needs a size for each axis")
        need(min(node["low"] + node["high"], default=0) >= 0, "the padding is negative")
        places = windows(numbered(a.shape), node, node["window"])
        if zero:  # A compiler may add it any number of times.
            same_type(zero[0], m.number(a, 0), "the initial value and zero")
            need(not zero[0].magnitude.any(), "the initial value must be zero")
            return m.total(m.taken(a, places))
        is_dilated = set(node["base_dilation"] + node["dilation"]) - {1}
        need(not (is_dilated and m.tapes), "it cannot be differentiated")
        any_place = places.max(-1, keepdims=True)
        rows = m.taken(a, np.where(places > 0, places, any_place))
        result = m.extreme_along(_EXTREMES[how], rows, shares_ties=False)
        return m.opened(result, any_place[None, ..., 0] == 0)


_define_pool("add", 4)
_define_pool("max", 2)
_define_pool("min", 1)
