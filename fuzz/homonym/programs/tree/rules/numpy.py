"""NumPy's functions and methods, with the arguments that Numba's manual lists."""

import operator

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY, SIGNED_NUMBERS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    INTEGERS,
    NUMBERS,
    PLAIN,
    REALS,
    of,
)

_WIDE = (*PLAIN, "float32", "complex")  # A sum or a product keeps these types.
_LOW, _NARROW = ("vec", "mat"), ("bool", "int8", "int32", "uint8")
_ONE, _TWO = "np.$({A[T]})", "np.$({A[T]}, {A[T]})"
_FLOAT, _FLOATS, _MATRIX = "rough[float]", "rough[vec[float]]", "rough[mat[float]]"
_some, _alike = c.both(c.filled, c.tidy), c.same_shape
_inside = c.both(c.same_shape, c.off_the_axes, c.tiny)
_extreme = c.both(c.filled, c.one_zero)

UFUNCS = Section("ufuncs", 0.1, 1.5, "read", along=(ARRAY,), brings=of("vec[T]", NUMBERS))
row = UFUNCS.row
for name, symbol in {"add": "+", "subtract": "-", "multiply": "*"}.items():
    row("np.$", _TWO, "A[T]", each=name, T=NUMBERS, when=c.arithmetic(symbol))
    row(
        "np.$:out",
        "np.$({A[T]}, {A[T]}, {var A[T]})",
        each=name,
        T=PLAIN,
        opens="read",
        when=_alike,
    )
row(
    "np.$",
    _TWO,
    "A[T]",
    each="floor_divide mod remainder fmod",
    T=REALS,
    when=c.both(c.arithmetic("%"), c.dyadic),
)
for name, symbol in {"left_shift": "<<", "right_shift": ">>", "power": "**"}.items():
    row("np.$", _TWO, "A[T]", each=name, T=INTEGERS, when=c.arithmetic(symbol))
row("np.$", _TWO, "A[T]", each="bitwise_and bitwise_or bitwise_xor", T=INTEGERS, when=_alike)
row("np.$", _TWO, "A[T]", each="gcd lcm", T=("int",), when=c.both(_alike, c.modest))
row("np.$", _TWO, "A[T]", each="divide true_divide", T=FLOATS, when=_alike)
row("np.$", _TWO, "A[T]", each="copysign nextafter", T=FLOATS, when=c.both(_alike, c.no_nan))
_EXTREMES = "maximum minimum fmax fmin"
row("np.$", _TWO, "A[T]", each=_EXTREMES, T=DTYPES, when=c.both(_alike, c.one_zero))
row("np.$:scalars", "np.$({T}, {T})", "T", each=_EXTREMES, T=REALS, when=c.one_zero, weight=0.3)
_TESTS = "greater greater_equal less less_equal equal not_equal logical_and logical_or logical_xor"
row("np.$", _TWO, "A[bool]", each=_TESTS, T=DTYPES, when=_alike)
row("np.$", _ONE, "A[T]", each="negative", T=SIGNED_NUMBERS, when=c.fits(operator.neg))
row("np.$", _ONE, "A[T]", each="abs absolute", T=REALS, when=c.fits(abs))
row("np.$", _ONE, "A[T]", each="square", T=NUMBERS, when=c.fits(lambda a: a * a))
row("np.$", _ONE, "A[T]", each="sign", T=REALS, when=c.one_zero)
row("np.$", _ONE, "A[T]", each="conj conjugate", T=NUMBERS)
row("np.$", _ONE, "A[T]", each="invert bitwise_not", T=("bool", "int", "int8", "int32"))
row("np.$", _ONE, "A[T]", each="floor ceil trunc rint fabs sqrt reciprocal", T=FLOATS)
row("np.$:scalar", "np.$({T})", "T", each="floor ceil trunc rint fabs sqrt", T=FLOATS, weight=0.3)
row("np.$", _ONE, "A[T]", each="spacing", T=FLOATS, when=c.both(c.finite, c.one_zero))
row("np.ldexp", "np.ldexp({A[T]}, np.int32({index}))", "A[T]", T=FLOATS)
row("np.$", _ONE, "A[bool]", each="isnan isinf isfinite logical_not", T=DTYPES)
row("np.$", _ONE, "A[bool]", each="signbit", T=FLOATS, when=c.no_nan)
_ANALYTIC = "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh "
_ANALYTIC += "arcsinh arccosh arctanh"
_REAL = f"{_ANALYTIC} cbrt deg2rad rad2deg degrees radians sinc"
row("np.$", "np.$({A[float]})", "rough[A[float]]", each=_REAL, A=_LOW, when=c.modest, weight=0.6)
row(
    "np.$:complex",
    "np.$({vec[complex]}).real",
    _FLOATS,
    each=f"{_ANALYTIC} sqrt reciprocal",
    when=_inside,
    weight=0.4,
)
_BINARY = "arctan2 hypot logaddexp logaddexp2 float_power"
row("np.$", "np.$({vec[float]}, {vec[float]})", _FLOATS, each=_BINARY, when=c.both(_alike, c.tiny))
row(
    "np.$:complex",
    "np.$({vec[complex]}, {vec[complex]}).imag",
    _FLOATS,
    each="divide power",
    when=_inside,
)
row("np.$:of complex", "np.$({vec[complex]})", _FLOATS, each="abs angle", when=_inside)

