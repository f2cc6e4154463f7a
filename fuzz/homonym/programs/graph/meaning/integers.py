"""Operations on integers and booleans. Operands have one rank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from homonym.case.model import DType
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Array, Licence, Value


def exactly(function: Callable[..., Any], dtype: DType, *args: Value) -> Value:
    """Element by element, in the dtypes' own widths. It is open wherever an operand is."""
    result = wrapped(dtype, function(*map(native, args)))
    for arg in args:
        if arg.lo is not arg.hi:
            result = legal.opened(result, ~arg.known)
    return result


def native(a: Value) -> Array:
    return a.lo.astype(a.dtype)


def wrapped(dtype: DType, array: Array) -> Value:
    data = np.asarray(array).astype(dtype).astype(legal.storage(dtype))
    return Value(dtype, data, data)


def truth(surely: Array, possibly: Array) -> Value:
    return Value("bool", surely.astype(np.int64), possibly.astype(np.int64))


def combine(op: np.ufunc, a: Value, b: Value, licence: Licence) -> Value:
    """A sum, a difference or a product."""
    if Licence.WRAP in licence:
        return exactly(op, a.dtype, a, b)
    corners = [op(x, y, dtype=np.float64) for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
    return legal.integers(a.dtype, np.minimum.reduce(corners), np.maximum.reduce(corners))


def along(op: np.ufunc, a: Value) -> Value:
    """A reduction of the last axis."""
    result = wrapped(a.dtype, op.reduce(native(a), -1, dtype=a.dtype))
    return legal.opened(result, ~a.known.all(-1))


def matmul(a: Value, b: Value) -> Value:
    rows, columns = a.known.all(-1, keepdims=True), b.known.all(-2, keepdims=True)
    return legal.opened(wrapped(a.dtype, a.lo @ b.lo), ~(rows & columns))


def convert(a: Value, dtype: DType, licence: Licence) -> Value:
    if Licence.WRAP not in licence:
        return legal.integers(dtype, a.lo, a.hi)
    if not a.is_float:
        return exactly(lambda x: x, dtype, a)
    least, most = legal.extremes(dtype)
    lo, hi = np.trunc(a.lo), np.trunc(a.hi)
    fits = (lo >= least) & (hi < float(most + 1))
    ends = (np.where(fits, end, 0).astype(legal.storage(dtype)) for end in (lo, hi))
    return legal.opened(Value(dtype, next(ends), next(ends)), ~fits)
