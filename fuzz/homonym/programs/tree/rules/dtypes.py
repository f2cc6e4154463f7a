"""NumPy's functions on narrow, boolean and complex arrays, and on two dtypes at once.

Numba promotes types in its own way, so a result is seen as floats, and only where NumPy's own
choice of dtype has lost nothing.
"""

from functools import partial

import numpy as np

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import NARROW, REALS, of

_SMALL = (*NARROW, "float32", "bool")
_ANY = (*REALS, "bool")
_LOW = ("vec", "mat")
_AS_FLOATS = ".astype(np.float64) + 0.0"
_FLOAT, _FLOATS, _MATRIX = "rough[float]", "rough[vec[float]]", "rough[mat[float]]"
_some = c.both(c.filled, c.tidy)

MIXED = Section("mixed dtypes", 0.1, 3, "read", along=(ARRAY,), brings=of("vec[T]", _ANY))


def _exact(
    name: str, call: str, gives: str, function: c.Condition, **domains: tuple[str, ...]
) -> None:
    template = f"({call}){_AS_FLOATS}" if "[" in gives else f"np.float64({call}) + 0.0"
    when = c.both(_some, c.lossless(function))
    MIXED.row(name, template, gives, when=when, **domains)  # type: ignore[arg-type]


two = partial(_exact, T=_ANY, U=REALS)
_UFUNCS = "add subtract multiply floor_divide mod fmod maximum minimum less equal"
for name in _UFUNCS.split():
    ufunc = getattr(np, name)
    call = f"np.{name}({{vec[T]}}, {{vec[U]}})"
    two(f"np.{name} of two dtypes", call, "vec[float]", c.of_one_shape(ufunc))
for name in ("append", "union1d", "intersect1d", "setdiff1d", "setxor1d", "isin", "convolve"):
    two(
        f"np.{name} of two dtypes",
        f"np.{name}({{vec[T]}}, {{vec[U]}})",
        "vec[float]",
        getattr(np, name),
    )
for name in ("concatenate", "hstack"):
    two(f"np.{name} of two dtypes", f"np.{name}(({{vec[T]}}, {{vec[U]}}))", "vec[float]", np.append)
two("np.outer of two dtypes", "np.outer({vec[T]}, {vec[U]})", "mat[float]", np.outer)
two("np.kron of two dtypes", "np.kron({vec[T]}.copy(), {vec[U]}.copy())", "vec[float]", np.kron)
two("np.cross of two dtypes", "np.cross({vec[T]}, {vec[U]})", "vec[float]", np.cross, T=REALS)
two("np.where of two dtypes", "np.where({vec[bool]}, {vec[T]}, {vec[U]})", "vec[float]", np.where)
two("np.clip of two dtypes", "np.clip({vec[T]}, {U}, None)", "vec[float]", np.maximum, T=REALS)
two("np.array_equal of two dtypes", "np.array_equal({vec[T]}, {vec[U]})", "float", np.array_equal)
two(
    "np.isclose of two dtypes",
    "np.isclose({vec[T]}, {vec[U]})",
    "vec[float]",
    c.of_one_shape(np.isclose),
)
two(
    "np.searchsorted of two dtypes",
    "np.searchsorted(np.cumsum({vec[T]} != 0), {vec[U]})",
    "vec[float]",
    lambda a, b: np.searchsorted(np.cumsum(a != 0), b),
)
row = MIXED.row
row("store:converting", "{var vec[T]}[{index}] = {U}", T=_ANY, U=_ANY, when=c.last(c.castable))
row(
    "store:converting all",
    "{var vec[T]}[:] = {vec[U]}",
    T=_ANY,
    U=_ANY,
    opens="read",
    when=c.both(c.same_shape, c.last(c.castable)),
)
for name in ("array", "asarray"):
    template = f"np.{name}({{H[U]}}, {{dtype T}}).copy()"
    row(
        f"np.{name}:converting",
        template,
        "vec[T]",
        H=("list", "triple"),
        T=_ANY,
        U=("int", "float"),
        when=c.castable,
    )