REDUCTIONS = Section("reductions", 0.1, 3, "read", along=(ARRAY,))
row = REDUCTIONS.row
_product = c.both(c.tidy, c.small_product)
_or_nan = c.both(c.filled, c.modest_or_nan)
for form, call in {"np.$": _ONE, "array.$": "{A[T]}.$()"}.items():
    row(form, call, "T", each="prod", T=_WIDE, when=c.both(_product, c.nonzero))
    row(form, call, "T", each="min max", T=(*REALS, "bool"), when=_extreme)
    row(form, call, "int", each="argmin argmax", T=(*REALS, "bool"), when=c.filled)
    row(form, call, "bool", each="all any", T=DTYPES)
    row(form, call, _FLOAT, each="mean var std", T=(*PLAIN, "int32"), when=_some)
    row(form, call, "vec[T]", each="cumsum", T=_WIDE, when=c.tidy)
    row(form, call, "vec[T]", each="cumprod", T=PLAIN, when=_product)
row("np.sum", "np.sum({A[T]})", "T", T=_WIDE, when=c.tidy, weight=2)
row("np.sum:narrow", "np.int64(np.sum({A[T]}))", "int", T=_NARROW)
row("np.sum:axis", "np.sum({mat[T]}, axis={0..1})", "vec[T]", T=_WIDE, when=c.tidy)
row("np.sum:of cube", "{cube[T]}.sum({0..2})", "mat[T]", T=PLAIN, when=c.tidy)
row("np.sum:dtype", "{A[int]}.sum(dtype=np.float64)", "float", when=c.tidy, weight=0.5)
row("np.$", _ONE, "T", each="amin amax", T=REALS, when=_extreme, weight=0.5)
row(
    "np.$:axis",
    "np.$({mat[T]}, axis={-1..1})",
    "vec[int]",
    each="argmin argmax",
    T=REALS,
    when=c.filled,
)
row("np.$", _ONE, "T", each="ptp", T=PLAIN, when=_some)
row("np.$", _ONE, "int", each="count_nonzero", T=DTYPES)
row("np.count_nonzero:axis", "np.count_nonzero({mat[T]}, axis={0..1})", "vec[int]", T=PLAIN)
row("np.$", _ONE, "T", each="nanmin nanmax", T=FLOATS, when=_extreme)
row("np.$", _ONE, "int", each="nanargmin nanargmax", T=FLOATS, when=_or_nan)
row("np.$", _ONE, "T", each="nansum", T=PLAIN, when=c.modest_or_nan)
row("np.nanprod", "np.nanprod({vec[float]})", "float", when=c.both(_or_nan, c.small_product))
row(
    "np.$",
    "np.$({vec[float]})",
    "vec[float]",
    each="nancumsum nancumprod",
    when=c.both(_or_nan, c.small_product),
)
row("np.$", "np.$({A[float]})", _FLOAT, each="nanmean nanvar nanstd nanmedian", when=_or_nan)
row("np.$", _ONE, _FLOAT, each="median average", T=PLAIN, when=_some)
_WEIGHED = "np.average({vec[float]}, weights={vec[float]})"
row("np.average:weights", _WEIGHED, _FLOAT, when=c.both(_some, _alike, c.last(c.positive)))
row(
    "np.$",
    "np.$({A[T]}, {0..5} * 20)",
    _FLOAT,
    each="percentile nanpercentile",
    T=PLAIN,
    when=_some,
    weight=0.4,
)
row(
    "np.$",
    "np.$({A[T]}, np.array([0.2, 0.7]))",
    _FLOATS,
    each="quantile nanquantile",
    T=PLAIN,
    when=_some,
    weight=0.4,
)
row("np.trace", "np.trace({mat[T]}, {-1..1})", "T", T=PLAIN, when=c.tidy)
row("np.trapezoid", "np.trapezoid({vec[float]}, {vec[float]})", _FLOAT, when=c.both(_some, _alike))
row(
    "np.$",
    "np.$({mat[float]})",
    _MATRIX,
    each="cov corrcoef",
    when=c.both(_some, c.varied),
    weight=0.4,
)
row("np.$", _TWO, "bool", each="array_equal allclose", T=PLAIN, when=c.both(_alike, c.dyadic))
row("np.isclose", "np.isclose({A[float]}, {A[float]})", "A[bool]", when=_alike)
row("array.item", "{vec[T]}[:1].item()", "T", T=PLAIN)

