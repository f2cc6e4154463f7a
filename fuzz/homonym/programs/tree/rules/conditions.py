"""Conditions on operands, under which Numba owes the very bits that CPython and NumPy give."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

Condition = Callable[..., Any]

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}
OPERATORS |= {"%": operator.mod, "<<": operator.lshift, ">>": operator.rshift, "**": operator.pow}


def _arrays(values: tuple[Any, ...]) -> list[Any]:
    arrays = (np.asarray(value) for value in values if not isinstance(value, slice))
    return [array for array in arrays if array.dtype.kind in "biufc"]


def _parts(values: tuple[Any, ...]) -> list[Any]:
    """Real arrays, wide enough to compute in."""
    split = ((a.real, a.imag) if a.dtype.kind == "c" else (a,) for a in _arrays(values))
    return [part.astype(np.float64) for parts in split for part in parts]


def both(*conditions: Condition) -> Condition:
    return lambda *values: all(np.all(condition(*values)) for condition in conditions)


def first(condition: Condition) -> Condition:
    return lambda *values: condition(values[0])


def last(condition: Condition) -> Condition:
    return lambda *values: condition(values[-1])


def dyadic(*values: Any) -> bool:
    """Small multiples of a quarter, whose sums and products are exact in any order."""
    return all(((abs(a) <= 256) & (a * 4 == np.rint(a * 4))).all() for a in _parts(values))


def finite(*values: Any) -> bool:
    return all(np.isfinite(a).all() for a in _parts(values))


def modest(*values: Any) -> bool:
    """They fit every signed type."""
    return all((abs(a) <= 100).all() for a in _parts(values))


def tiny(*values: Any) -> bool:
    return all((abs(a) <= 4).all() for a in _parts(values))


def modest_or_nan(*values: Any) -> bool:
    return all(tidy(a[~np.isnan(a)]) for a in _parts(values))


def no_nan(*values: Any) -> bool:
    return not any(np.isnan(a).any() for a in _parts(values))


def one_zero(*values: Any) -> bool:
    """NumPy leaves open which of two equal zeros a sort or a maximum picks."""
    return not any((np.signbit(a) & (a == 0)).any() for a in _parts(values))


def nonzero(*values: Any) -> bool:
    return all((a != 0).all() for a in _arrays(values))


def positive(*values: Any) -> bool:
    return all((a > 0).all() for a in _parts(values))


def natural(*values: Any) -> bool:
    return all((a >= 0).all() for a in _parts(values))


def filled(*values: Any) -> bool:
    return all(a.size for a in _arrays(values))


def masks_filled(*values: Any) -> bool:
    """NumPy lets an empty mask fit an axis of any length, and Numba checks no mask's length."""
    return all(a.size for a in _arrays(values) if a.dtype.kind == "b")


def rising(*values: Any) -> bool:
    return all((np.diff(a) > 0).all() for a in _parts(values))


def varied(matrix: Any) -> bool:
    """It has several rows, and none is constant."""
    return min(matrix.shape) > 1 and bool(matrix.std(1).all())


def distinct(*values: Any) -> bool:
    return all(len(np.unique(a)) == a.size for a in _arrays(values))


def same_shape(*values: Any) -> bool:
    """Parallel code does not broadcast (Numba's manual, "Supported Operations")."""
    return len({a.shape for a in _arrays(values) if a.ndim}) < 2


def same_width(*values: Any) -> bool:
    """They broadcast only by adding axes in front."""
    return len({a.shape[-1] for a in _arrays(values) if a.ndim}) < 2


def of_one_shape(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function(*values) if same_shape(*values) else np.nan


def lossless(function: Callable[..., Any]) -> Condition:
    """In the dtype that NumPy picks, it gives the same finite numbers as in float64."""

    def condition(*values: Any) -> bool:
        wide = function(*_parts(values))
        return finite(wide) and np.array_equal(function(*values), wide)

    return condition


def exact_as_floats(*values: Any) -> bool:
    return all((abs(a) < 2**53).all() for a in _parts(values))


def small_product(value: Any, *_: object) -> bool:
    """No product of some of the elements needs more bits than a float32 has."""
    magnitudes = abs(np.nan_to_num(np.asarray(value, np.complex128), nan=1.0))
    return bool(np.prod(np.maximum(magnitudes * 4, 1)) < 2**24)


def off_the_axes(*values: Any) -> bool:
    """Branch cuts lie there, where the sign of a zero decides."""
    return all((a != 0).all() for a in _parts(values))


def regular(matrix: Any, *_: object) -> bool:
    return dyadic(matrix) and matrix.size > 0 and bool(np.linalg.cond(matrix) < 1000)


def clear_of_ties(value: Any) -> bool:
    """An error in the last few bits cannot change what it rounds to."""
    scaled = [part * 100 for part in _parts((value,))]
    return all((~((abs(a) > 1e7) | (abs(a % 1 - 0.5) < 1e-4))).all() for a in scaled)


def fits(function: Callable[..., Any]) -> Condition:
    """An integer result is within its type. Numba may compute in a wider one, and not wrap."""

    def condition(*values: Any) -> bool:
        arrays = _arrays(values)
        if arrays[0].dtype.kind not in "iu":
            return True
        exact = np.asarray(function(*(array.astype(object) for array in arrays)), object)
        limits = np.iinfo(arrays[0].dtype)
        return all(limits.min <= item <= limits.max for item in exact.flat)

    return condition


def arithmetic(symbol: str) -> Condition:
    """For NumPy's integers, and for augmented assignment, where a zero divisor need not raise."""
    if symbol in ("//", "%"):
        return both(last(nonzero), same_shape, fits(operator.floordiv))
    if symbol in ("<<", ">>", "**"):
        return both(lambda _, b: (b >= 0) & (b < 7), same_shape, fits(OPERATORS[symbol]))
    return both(same_shape, fits(OPERATORS[symbol])) if symbol in OPERATORS else same_shape


def divides(a: Any, b: Any) -> bool:
    """Numba raises on a zero divisor as Python does. NumPy's own scalars do not."""
    return bool(b != 0 or not (isinstance(a, np.generic) or isinstance(b, np.generic)))


ordered = both(no_nan, one_zero)
tidy = both(dyadic, one_zero)
castable = both(tidy, modest, natural)  # To any real dtype.
