"""The operations on floats that round. Operands have one dtype and one rank."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from homonym.case.model import DType
from homonym.errors import BadInput
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import PRECISION, Array, Licence, Trail, Value

TRANSCENDENTAL_ULPS = 16
HARDWARE_TANH_ERROR = 2.0**-11  # Relative. NVIDIA's bound for `tanh.approx`.
TF32_PRECISION = 11
_LEAST_SPLIT = 32  # Terms in one part of a split matmul: no tile is shallower.


def add(a: Value, b: Value, licence: Licence) -> Value:
    lo = a.lo + b.lo
    hi = lo if a.lo is a.hi and b.lo is b.hi else a.hi + b.hi
    return _finish(a, b, lo, hi, _sum_trail, licence)


def negate(a: Value) -> Value:
    lo = -a.hi
    hi = lo if a.lo is a.hi else -a.lo
    return replace(a, lo=lo, hi=hi)


def multiply(a: Value, b: Value, licence: Licence) -> Value:
    lo, hi = _corners(np.multiply, a, b)
    return _finish(a, b, lo, hi, _product_trail, licence, may_skip=Licence.FMA in licence)


def divide(a: Value, b: Value, licence: Licence) -> Value:
    unsafe = (b.lo <= 0) & (b.hi >= 0)
    if unsafe.any() and not (a.shape or b.shape or Licence.WRAP in licence):  # Python would raise.
        raise BadInput("a scalar divisor may be zero")
    lo, hi = _corners(np.divide, a, b)
    if unsafe.any():
        lo = np.where(unsafe, np.nan, lo)
    quotient = Value(a.dtype, lo, hi, a.signed_zeros)
    if not licence & (Licence.RECIPROCAL | Licence.REASSOCIATE):
        return legal.rounded(quotient, licence)
    trail = _product_trail(a.behind(), _reciprocal_trail(b))
    quotient = legal.regrouped(replace(quotient, trail=trail), trail)
    return legal.rounded(quotient, licence, may_skip=Licence.FMA in licence)


def convert(a: Value, dtype: DType, licence: Licence) -> Value:
    """From any dtype."""
    if not a.is_float:
        lo, hi = a.lo.astype(np.float64), a.hi.astype(np.float64)
        a = Value("float64", lo, lo if a.lo is a.hi else hi)
        a = legal.widened(a, np.where(a.magnitude >= 2.0**53, 1.0, 0.0))  # It has been rounded.
    # The trail goes on, because a compiler that drops this conversion can regroup across it.
    return legal.rounded(replace(a, dtype=dtype), licence)


def monotone(
    function: Callable[[Array], Array], a: Value, licence: Licence, about: float = 0
) -> Value:
    """A transcendental function that rises or falls, good to TRANSCENDENTAL_ULPS in float32.

    A result that is smaller than `about` may be off by as much as one of that size.
    """
    a = _loosened(a, licence)
    ends = np.where(np.isfinite(a.lo), function(a.lo), np.nan), function(a.hi)
    is_coarse = function is np.tanh and Licence.HARDWARE_TANH in licence and a.dtype != "float64"
    lo, hi = np.minimum(*ends), np.maximum(*ends)
    return approximate(Value(a.dtype, lo, hi), about, licence, is_coarse)


def periodic(function: Callable[[Array], Array], a: Value, licence: Licence) -> Value:
    """A sine or a cosine, whose slope is at most 1."""
    a = _loosened(a, licence)
    middle, radius = function(a.lo / 2 + a.hi / 2), a.hi - a.lo
    lo, hi = np.maximum(middle - radius, -1), np.minimum(middle + radius, 1)
    return approximate(Value(a.dtype, lo, hi), 1, licence)


def _loosened(a: Value, licence: Licence) -> Value:
    if Licence.REASSOCIATE not in licence:
        return a
    # exp(a) * exp(b) may round a + b instead.
    return legal.widened(a, a.magnitude * 2.0 ** (1 - PRECISION[a.dtype]))


def approximate(exact: Value, about: float, licence: Licence, is_coarse: bool = False) -> Value:
    error = TRANSCENDENTAL_ULPS * 2.0 ** (1 - _accumulator(exact.dtype))
    if is_coarse:
        error = HARDWARE_TANH_ERROR
    tiny = legal.TINY[exact.dtype]
    lo = exact.lo - np.maximum(abs(exact.lo), about) * error - tiny
    hi = exact.hi + np.maximum(abs(exact.hi), about) * error + tiny
    return legal.rounded(Value(exact.dtype, lo, hi, False), licence)


def total(
    a: Value, summed: Callable[[Array], Array], terms: int, licence: Licence, is_wide: bool
) -> Value:
    """`summed` adds up at most `terms` elements for each that it gives."""
    before = a.behind()
    trail = replace(before, size=summed(before.size), ceiling=before.ceiling * max(terms, 1))
    lo = summed(a.lo)
    exact = Value(a.dtype, lo, lo if a.lo is a.hi else summed(a.hi))
    return _accumulated(exact, trail, terms, licence, is_wide)


def matmul(a: Value, b: Value, licence: Licence) -> Value:
    """The product of two stacks of matrices."""
    left, right = a.behind(), b.behind()
    terms = min(np.count_nonzero(left.size, -1).max(), np.count_nonzero(right.size, -2).max())
    trail = _product_trail(left, right, np.matmul)
    trail = replace(
        trail, ceiling=trail.ceiling * max(int(terms), 1), roundings=trail.roundings - 1
    )
    if a.pinned and b.pinned:
        product = a.lo @ b.lo
        result = Value(a.dtype, product, product)
    else:
        mid_a, mid_b = a.lo / 2 + a.hi / 2, b.lo / 2 + b.hi / 2
        far_a, far_b = a.hi / 2 - a.lo / 2, b.hi / 2 - b.lo / 2
        middle, radius = mid_a @ mid_b, abs(mid_a) @ far_b + far_a @ b.magnitude
        result = Value(a.dtype, middle - radius, middle + radius)
    if Licence.TF32 in licence and a.dtype == "float32":
        # Either operand may be truncated, which errs by a whole last place.
        error = 2 * 2.0 ** (1 - TF32_PRECISION)
        if not all(legal.exact_in(t, TF32_PRECISION, a.dtype).all() for t in (left, right)):
            result = legal.widened(result, trail.size * error * (1 + error))
        else:  # A factor that is moved into an operand may yet make it inexact.
            trail = replace(trail, error=trail.error + error)
        trail = replace(trail, precision=min(trail.precision, TF32_PRECISION))
    if Licence.NARROW_PRODUCTS in licence and a.dtype in legal.NARROW:
        error = 2.0 ** -PRECISION[a.dtype]
        largest = replace(
            trail, size=left.size.max(-1)[..., None] * right.size.max(-2)[..., None, :]
        )
        exact = legal.exact_in(largest, PRECISION[a.dtype], a.dtype)
        lost = trail.size * error + a.lo.shape[-1] * legal.TINY[a.dtype]
        result = legal.widened(result, np.where(exact, 0.0, lost * (1 + error)))
        trail = replace(trail, error=trail.error + error)
    splits = min(a.lo.shape[-1] // _LEAST_SPLIT, int(terms))
    if Licence.NARROW_SPLITS in licence and a.dtype in legal.NARROW and splits > 1:
        error = splits * 2.0 ** -PRECISION[a.dtype]
        slack = legal.error_bound(trail, error, splits, PRECISION[a.dtype], a.dtype)
        result, trail = legal.widened(result, slack), replace(trail, error=trail.error + error)
    return _accumulated(result, trail, a.lo.shape[-1], licence)


def _accumulator(dtype: DType) -> int:
    return max(PRECISION[dtype], PRECISION["float32"])


def _accumulated(
    exact: Value, trail: Trail, terms: int, licence: Licence, is_wide: bool = True
) -> Value:
    """Allow for summing `terms` terms in any order: in at least float32, or else in the dtype."""
    precision = _accumulator(exact.dtype) if is_wide else PRECISION[exact.dtype]
    # The second term is for the float64 sums that produced `exact`.
    error = terms * 2.0**-precision + (terms + 4) * 2.0**-53
    exact = legal.widened(exact, legal.error_bound(trail, error, 2 * terms, precision, exact.dtype))
    trail = replace(trail, roundings=trail.roundings + 1, error=trail.error + error)
    exact = replace(exact, signed_zeros=False, trail=trail)
    return legal.rounded(legal.regrouped(exact, trail) if trail.roundings > 1 else exact, licence)


def _finish(
    a: Value,
    b: Value,
    lo: Array,
    hi: Array,
    join: Callable[[Trail, Trail], Trail],
    licence: Licence,
    may_skip: bool = False,
) -> Value:
    result = Value(a.dtype, lo, hi, a.signed_zeros and b.signed_zeros)
    if licence & (Licence.FMA | Licence.WIDER | Licence.REASSOCIATE):
        trail = join(a.behind(), b.behind())
        # float64 rounded `lo` and `hi`, and a wider or fused operation would not have.
        inexact = ~legal.exact_in(trail, PRECISION["float64"], "float64")
        # A zero is exact unless a product underflowed. Widening it would give it both signs.
        zero = (lo == 0) & (hi == 0)
        if join is _product_trail:
            zero &= (a.magnitude == 0) | (b.magnitude == 0)
        inexact = inexact & ~zero
        result = legal.widened(replace(result, trail=trail), np.where(inexact, 5e-324, 0.0))
        if trail.roundings > 1:
            result = legal.regrouped(result, trail)
    return legal.rounded(result, licence, may_skip=may_skip)


def _corners(op: np.ufunc, a: Value, b: Value) -> tuple[Array, Array]:
    if a.pinned and b.pinned:
        point = op(a.lo, b.lo)
        return point, point
    corners = [op(x, y) for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
    return functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)


def _sum_trail(a: Trail, b: Trail) -> Trail:
    return Trail(
        size=a.size + b.size,
        quantum=min(a.quantum, b.quantum),
        floor=min(a.floor, b.floor),
        ceiling=a.ceiling + b.ceiling,
        roundings=a.roundings + b.roundings + 1,
        error=a.error + b.error,
        precision=min(a.precision, b.precision),
    )


def _product_trail(a: Trail, b: Trail, times: np.ufunc = np.multiply) -> Trail:
    return Trail(
        size=times(a.size, b.size),
        quantum=a.quantum * b.quantum,
        floor=a.floor * b.floor,
        ceiling=a.ceiling * b.ceiling,
        roundings=a.roundings + b.roundings + 1,
        error=a.error + b.error,
        precision=min(a.precision, b.precision),
    )


def _reciprocal_trail(b: Value) -> Trail:
    behind = b.behind()
    size = 1 / np.minimum(abs(b.lo), abs(b.hi))
    largest = float(size.max(where=np.isfinite(size), initial=1.0))
    exact = b.pinned and not behind.roundings and bool((np.frexp(size)[0] == 0.5).all())
    quantum = float(size.min()) if exact and size.size else 0.0
    return replace(
        behind,
        size=size,
        quantum=quantum,
        floor=min(quantum, 1.0),
        ceiling=behind.ceiling * largest,
        roundings=behind.roundings + 1,
    )