SHAPES = Section("shapes", 0.1, 3, "read", along=(ARRAY,))
row = SHAPES.row
row("np.$", _ONE, "A[T]", each="ascontiguousarray asfortranarray asarray", T=DTYPES, needs="read")
row("np.$", _ONE, "A[T]", each="copy", T=DTYPES)
row("np.$", _ONE, "vec[T]", each="ravel", T=DTYPES, needs="read")
row("np.reshape", "np.reshape({A[T]}.copy(), (1, -1))", "mat[T]", T=DTYPES, when=c.filled)
row("np.resize", "np.resize({A[T]}, (3, {2..3}))", "mat[T]", T=DTYPES, when=c.filled)
row("np.$", _ONE, "A[T]", each="flip flipud transpose", T=DTYPES, opens="same")
row("np.$", "np.$({mat[T]})", "mat[T]", each="fliplr rot90", T=DTYPES, needs="read")
row("np.rot90:times", "np.rot90({mat[T]}, {index})", "mat[T]", T=DTYPES, needs="read")
row("np.transpose:axes", "np.transpose({cube[T]}, (1, 2, 0))", "cube[T]", T=DTYPES, opens="same")
row(
    "np.$",
    "np.$({cube[T]}, {-1..2}, {0..2})",
    "cube[T]",
    each="swapaxes moveaxis",
    T=DTYPES,
    opens="same",
)
row("np.expand_dims", "np.expand_dims({vec[T]}, {-1..1})", "mat[T]", T=DTYPES, needs="read")
row("np.atleast_1d", "np.atleast_1d({vec[T]})", "vec[T]", T=DTYPES, needs="read")
row("np.atleast_2d", "np.atleast_2d({vec[T]})", "mat[T]", T=DTYPES, needs="read")
row("np.atleast_3d", "np.atleast_3d({mat[T]})", "cube[T]", T=DTYPES, needs="read")
row("np.broadcast_to", "np.broadcast_to({vec[T]}, (3, 3)).copy()", "mat[T]", T=DTYPES)
row("np.broadcast_arrays", "np.broadcast_arrays({vec[T]}, {mat[T]})[0].copy()", "mat[T]", T=PLAIN)
row(
    "np.broadcast_shapes",
    "np.broadcast_shapes({vec[T]}.shape, {mat[T]}.shape)",
    "pair[int,int]",
    T=PLAIN,
)
row(
    "sliding_window_view",
    "np.lib.stride_tricks.sliding_window_view({vec[T]}, 2).copy()",
    "mat[T]",
    T=PLAIN,
)
row("np.$", "np.$(({A[T]}, {A[T]}))", "A[T]", each="concatenate hstack", T=DTYPES)
row("np.concatenate:axis", "np.concatenate(({mat[T]}, {mat[T]}), axis={-1..1})", "mat[T]", T=DTYPES)
row(
    "np.$",
    "np.$(({vec[T]}, {vec[T]}, {vec[T]}))",
    "mat[T]",
    each="stack vstack column_stack",
    T=DTYPES,
)
row("np.stack:axis", "np.stack(({mat[T]}, {mat[T]}), {-1..2})", "cube[T]", T=DTYPES)
row("np.dstack", "np.dstack(({A[T]}, {A[T]}))", "cube[T]", T=DTYPES)
row(
    "np.$",
    "np.$({mat[T]}, 3)[{index}]",
    "mat[T]",
    each="split array_split hsplit vsplit",
    T=PLAIN,
    needs="read",
    weight=0.5,
)
row(
    "np.split:at",
    "np.split({vec[T]}, np.array([1, {small}]))[{index}]",
    "vec[T]",
    T=PLAIN,
    needs="read",
)
row("np.dsplit", "np.dsplit({cube[T]}, 3)[{index}]", "cube[T]", T=PLAIN, needs="read", weight=0.5)
row("np.append", "np.append({A[T]}, {vec[T]})", "vec[T]", T=DTYPES)
row("np.append:axis", "np.append({mat[T]}, {mat[T]}, {0..1})", "mat[T]", T=PLAIN)
row("np.delete", "np.delete({A[T]}, {index})", "vec[T]", T=DTYPES)
row("np.delete:several", "np.delete({vec[T]}, {vec[int]} % 2)", "vec[T]", T=PLAIN)
row("np.repeat", "np.repeat({A[T]}, {small})", "vec[T]", T=DTYPES)
row("array.repeat", "{vec[T]}.repeat({vec[int]} % 3)", "vec[T]", T=PLAIN, when=_alike)
row("np.roll", "np.roll({A[T]}, {index})", "A[T]", T=DTYPES)
row("np.take", "np.take({A[T]}, {vec[int]} % 2)", "vec[T]", T=DTYPES)
row("np.take:axis", "np.take({mat[T]}, {vec[int]} % 2, axis={0..1})", "mat[T]", T=PLAIN)
row("array.take", "{vec[T]}.take({0..1})", "T", T=DTYPES)
row("np.take_along_axis", "np.take_along_axis({mat[T]}, {mat[int]} % 2, {0..1})", "mat[T]", T=PLAIN)
row("np.diag", "np.diag({mat[T]}, {-1..1})", "vec[T]", T=DTYPES, needs="read")
row("np.$:of vector", "np.$({vec[T]}, {-1..1})", "mat[T]", each="diag diagflat", T=NUMBERS)
row("np.$", "np.$({mat[T]}, {index})", "mat[T]", each="tril triu", T=NUMBERS)
row("np.$", "np.$({small}, {index})[{0..1}]", "vec[int]", each="tril_indices triu_indices")
row(
    "np.$",
    "np.$({mat[T]})[{0..1}]",
    "vec[int]",
    each="tril_indices_from triu_indices_from",
    T=PLAIN,
)
row("np.tri", "np.tri({small}, 3, {index})", "mat[float]")
row("np.eye", "np.eye({small}, 3, {index}, {dtype T})", "mat[T]", T=REALS)
row("np.identity", "np.identity({small}, {dtype T})", "mat[T]", T=REALS)
row("np.indices", "np.indices((2, {1..3}))", "cube[int]")
row("np.full_like", "np.full_like({A[T]}, {T})", "A[T]", T=DTYPES)
row("np.arange:step", "np.arange({index}, {small}, {1..2})", "vec[int]")
row("np.arange:floats", "np.arange({exact[float]}, 4.0, 1.5)", "vec[float]")
row("np.linspace", "np.linspace({float}, {float}, {2..4})", _FLOATS, when=c.modest)
row(
    "np.$",
    "np.$({float}, {float}, {2..4})",
    _FLOATS,
    each="logspace geomspace",
    when=c.both(c.tiny, c.positive),
)
row("np.fill_diagonal", "np.fill_diagonal({var mat[T]}, {T})", T=REALS)
row("np.$", _ONE, "int", each="size", T=DTYPES, weight=0.5)
row("np.shape", "np.shape({mat[T]})", "pair[int,int]", T=DTYPES, weight=0.5)
row("array.view", "{vec[T]}.copy().view(np.uint8)", "vec[uint8]", T=INTEGERS)
row("np.frombuffer", "np.frombuffer({vec[int]}.copy(), np.int32)", "vec[int32]")
row("np.$", "np.$({vec[complex]}) + 0.0", "vec[float]", each="real imag")
row("np.$", _ONE, "A[bool]", each="iscomplex isreal", T=(*COMPLEXES, "float"))
row(
    "np.$",
    "np.$({V})",
    "bool",
    each="iscomplexobj isrealobj isscalar",
    V=("float", "complex", "vec[int]"),
    weight=0.4,
)

