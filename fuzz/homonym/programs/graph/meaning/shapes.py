"""Checking and lining up the shapes of values, each of which has a leading axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from homonym.case import limits
from homonym.case.checks import need
from homonym.errors import BadInput
from homonym.programs.graph.meaning.legal import Array, Value


def check_size(shape: Sequence[int]) -> None:
    """Before an array is made."""
    need(min(shape, default=0) >= 0, "a size is negative")
    size = math.prod(max(int(size), 1) for size in shape)
    need(size <= limits.ELEMENTS, f"a result has more than {limits.ELEMENTS} elements")


def numbered(shape: Sequence[int]) -> Array:
    """The place of each element, from 1."""
    return np.arange(1, math.prod(shape) + 1).reshape(shape)


def moved(a: Value, move: Callable[[Array], Array]) -> Value:
    """`move` sees the leading axis, and computes nothing. No tape records it."""
    lo = move(a.lo)
    trail = a.trail and replace(a.trail, size=move(np.broadcast_to(a.trail.size, a.lo.shape)))
    return Value(a.dtype, lo, lo if a.lo is a.hi else move(a.hi), a.signed_zeros, trail)


def aligned(*args: Value, but_last: int = 0) -> list[Value]:
    """With one rank. They have to broadcast, except along some last axes."""
    if all(arg.lo.shape == args[0].lo.shape for arg in args):
        return list(args)
    rank = max(len(arg.shape) for arg in args)
    found = [_ranked(arg, rank) for arg in args]
    try:
        shape = np.broadcast_shapes(*(arg.lo.shape[: rank + 1 - but_last] for arg in found))
    except ValueError:
        listed = " and ".join(str(arg.shape) for arg in args)
        raise BadInput(f"shapes {listed} do not broadcast") from None
    check_size(shape)
    return found


def _ranked(a: Value, rank: int) -> Value:
    if len(a.shape) == rank:
        return a
    return moved(a, lambda x: x.reshape(len(x), *(1,) * (rank - len(a.shape)), *a.shape))


def axes_of(a: Value, axes: Sequence[int], extra: int = 0) -> tuple[int, ...]:
    for axis in axes:
        need(0 <= axis < len(a.shape) + extra, f"there is no axis {axis} in shape {a.shape}")
    need(len(set(axes)) == len(axes), "an axis is named twice")
    return tuple(axes)


def other_axes(rank: int, *named: Sequence[int]) -> list[int]:
    return [axis for axis in range(rank) if not any(axis in axes for axes in named)]


def same_type(a: Value, b: Value, what: str) -> None:
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise BadInput(f"{what} differ in type: {a.dtype}{a.shape} and {b.dtype}{b.shape}")
