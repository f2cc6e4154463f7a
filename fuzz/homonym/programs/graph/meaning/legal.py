"""Legal intervals: for each element, every value that a correct compiler may produce.

Invariants:
- `lo` and `hi` are float64 for floats, uint64 for that dtype, and else int64.
- An element that may overflow or be NaN is (-inf, inf): anything is legal there. An integer that
  the specification leaves open has its dtype's whole range.
- Arrays have one more leading axis than the value's shape. It has length 1 except under `vmap`.
"""

import enum
import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homonym.case.model import DType, Tensor, plain_number
from homonym.errors import BadInput

Array = NDArray[Any]


class Licence(enum.Flag):
    """What a compiler may do to numbers.

    Every compiler may sum a matmul or a reduction in any order, and may choose NaN payloads.
    """

    NONE = 0
    FMA = enum.auto()
    WIDER = enum.auto()
    TF32 = enum.auto()
    RECIPROCAL = enum.auto()
    REASSOCIATE = enum.auto()
    FLUSH_TO_ZERO = enum.auto()
    ZERO_SIGN = enum.auto()
    # A narrow matmul may become a multiply and a sum, which rounds each product to its dtype.
    NARROW_PRODUCTS = enum.auto()
    HARDWARE_TANH = enum.auto()  # A GPU's own tanh is far coarser than a library's.
    # A long matmul may be split, with each partial sum stored in the result's narrow dtype.
    NARROW_SPLITS = enum.auto()
    # Integers wrap, and convert from floats. Without it, a case that would do so is refused.
    WRAP = enum.auto()
    GPU = TF32 | NARROW_PRODUCTS | HARDWARE_TANH | NARROW_SPLITS


PRECISION: dict[DType, int] = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
TINY: dict[DType, float] = {
    "bfloat16": 2.0**-126,
    "float16": 2.0**-14,
    "float32": 2.0**-126,
    "float64": 2.0**-1022,
}
LARGEST: dict[DType, float] = {
    dtype: (4 - 2.0 ** (2 - bits)) / TINY[dtype] for dtype, bits in PRECISION.items()
}
FLOATS = tuple(PRECISION)
NARROW: tuple[DType, ...] = ("bfloat16", "float16")
SIGNED: tuple[DType, ...] = ("int8", "int16", "int32", "int64")
INTEGERS: tuple[DType, ...] = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
NUMBERS = (*FLOATS, *INTEGERS)
DTYPES: tuple[DType, ...] = (*NUMBERS, "bool")
# Up to here, float64 holds every integer.
_EXACT_INTEGERS = 2**53
# An inexact trail ends after so many roundings, or once its partial results may be so large.
_REACH, _FAR = 32, 2.0**31


def bits(dtype: DType) -> int:
    return 16 if dtype == "bfloat16" else 8 * np.dtype(dtype).itemsize