row(
    "np.full:converting",
    "np.full({small}, {U}, {dtype T})",
    "vec[T]",
    T=_ANY,
    U=_ANY,
    when=c.last(c.castable),
)
row(
    "np.full_like:converting",
    "np.full_like({A[T]}, {U})",
    "A[T]",
    T=_ANY,
    U=_ANY,
    when=c.last(c.castable),
)
row("np.$:dtype", "np.$({A[U]}, {dtype T})", "A[T]", each="zeros_like ones_like", T=_ANY, U=_ANY)
row(
    "np.sum:into",
    "np.float64({vec[U]}.sum(dtype={dtype T}))",
    "float",
    T=REALS,
    U=_ANY,
    when=c.both(c.tiny, c.castable),
)
row("astype:truth", "{A[T]}.astype(np.bool_)", "A[bool]", T=(*REALS, "complex"))

one = partial(_exact, T=_SMALL)
for name in ("sum", "prod", "nansum", "nanprod", "ptp", "nanmin", "nanmax", "median", "nanmedian"):
    one(f"np.{name}:of small", f"np.{name}({{vec[T]}})", "float", getattr(np, name))
_KEEPING = "cumsum cumprod nancumsum nancumprod diff ediff1d unique sort trim_zeros round"
for name in _KEEPING.split():
    one(f"np.{name}:of small", f"np.{name}({{vec[T]}})", "vec[float]", getattr(np, name))
# NumPy 1 lacks this name, so it is looked up only when a program uses it.
one("np.trapezoid:of small", "np.trapezoid({vec[T]})", "float", lambda a: np.trapezoid(a))
one("np.sum:axis of small", "{mat[T]}.sum(axis=-1)", "vec[float]", partial(np.sum, axis=-1))
one("np.vander:of small", "np.vander({vec[T]})", "mat[float]", np.vander)
_MOMENTS = "mean var std average nanmean nanvar nanstd"
row("np.$:of small", "np.$({vec[T]})", _FLOAT, each=_MOMENTS, T=(*NARROW, "bool"), when=_some)
row("np.percentile:of small", "np.percentile({vec[T]}, 25)", _FLOAT, T=NARROW, when=_some)

_COMPLEX = ("vec[complex]", "mat[complex]")
COMPLEX = Section("complex arrays", 0.04, 4, "read", along=(ARRAY,), brings=_COMPLEX)
row = COMPLEX.row
_ONE, _TWO = "np.$({vec[complex]})", "np.$({vec[complex]}, {vec[complex]})"
_M, _V = "{mat[complex]}.copy()", "{vec[complex]}.copy()"
row("np.$:of complex", _ONE, "complex", each="min max nanmin nanmax nansum nanprod", when=c.filled)
row("np.$:of complex", _ONE, "vec[complex]", each="sort unique cumprod diff ediff1d round rint")
row("np.$:of complex", _ONE, _FLOAT, each="var std nanvar nanstd", when=c.filled)
row("np.$:of complex", _ONE + ".imag", _FLOAT, each="mean nanmean average", when=c.filled)
row("np.sign:of complex", "np.sign({vec[complex]}).real", _FLOATS)
row("np.$:of complex", _TWO, "vec[complex]", each="convolve correlate", when=c.filled)
row("np.$:of complex", _TWO, "mat[complex]", each="outer")
row("np.$:of complex", _TWO, "vec[bool]", each="isin", when=c.same_shape)
row("np.$:of complex", f"np.$({_V}, {_V})", "complex", each="dot vdot", when=c.filled)
row("matmul:of complex", f"{_M} @ {_M}.T", "mat[complex]", when=c.filled)
row("np.$:of complex", "np.$({mat[complex]}).imag", _MATRIX, each="cov corrcoef", when=c.varied)
row(
    "np.interp:of complex",
    "np.interp({vec[float]}, np.arange(3.0), {vec[complex]}).imag",
    _FLOATS,
    when=c.dyadic,
)
row("linalg.det:of complex", f"np.linalg.det({_M}).imag", _FLOAT, when=c.regular)
row("linalg.$:of complex", f"np.linalg.$({_M}).imag", _MATRIX, each="inv pinv", when=c.regular)
row("linalg.norm:of complex", "np.linalg.norm({A[complex]})", _FLOAT, A=_LOW, when=c.filled)
row("part-store:$", "{var A[complex]}.$[{slice}] = {exact[float]}", each="real imag")