SEARCHING = Section("searching", 0.1, 5, "read", along=(ARRAY,))
row = SEARCHING.row
row("np.where", "np.where({A[bool]}, {A[T]}, {A[T]})", "A[T]", T=DTYPES, when=_alike, weight=2)
row("np.where:scalar", "np.where({A[bool]}, {T}, {A[T]})", "A[T]", T=PLAIN, when=_alike)
row("np.$:positions", "np.$({A[T]})[-1]", "vec[int]", each="where nonzero", T=DTYPES)
row("np.$", _ONE, "vec[int]", each="flatnonzero", T=DTYPES)
row("np.$", _ONE, "mat[int]", each="argwhere", T=DTYPES)
row("np.extract", "np.extract({A[bool]}, {A[T]})", "vec[T]", T=PLAIN, when=c.both(_alike, c.filled))
row(
    "np.select",
    "np.select([{vec[bool]}.copy()], [{vec[T]}.copy()], {T})",
    "vec[T]",
    T=PLAIN,
    when=_alike,
)
row(
    "np.clip",
    "np.clip({A[T]}, {T}, {T})",
    "A[T]",
    T=PLAIN,
    when=c.both(c.ordered, lambda _, lo, hi: lo <= hi),
)
row("array.clip", "{A[T]}.clip({T}, None)", "A[T]", T=PLAIN, when=c.ordered)
row("np.$", _ONE, "A[T]", each="sort", T=REALS, when=c.one_zero)
row("array.sort", "{var vec[T]}.sort()", T=REALS, when=c.one_zero, weight=0.5)
row(
    "np.argsort",
    "np.argsort({vec[T]})",
    "vec[int]",
    T=REALS,
    when=c.both(c.ordered, c.distinct),
    weight=0.5,
)
row("np.argsort:stable", 'np.argsort({vec[T]}, kind="mergesort")', "vec[int]", T=REALS, weight=0.5)
row("np.partition", "np.partition({vec[T]}, 1)[1]", "T", T=PLAIN, when=c.ordered, weight=0.5)
row(
    "np.argpartition",
    "np.argpartition({vec[T]}, 1)[1]",
    "int",
    T=PLAIN,
    when=c.both(c.ordered, c.distinct),
    weight=0.5,
)
row("np.$", _ONE, "vec[T]", each="unique", T=REALS, when=c.ordered)
_SETS = "intersect1d union1d setdiff1d setxor1d"
row("np.$", "np.$({vec[T]}, {vec[T]})", "vec[T]", each=_SETS, T=PLAIN, when=c.ordered, weight=0.3)
row("np.isin", "np.isin({A[T]}, {vec[T]})", "A[bool]", T=PLAIN, when=c.no_nan, weight=0.4)
row(
    "np.searchsorted:$",
    'np.searchsorted({vec[T]}, {A[T]}, side="$")',
    "A[int]",
    each="left right",
    T=REALS,
    when=c.first(c.rising),
)
row("np.searchsorted", "np.searchsorted(np.cumsum({vec[int]} % 3), {int})", "int")
row("np.digitize", "np.digitize({A[T]}, np.arange(3) * 2, {bool})", "A[int]", T=PLAIN)
row("np.bincount", "np.bincount({vec[int]} % 5)", "vec[int]")
row("np.bincount:weights", "np.bincount({vec[int]} % 3, {vec[float]})", "vec[float]", when=_some)
row("np.histogram", "np.histogram({A[T]}, 4, (-4.0, 4.0))[0]", "vec[int]", T=PLAIN, when=c.dyadic)
row(
    "np.histogram:edges",
    "np.histogram({A[T]}, np.arange(-2, 5, 2))[0]",
    "vec[int]",
    T=PLAIN,
    when=c.dyadic,
)
row("np.diff", "np.diff({A[T]}.copy(), {0..2})", "A[T]", T=PLAIN)
row("np.$", _ONE, "vec[T]", each="ediff1d", T=PLAIN)
row("np.$", "np.$({vec[T]})", "vec[T]", each="trim_zeros asarray_chkfinite", T=PLAIN, needs="read")
row("np.$", "np.$({A[T]}, {0..1})", "A[T]", each="round around", T=PLAIN, when=c.dyadic)
row("np.$", _ONE, "A[T]", each="nan_to_num", T=FLOATS)
row("np.$", _ONE, "A[bool]", each="isneginf isposinf", T=FLOATS)
row("np.interp", "np.interp({vec[float]}, np.arange(3.0), {vec[float]})", _FLOATS, when=c.dyadic)
row("np.unwrap", "np.unwrap({vec[float]})", _FLOATS, when=_some, weight=0.4)
row("np.$", "np.$({vec[int]}, {vec[int]})", "vec[int]", each="convolve correlate", when=_some)
row("np.outer", "np.outer({vec[T]}, {vec[T]})", "mat[T]", T=PLAIN)
row("np.kron", "np.kron({A[T]}.copy(), {A[T]}.copy())", "A[T]", A=_LOW, T=PLAIN)
row(
    "np.cross",
    "np.cross({A[T]}, {vec[T]})",
    "A[T]",
    A=_LOW,
    T=PLAIN,
    when=c.both(c.dyadic, lambda a, b: a.shape[-1] == len(b) == 3),
)
row("np.vander", "np.vander({vec[T]}, {small})", "mat[T]", T=PLAIN, when=c.dyadic)
row("np.$", "np.$({2..5})", _FLOATS, each="bartlett blackman hamming hanning", weight=0.4)
row("np.kaiser", "np.kaiser({2..5}, {float})", _FLOATS, when=c.tiny, weight=0.4)
_POLY, _full = "np.polynomial.polynomial.$({vec[float]}", c.both(_some, c.nonzero)
row(
    "np.$",
    _POLY + ", {vec[float]})",
    _FLOATS,
    each="polyadd polysub polymul polyval",
    when=_full,
    weight=0.5,
)
row("np.$", _POLY + ")", _FLOATS, each="polyint", when=_full, weight=0.5)
row("np.$", _POLY + ", {vec[float]})[0]", _FLOATS, each="polydiv", when=_full, weight=0.5)

