"""Ops that order elements. Of equal ones, the first comes first."""

from dataclasses import replace

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.programs.graph.meaning import integers, legal
from homonym.programs.graph.meaning.legal import NUMBERS, Array, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import axes_of
from homonym.programs.graph.ops.table import Dealer, Operands, OpSection, an_axis, drawn

SORTING = OpSection("sorting", 0.15)
op = SORTING.op


def _order(a: Value, axis: int, falling: bool) -> tuple[Array, Array]:
    """Along an axis of the arrays: the index for each place, and where no other could be there."""
    lo, hi = np.moveaxis(a.lo, axis, -1), np.moveaxis(a.hi, axis, -1)
    if falling:
        lo, hi = (-hi, -lo) if a.is_float else (~hi, ~lo)
    order = np.argsort(lo, -1, kind="stable")
    lo, hi = np.take_along_axis(lo, order, -1), np.take_along_axis(hi, order, -1)
    highest = np.maximum.accumulate(hi, -1)
    # Whether all up to a place come before all after it.
    apart = (highest[..., :-1] < lo[..., 1:]) | (lo == hi).all(-1, keepdims=True)
    edge = np.ones((*lo.shape[:-1], 1), bool)
    sure = np.concatenate([edge, apart], -1) & np.concatenate([apart, edge], -1)
    sure = sure[..., : lo.shape[-1]] & np.moveaxis(a.known, axis, -1).all(-1, keepdims=True)
    return np.moveaxis(order, -1, axis), np.moveaxis(sure, -1, axis)


def _index(dtype: DType, order: Array, sure: Array) -> Value:
    return legal.opened(integers.wrapped(dtype, order), ~sure)


def _axis(d: Dealer, a: Value) -> Operands:
    return drawn(a, axis=an_axis(d, a))


@op("argmax", "jnp.argmax({0}, {axis[0]})", _axis, attrs="axis", rank=1)
@op("argmin", "jnp.argmin({0}, {axis[0]})", _axis, attrs="axis", rank=1)
def _position(m: Machine, node: Node, a: Value) -> Value:
    (axis,) = axes_of(a, node["axis"])
    order, sure = _order(a, axis + 1, falling=node.op == "argmax")
    return _index("int64", order.take(0, axis + 1), sure.take(0, axis + 1))


@op("argsort", "jnp.argsort({0}, {axis[0]})", _axis, attrs="axis", rank=1)
def _argsort(m: Machine, node: Node, a: Value) -> Value:
    (axis,) = axes_of(a, node["axis"])
    return _index("int64", *_order(a, axis + 1, falling=False))


def _permuted(m: Machine, a: Value, order: Array, sure: Array, axis: int) -> Value:
    m.concrete(Value("int64", order, order))
    return m.opened(m.rearranged(lambda x: np.take_along_axis(x, order[0], axis), a), ~sure)


def _sorted(m: Machine, a: Value, axis: int, count: int | None = None) -> Value:
    """With a count, that many of the greatest, along the last axis."""
    kept = slice(None) if count is None else slice(None, -count - 1, -1)
    if m.tapes and a.is_float:
        order, sure = _order(a, axis + 1, falling=count is not None)
        sure &= count is None or _has_one_zero(a)
        return _permuted(m, a, order[..., :count], sure[..., :count], axis)
    lo, hi = np.sort(a.lo, axis + 1)[..., kept], np.sort(a.hi, axis + 1)[..., kept]
    trail = a.trail and replace(a.trail, size=np.full(lo.shape, a.trail.size.max(initial=0)))
    result = Value(a.dtype, lo, hi, False, trail)
    return legal.bounded(result, m.licence) if a.is_float else result


@op("sort", "lax.sort({0}, {axis[0]})", _axis, attrs="axis", rank=1, weight=2)
def _sort(m: Machine, node: Node, a: Value) -> Value:
    (axis,) = axes_of(a, node["axis"])
    return _sorted(m, a, axis)


def _with_keys(d: Dealer, a: Value) -> Operands:
    return drawn(*d.source.sample([a, d.operand(d.dtype(NUMBERS), a.shape)], 2), axis=an_axis(d, a))


@op("sort_by", "lax.sort_key_val({0}, {1}, {axis[0]})[1]", _with_keys, 2, attrs="axis", rank=1)
def _sort_by(m: Machine, node: Node, keys: Value, a: Value) -> Value:
    (axis,) = axes_of(a, node["axis"])
    need(keys.shape == a.shape, "keys and values must have one shape")
    return _permuted(m, a, *_order(keys, axis + 1, falling=False), axis)


def _has_one_zero(a: Value) -> Array:
    """`top_k` puts 0.0 before -0.0, and the sign of a zero is open."""
    return np.asarray(((a.lo == 0).sum(-1, keepdims=True) < 2) | (not a.is_float))


def _count(d: Dealer, a: Value) -> Operands:
    return drawn(a, k=min(d.source.choice([1, 2, 3, 8, 17, a.shape[-1]]), a.shape[-1]))


@op("top_k", "lax.top_k({0}, {k[0]})[0]", _count, on=NUMBERS, attrs="k", rank=1)
@op("top_k_indices", "lax.top_k({0}, {k[0]})[1]", _count, on=NUMBERS, attrs="k", rank=1)
def _top(m: Machine, node: Node, a: Value) -> Value:
    (count,) = node["k"]
    need(a.shape and 0 < count <= a.shape[-1], "k is out of range")
    if node.op == "top_k":
        return _sorted(m, a, len(a.shape) - 1, count)
    order, sure = _order(a, -1, falling=True)
    return _index("int32", order[..., :count], (sure & _has_one_zero(a))[..., :count])
