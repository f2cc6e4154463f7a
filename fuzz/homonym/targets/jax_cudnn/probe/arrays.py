"""HLO's element types, rounding and layouts, in NumPy."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from .hlo import CannotEvaluate, HloShape

Array = NDArray[Any]

HLO_DTYPES: dict[str, Any] = {
    "pred": np.bool_,
    "bf16": ml_dtypes.bfloat16,
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"s{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def element_dtype(element: str) -> np.dtype[Any]:
    if element not in HLO_DTYPES:
        raise CannotEvaluate(f"element type {element}")
    dtype: np.dtype[Any] = np.dtype(HLO_DTYPES[element])
    return dtype


def widened(x: Array) -> Array:
    """Floats are computed in float64, and rounded once for each instruction."""
    return x if x.dtype.kind in "biu" else x.astype(np.float64, copy=False)


def converted(x: Array, element: str) -> Array:
    """HLO's `convert`: to nearest even between floats, saturating from float to integer."""
    dtype = element_dtype(element)
    if x.dtype == dtype:
        return x
    x = widened(x)
    if dtype.kind in "iu" and x.dtype.kind == "f":
        low, high = (np.array(limit, dtype) for limit in (np.iinfo(dtype).min, np.iinfo(dtype).max))
        inside = np.where(np.isnan(x), 0, x).astype(dtype)
        return np.where(x >= high, high, np.where(x <= low, low, inside))
    if element == "bf16":
        # ml_dtypes goes through float32. Rounding to odd there keeps a near-tie from tying.
        near = x.astype(np.float32)
        toward_zero = near.view(np.uint32) - (np.abs(near) > np.abs(x))
        x = np.asarray(toward_zero | (near != x), np.uint32).view(np.float32)
    return x.astype(dtype)


def to_memory(x: Array, shape: HloShape) -> Array:
    """The elements in the order in which the layout stores them."""
    return x.transpose(shape.major_to_minor).ravel()


def from_memory(flat: Array, shape: HloShape) -> Array:
    stored = flat.reshape([shape.dims[axis] for axis in shape.major_to_minor])
    return stored.transpose([shape.major_to_minor.index(axis) for axis in range(stored.ndim)])