# Numba needs SciPy for these, and the decompositions are unique only up to signs and order.
LINEAR = Section("linear algebra", 0.04, 7, "read", along=(ARRAY,), brings=("mat[float]",))
row = LINEAR.row
_M, _V = "{mat[float]}.copy()", "{vec[float]}.copy()"
_solvable = c.both(c.regular, c.dyadic)
row("matmul", f"{_M} @ {_M} + 0.0", "mat[float]", when=_some)
row("matmul:vector", f"{_V} @ {_M} + 0.0", "vec[float]", when=_some)
row("np.dot", f"np.dot({_M}, {_V}) + 0.0", "vec[float]", when=_some, weight=2)
row("np.dot:matrices", f"np.dot({_M}, {_M}) + 0.0", "mat[float]", when=_some)
row("np.$:vectors", f"np.$({_V}, {_V}) + 0.0", "float", each="dot vdot", when=_some)
row("linalg.$", f"np.linalg.$({_M})", _FLOAT, each="det cond", when=c.regular)
row("linalg.slogdet", f"np.linalg.slogdet({_M})[1]", _FLOAT, when=c.regular)
row("linalg.norm", "np.linalg.norm({A[float]})", _FLOAT, A=_LOW, when=_some)
row("linalg.norm:order", "np.linalg.norm({A[float]}, {1..2})", _FLOAT, A=_LOW, when=_some)
row("linalg.$", f"np.linalg.$({_M})", _MATRIX, each="inv pinv", when=c.regular)
row("linalg.matrix_rank", f"np.int64(np.linalg.matrix_rank({_M}))", "int", when=c.regular)
row(
    "linalg.matrix_power",
    f"np.linalg.matrix_power({_M}, {{-1..3}})",
    _MATRIX,
    when=c.first(c.regular),
)
row("linalg.solve", f"np.linalg.solve({_M}, {_V})", _FLOATS, when=_solvable)
row("linalg.lstsq", f"np.linalg.lstsq({_M}, {_V}, -1.0)[0]", _FLOATS, when=_solvable)
row("linalg.svd", f"np.linalg.svd({_M})[1]", _FLOATS, when=c.regular)
row("linalg.qr", f"np.abs(np.linalg.qr({_M})[1])", _MATRIX, when=c.regular)
_DEFINITE = "np.linalg.$({m:var mat[float]} + {m}.T + 60 * np.eye(len({m})))"
_small = c.both(c.filled, lambda m: abs(m).max() < 9)
row("linalg.$", _DEFINITE, _MATRIX, each="cholesky", when=_small)
row("linalg.$", _DEFINITE, _FLOATS, each="eigvalsh", when=_small)
row("linalg.$", _DEFINITE + "[0].real.max()", _FLOAT, each="eig eigh", when=_small)
row("linalg.$", _DEFINITE + ".real.min()", _FLOAT, each="eigvals", when=_small)