def extremes(dtype: DType) -> tuple[Any, Any]:
    """The interval that admits anything."""
    if dtype in FLOATS:
        return -np.inf, np.inf
    return (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def storage(dtype: DType) -> str:
    return "float64" if dtype in FLOATS else "uint64" if dtype == "uint64" else "int64"


@dataclass(frozen=True)
class Trail:
    """Bounds on the sums and products behind a value that hold however they are regrouped."""

    size: Array  # The same expression over absolute values.
    quantum: float  # Every term is a multiple of this power of two; 0 if there is none.
    floor: float  # No partial product is a finer multiple than this.
    ceiling: float  # No partial sum or product is larger.
    roundings: float = 0.0  # To the value's own dtype. Repeated squaring takes it to infinity.
    error: float = 0  # Relative error from accumulators and TF32.
    precision: int = 53  # The fewest bits that a partial result may be squeezed through.


@dataclass(frozen=True)
class Value:
    dtype: DType
    lo: Array
    hi: Array
    signed_zeros: bool = True  # Whether a zero must have the sign that `lo` has.
    trail: Trail | None = None  # Kept only under Licence.REASSOCIATE.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lo.shape[1:]

    @property
    def is_float(self) -> bool:
        return self.dtype in PRECISION

    @property
    def pinned(self) -> bool:
        """Whether each element has one legal value."""
        return self.lo is self.hi or bool((self.lo == self.hi).all())

    @property
    def known(self) -> Array:
        """Where it says something: a float is bounded, and an integer has one legal value."""
        return np.isfinite(self.hi) if self.is_float else np.asarray(self.lo == self.hi)

    @property
    def magnitude(self) -> Array:
        return abs(self.lo) if self.lo is self.hi else np.maximum(abs(self.lo), abs(self.hi))

    def behind(self) -> Trail:
        """The value's trail; for a leaf of the expression, one that starts here."""
        if self.trail:
            return self.trail
        size = self.magnitude
        quantum = _quantum(self.lo) if self.pinned else 0.0
        largest = size.max(where=np.isfinite(size), initial=1.0)
        return Trail(size, quantum, min(quantum, 1.0), float(largest))


def load(tensor: Tensor, licence: Licence = Licence.NONE) -> Value:
    data = np.array(tensor.data, storage(tensor.dtype))
    if tensor.dtype in FLOATS:
        data = nearest(data, tensor.dtype)
    data = np.resize(data, (1, *tensor.shape))
    value = Value(tensor.dtype, data, data)
    if not value.is_float:
        return value if Licence.WRAP in licence else integers(value.dtype, data, data)
    return _flushed(value) if Licence.FLUSH_TO_ZERO in licence else value


def tensor_of(value: Value) -> Tensor:
    """Of a value that is pinned, and under no `vmap`."""
    data = tuple(plain_number(item, value.dtype) for item in value.lo.ravel().tolist())
    return Tensor(value.dtype, data, value.shape)


def of_array(dtype: DType, array: Array) -> Value:
    """Of an array with no leading axis, whose elements the dtype holds."""
    data = np.asarray(array).astype(storage(dtype))[None]
    return Value(dtype, data, data)


def opened(value: Value, where: Array | np.bool_) -> Value:
    """With anything legal at some elements."""
    if not np.any(where):
        return replace(value)
    least, most = np.array(extremes(value.dtype), value.lo.dtype)
    lo, hi = np.where(where, least, value.lo), np.where(where, most, value.hi)
    trail = value.trail and replace(value.trail, size=np.where(where, np.inf, value.trail.size))
    return Value(value.dtype, lo, hi, False, trail)


def nearest(exact: Array, dtype: DType) -> Array:
    """Round to `dtype` in one step, ties to even."""
    if dtype == "float64":
        return exact
    if dtype == "bfloat16":
        unit = np.ldexp(1.0, np.maximum(np.frexp(exact)[1], -125) - PRECISION[dtype])
        exact = np.rint(exact / unit) * unit
    with np.errstate(over="ignore"):
        return exact.astype("float32" if dtype == "bfloat16" else dtype).astype(np.float64)


def integers(dtype: DType, lo: Array, hi: Array) -> Value:
    """For a compiler whose integers may not overflow."""
    largest = max(-float(lo.min(initial=0)), float(hi.max(initial=0)))
    if largest > min(extremes(dtype)[1], _EXACT_INTEGERS - 1):
        raise BadInput(f"{dtype} arithmetic overflows")
    low = lo.astype(storage(dtype))
    return Value(dtype, low, low if lo is hi else hi.astype(storage(dtype)))


def rounded(exact: Value, licence: Licence, *, may_skip: bool = False) -> Value:
    """Round the exact result of an operation. With `may_skip`, the compiler need not."""
    may_skip = may_skip or Licence.WIDER in licence
    lows = _roundings(exact.lo, exact.dtype, may_skip)
    highs = lows if exact.lo is exact.hi else _roundings(exact.hi, exact.dtype, may_skip)
    lo, hi = functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)
    if lows is highs and lo.tobytes() == hi.tobytes():
        hi = lo  # Later operations then compute one end for both.
    value = bounded(replace(exact, lo=lo, hi=hi), licence)
    return _flushed(value) if Licence.FLUSH_TO_ZERO in licence else value


def bounded(value: Value, licence: Licence) -> Value:
    """Restore the invariants after an operation."""
    finite = np.isfinite(value.lo) & np.isfinite(value.hi)
    if not finite.all():
        lo, hi = np.where(finite, value.lo, -np.inf), np.where(finite, value.hi, np.inf)
        value = replace(value, lo=lo, hi=hi)
    trail = value.trail if Licence.REASSOCIATE in licence else None
    if trail:
        trail = replace(trail, size=np.maximum(trail.size, value.magnitude))
    signed = value.signed_zeros and Licence.ZERO_SIGN not in licence and value.pinned
    if signed and value.lo is not value.hi:  # The interval from -0.0 to 0.0 counts as pinned.
        signed = bool((np.signbit(value.lo) == np.signbit(value.hi)).all())
    return Value(value.dtype, value.lo, value.hi, signed, trail)


