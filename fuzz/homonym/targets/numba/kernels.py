"""The tensor ops that Numba lacks. Nothing imports this: scripts copy what they use.

Arrays are flat. Along an axis of `size` elements, neighbours are `stride` apart.
"""

# mypy: disable-error-code="untyped-decorator"

from typing import Any

import numpy as np
from numba import njit


@njit
def matmul(a: Any, b: Any, rows: int, inner: int, columns: int) -> Any:
    left, right = len(a) // (rows * inner), len(b) // (inner * columns)
    out = np.zeros(max(left, right) * rows * columns, a.dtype)
    for at in range(len(out)):
        n, i, j = at // (rows * columns), at // columns % rows, at % columns
        for k in range(inner):
            out[at] += (
                a[(n % left * rows + i) * inner + k] * b[(n % right * inner + k) * columns + j]
            )
    return out


@njit
def sum_axis(a: Any, size: int, stride: int) -> Any:
    out = np.zeros(len(a) // size, a.dtype)
    for at in range(len(a)):
        out[at // (size * stride) * stride + at % stride] += a[at]
    return out


@njit
def amax_axis(a: Any, size: int, stride: int) -> Any:
    out = np.zeros(len(a) // size, a.dtype)
    for at in range(len(a)):
        to = at // (size * stride) * stride + at % stride
        if at // stride % size == 0 or a[at] > out[to]:
            out[to] = a[at]
    return out


@njit
def pad_axis(a: Any, size: int, stride: int, before: int, after: int) -> Any:
    out = np.zeros(len(a) // size * (before + size + after), a.dtype)
    for at in range(len(a)):
        out[at + (at // (size * stride) * (before + after) + before) * stride] = a[at]
    return out


@njit
def widen(x: Any) -> Any:
    return np.uint32(np.uint32(x) << 16).view(np.float32)


@njit
def narrow(x: Any) -> Any:
    bits = np.int64(np.float32(x).view(np.uint32))
    return np.uint16((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 & 0xFFFF)


@njit
def widen_array(a: Any) -> Any:
    out = np.empty(a.size, np.float32)
    for at, x in enumerate(a.flat):
        out[at] = widen(x)
    return out.reshape(a.shape)


@njit
def narrow_array(a: Any) -> Any:
    out = np.empty(a.size, np.uint16)
    for at, x in enumerate(a.flat):
        out[at] = narrow(x)
    return out.reshape(a.shape)


def to_bfloat16(x: Any) -> Any:
    return (x.view(np.uint32) >> 16).astype(np.uint16)


def from_bfloat16(x: Any) -> Any:
    return (np.asarray(x, np.uint32) << 16).astype(np.uint32).view(np.float32)