# Numba's manual promises NumPy's own stream from a Generator that is passed in.
RANDOM = Section("random", 0.04, 3, brings=("rng",))
row = RANDOM.row
row("rng", "np.random.default_rng({0..99})", "rng", needs="const", leaf=True)
_DRAWS = {
    "": "random standard_normal standard_exponential standard_cauchy",
    "{1..9} / 2": "standard_gamma exponential chisquare standard_t pareto weibull power rayleigh",
    "{1..9} / 2, {1..9} / 2": "normal gamma beta f laplace logistic lognormal wald",
    "-1.0, {1..9} / 2": "uniform",
    "0.0, {1..3} / 2, 2.0": "triangular",
}
_COUNTS = {
    "{1..9} * 3.0": "poisson",
    "{1..9} / 10": "geometric logseries",
    "{2..5} * 1.0": "zipf",
    "{1..90}, {1..9} / 10": "binomial negative_binomial",
    "{-3..0}, {1..300}": "integers",
}
for draws, one, many in ((_DRAWS, _FLOAT, _FLOATS), (_COUNTS, "int", "vec[int]")):
    for given, names in draws.items():
        row("rng.$", f"{{var rng}}.$({given})", one, each=names)
        sized = ", ".join(filter(None, [given, "size=3"]))
        row("rng.$:several", f"{{var rng}}.$({sized})", many, each=names, weight=0.4)