def stored(value: Value) -> Value:
    """What the caller can see: however wide the intermediates were, a result has its dtype."""
    if not value.is_float:
        return value
    return rounded(value, Licence.NONE)


def merged(trails: list[Trail], size: Array) -> Trail:
    """For a value whose elements each come from one of several others."""
    return Trail(
        size=size,
        quantum=min(trail.quantum for trail in trails),
        floor=min(trail.floor for trail in trails),
        ceiling=max(trail.ceiling for trail in trails),
        roundings=max(trail.roundings for trail in trails),
        error=max(trail.error for trail in trails),
        precision=min(trail.precision for trail in trails),
    )


def exact_in(trail: Trail, precision: int, dtype: DType) -> NDArray[np.bool_]:
    """Where every partial result fits in `precision` bits, so that no grouping rounds at all."""
    if trail.floor < TINY[dtype]:
        return np.zeros(trail.size.shape, np.bool_)
    return trail.size <= trail.quantum * 2.0**precision


def widened(value: Value, slack: Array) -> Value:
    """Move both ends out by `slack`, rounding away from the interval."""
    if not slack.any():
        return value
    lo = np.where(slack == 0, value.lo, np.nextafter(value.lo - slack, -np.inf))
    hi = np.where(slack == 0, value.hi, np.nextafter(value.hi + slack, np.inf))
    return replace(value, lo=lo, hi=hi)


def error_bound(trail: Trail, relative: float, steps: float, precision: int, dtype: DType) -> Array:
    """The most that `steps` roundings, of `relative` error in all, can move a sum of products."""
    if trail.ceiling * (1 + min(relative, 1)) * TINY[dtype] >= 1:
        return np.full_like(trail.size, np.inf)
    growth = relative / (1 - relative) if relative < 0.5 else math.inf
    bound = growth * trail.size + steps * TINY[dtype] * trail.ceiling
    return np.where(exact_in(trail, precision, dtype), 0.0, bound)


def regrouped(value: Value, trail: Trail) -> Value:
    """Allow for every other grouping of the sums and products in `trail`, the value's own.

    Once every element has been widened, later operations carry that width along. They need not add
    it again, and a long trail can end, after making room for one more stretch of regrouping.
    """
    precision = min(PRECISION[value.dtype], trail.precision)
    is_wide = not (exact_in(trail, precision, value.dtype) & (trail.size > 0)).any()
    is_wide = is_wide and bool(trail.size.any())
    is_long = trail.roundings > _REACH or trail.ceiling > _FAR
    # Two stretches together still cannot overflow.
    ends = is_wide and is_long and trail.ceiling < TINY[value.dtype] ** -0.5
    roundings = trail.roundings + (_REACH / 2 if ends else 0)
    relative = roundings * 2.0 ** -PRECISION[value.dtype] + trail.error
    # Both this grouping and the other one err, hence the factor of two.
    value = widened(value, error_bound(trail, 2 * relative, roundings, precision, value.dtype))
    if ends:
        return replace(value, trail=None)
    return replace(value, trail=replace(trail, error=0) if is_wide else trail)


def _roundings(exact: Array, dtype: DType, may_skip: bool) -> list[Array]:
    results = [nearest(exact, dtype)]
    if dtype in NARROW:  # Hardware computes in float32, and so rounds twice.
        single = nearest(exact, "float32")
        results += [nearest(single, dtype), *([single] if may_skip else [])]
    return [*results, exact] if may_skip and dtype != "float64" else results


def _flushed(value: Value) -> Value:
    tiny = TINY[value.dtype]
    low, high = (value.lo > 0) & (value.lo < tiny), (value.hi < 0) & (value.hi > -tiny)
    if not (low.any() or high.any()):
        return value
    lo, hi = np.where(low, 0.0, value.lo), np.where(high, 0.0, value.hi)
    return replace(value, lo=lo, hi=hi, signed_zeros=False)


def _quantum(data: Array) -> float:
    """The largest power of two that divides every element."""
    data = data[data != 0]
    if not data.size:
        return 1.0
    fraction, exponent = np.frexp(data)
    bits = np.ldexp(abs(fraction), 53).astype(np.int64)
    return float(np.ldexp((bits & -bits).astype(np.float64), exponent - 53).min())