row(
    "rng.integers:sized",
    "{var rng}.integers(0, {2..99}, 3, {dtype T})",
    "vec[T]",
    T=INTEGERS,
    weight=3,
)
row("rng.permutation", "{var rng}.permutation({A[T]}.copy())", "A[T]", T=PLAIN)
row("rng.shuffle", "{var rng}.shuffle({var vec[T]})", T=PLAIN)
row("rng.permutation:axis", "{var rng}.permutation({mat[T]}.copy(), {0..1})", "mat[T]", T=PLAIN)
row("rng.permutation:range", "{var rng}.permutation({small})", "vec[int]")
row("rng.shuffle:axis", "{var rng}.shuffle({var mat[T]}, {0..1})", T=PLAIN)
row("rng.integers of any range", "{var rng}.integers({int}, {int}, 3, endpoint=True)", "vec[int]")
row("rng.integers:truths", "{var rng}.integers(0, 2, 3, np.bool_)", "vec[bool]")
row("rng.noncentral_chisquare", "{var rng}.noncentral_chisquare({1..9} / 2, {0..9} / 2)", _FLOAT)
row("rng.noncentral_f", "{var rng}.noncentral_f({1..9} / 2, 3.0, {0..9} / 2)", _FLOAT)
row("rng.standard_exponential:inverse", '{var rng}.standard_exponential(method="inv")', _FLOAT)
_SINGLE = "{var rng}.$(3, np.float32).astype(np.float64)"
row("rng.$:single", _SINGLE, _FLOATS, each="random standard_normal standard_exponential")
