"""The optional arguments of NumPy's functions, and their forms for scalars and for higher ranks."""

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import PLAIN, of

_FLOAT, _FLOATS, _MATRIX = "rough[float]", "rough[vec[float]]", "rough[mat[float]]"
_some, _or_nan = c.both(c.filled, c.tidy), c.both(c.filled, c.modest_or_nan)

ARGUMENTS = Section(
    "optional arguments", 0.14, 4, "read", along=(ARRAY,), brings=of("A[T]", ("vec", "mat"), PLAIN)
)


def row(
    name: str, template: str, gives: str = "", each: str = "$", when: c.Condition | None = None
) -> None:
    ARGUMENTS.row(name, template, gives, each=each, when=when, opens="read", T=PLAIN)


row("np.insert", "np.insert({A[T]}, {index}, {T})", "vec[T]")
row("np.insert:several", "np.insert({vec[T]}, {index}, {vec[T]})", "vec[T]")
row(
    "np.insert:at several",
    "np.insert({vec[T]}, {picks[vec]}, {vec[T]})",
    "vec[T]",
    when=lambda a, *_: len(a) > 1,
)
row("np.delete:slice", "np.delete({vec[T]}, slice({index}, {small}))", "vec[T]")
row("np.delete:from the end", "np.delete({A[T]}, {picks[vec]})", "vec[T]")
row("np.take:from the end", "np.take({A[T]}, {picks[mat]})", "mat[T]")
row("np.take:one", "np.take({mat[T]}, {index}, axis={-2..1})", "vec[T]")
row("np.take:of cube", "np.take({cube[T]}, {picks[vec]}, axis={-3..2})", "cube[T]")
row("np.take_along_axis:flat", "np.take_along_axis({mat[T]}, {picks[vec]}, None)", "vec[T]")
row("np.take_along_axis:last", "np.take_along_axis({mat[T]}, {picks[mat]}, -1)", "mat[T]")
row("np.$:of cube", "np.$({cube[T]}, axis={-3..2})", "mat[int]", "argmin argmax", c.filled)
row("np.count_nonzero:of cube", "np.count_nonzero({cube[T]}, {-3..2})", "mat[int]")
row("np.sum:any axis", "np.sum({cube[T]}, axis={index})", "mat[T]", when=c.tidy)
row("np.$:ddof", "np.$({A[float]}, ddof={0..2})", _FLOAT, "nanvar nanstd", _or_nan)
row("np.$:of vector", "np.$({vec[T]}, {index})", "mat[T]", "tril triu")
row("np.$:of cube", "np.$({cube[T]}, {index})", "cube[T]", "tril triu rot90")
row("np.$:wide", "np.$({small}, {index}, {small})[{0..1}]", "vec[int]", "tril_indices triu_indices")
row("np.diag:any", "np.diag({mat[T]}, {index}).copy()", "vec[T]")
row("np.diagflat:of matrix", "np.diagflat({mat[T]}, {index})", "mat[T]")
row(
    "np.fill_diagonal:values",
    "np.fill_diagonal({var mat[T]}, {vec[T]}.copy(), {bool})",
    when=c.filled,
)
row("np.fill_diagonal:cube", "np.fill_diagonal({var cube[T]}, {T})")
row("np.$:of matrices", "np.$(({mat[T]}, {mat[T]}))", "mat[T]", "vstack column_stack")
row("np.concatenate:cubes", "np.concatenate(({cube[T]}, {cube[T]}), {index})", "cube[T]")
row("np.array_split:axis", "np.array_split({mat[T]}, {1..4}, {-1..1})[{index}].copy()", "mat[T]")
row("np.transpose:from the end", "{cube[T]}.transpose(-1, 0, -2).copy()", "cube[T]")
row("np.moveaxis:several", "np.moveaxis({cube[T]}, (0, {1..2}), ({1..2}, 0)).copy()", "cube[T]")
row("np.resize:any", "np.resize({A[T]}, {small})", "vec[T]")
row("np.reshape:contiguous", "np.ascontiguousarray({mat[T]}).reshape(-1).copy()", "vec[T]")
row("np.arange:any", "np.arange({T}, {T}, {T})", "vec[T]", when=c.tidy)
row("np.linspace:any", "np.linspace({T}, {T}, {small})", _FLOATS, when=c.modest)
row("np.clip by arrays", "np.clip({vec[T]}, {vec[T]}, {vec[T]})", "vec[T]", when=c.one_zero)
row("np.clip:scalars", "np.clip({A[T]}, {T}, {T})", "A[T]", when=c.one_zero)
row("np.clip:above", "np.clip({A[T]}, None, {T})", "A[T]", when=c.one_zero)
row("np.where:broadcast", "np.where({mat[bool]}, {vec[T]}, {T})", "mat[T]", when=c.same_width)
row("np.where:scalars", "np.where({A[bool]}, {T}, {T})", "A[T]")
row(
    "np.select:two",
    "np.select(({vec[bool]}.copy(), {vec[bool]}.copy()), ({vec[T]}.copy(), {vec[T]}.copy()))",
    "vec[T]",
    when=c.same_shape,
)
row("np.$:digits", "np.$({A[T]}, {index}) + 0", "A[T]", "round", c.dyadic)
row("np.$:scalar", "np.$({T}, {index}) + 0", "T", "round", c.dyadic)
row(
    "np.divmod:$",
    "np.divmod({vec[T]}, {vec[T]})[$]",
    "vec[T]",
    "0 1",
    c.both(c.arithmetic("%"), c.dyadic),
)
row("np.ediff1d:ends", "np.ediff1d({A[T]}, {T}, {vec[T]})", "vec[T]")
row("np.trim_zeros:$", 'np.trim_zeros({vec[T]}, "$").copy()', "vec[T]", "f b")
for name in ("convolve", "correlate"):
    template = f'np.{name}({{vec[int]}}, {{vec[int]}}[{{slice}}], "$")'
    row(f"np.{name}:$", template, "vec[int]", "same valid full", _some)
row("np.isin:invert", "np.isin({A[T]}, {mat[T]}, invert={bool})", "A[bool]")
_UNIQUE = "np.$({vec[T]}, {vec[T]}, assume_unique=True)"
row(
    "np.$:unique",
    _UNIQUE,
    "vec[T]",
    "intersect1d setdiff1d setxor1d",
    c.both(c.ordered, c.distinct),
)
row("np.$:with NaN", "np.$({A[float]})", "vec[float]", "unique", c.one_zero)
row("np.partition:at", "np.partition({vec[T]}, {i:-2..1})[{i}]", "T", when=c.one_zero)
row("np.partition:rows", "np.partition({mat[T]}, {i:-2..1})[:, {i}]", "vec[T]", when=c.one_zero)
row(
    "np.searchsorted:sorted $",
    'np.searchsorted(np.sort({vec[T]}), {vec[T]}, "$")',
    "vec[int]",
    "left right",
)
row(
    "np.digitize:any",
    "np.digitize({vec[T]}, {vec[T]}, {bool})",
    "vec[int]",
    when=lambda _, bins, __: c.no_nan(bins),
)
row("np.bincount:length", "np.bincount({vec[int]} % 5, minlength={small})", "vec[int]")
row("np.histogram in its own range", "np.histogram({A[T]}, {1..4})[0]", "vec[int]", when=_some)
row("np.histogram in its own range:edges", "np.histogram({A[T]}, {1..4})[1]", _FLOATS, when=_some)
row("np.$:with NaN", "np.$({A[float]})", _FLOAT, "median ptp mean", _or_nan)
row("np.$:with NaN", "np.$({A[float]}, {0..5} * 20)", _FLOAT, "percentile nanpercentile", _or_nan)
row(
    "np.isclose:within",
    "np.isclose({vec[T]}, {vec[T]}, 0.25, {0..1} * 1.0, {bool})",
    "vec[bool]",
    when=c.same_shape,
)
row("np.allclose:within", "np.allclose({vec[T]}, {T}, 0.25, {0..1} * 1.0, {bool})", "bool")
row(
    "np.nan_to_num:given",
    "np.nan_to_num({A[float]}, nan={float}, posinf=9.0, neginf=-9.0)",
    "A[float]",
)
row(
    "np.interp:any",
    "np.interp({A[T]}, {vec[T]}, {vec[T]})",
    "rough[A[float]]",
    when=c.both(_some, lambda _, xs, __: c.rising(xs)),
)
row(
    "np.unwrap:period",
    "np.unwrap({vec[T]}, period={T})",
    "vec[T]",
    when=c.both(_some, c.last(c.positive)),
)
row("np.unwrap:rows", "np.unwrap({mat[float]}, {0..5} * 1.0)", _MATRIX, when=_some)
row("np.trapezoid:step", "np.trapezoid({mat[T]}, dx={float})", _FLOATS, when=_some)
row("np.vander:increasing", "np.vander({vec[T]}, {small}, {bool})", "mat[T]", when=c.dyadic)
row("np.angle:degrees", "np.angle({vec[T]}, {bool})", _FLOATS, when=c.tidy)
row(
    "np.cov:two",
    "np.cov({vec[T]}, {vec[T]}, True, {bool})",
    _MATRIX,
    when=c.both(_some, lambda a, *_: len(a) > 1),
)
row(
    "np.cov:columns",
    "np.cov({mat[T]}, rowvar=False, ddof={0..1})",
    _MATRIX,
    when=c.both(_some, c.first(c.varied)),
)
row(
    "np.corrcoef:two",
    "np.corrcoef({vec[T]}, {vec[T]})",
    _MATRIX,
    when=c.both(_some, c.distinct, lambda a, _: len(a) > 1),
)
row("np.kron:ranks", "np.kron({vec[T]}.copy(), {mat[T]}.copy())", "mat[T]")
row("np.outer:of matrix", "np.outer({mat[T]}, {vec[T]})", "mat[T]")
row("np.polyint:times", "np.polynomial.polynomial.polyint({vec[T]}, {0..2})", _FLOATS, when=_some)
row(
    "np.$:any",
    "np.polynomial.polynomial.$({vec[T]}, {vec[T]}) * 1.0",
    _FLOATS,
    "polyadd polysub polymul",
    _some,
)
row(
    "np.polydiv:rest",
    "np.polynomial.polynomial.polydiv({vec[T]}, {vec[T]})[1]",
    _FLOATS,
    when=c.both(_some, c.last(c.nonzero)),
)
row(
    "linalg.norm:any order",
    "np.linalg.norm({vec[float]}, {index})",
    _FLOAT,
    when=c.both(_some, c.first(c.nonzero)),
)
row("linalg.norm:$", "np.linalg.norm({mat[float]}, $)", _FLOAT, "np.inf -np.inf -1 -2", _some)
row(
    "linalg.cond:order $",
    "np.linalg.cond({mat[float]}.copy(), $)",
    _FLOAT,
    "1 -1 -2 np.inf",
    c.regular,
)
row("array.dot", "{mat[float]}.copy().T.dot({vec[float]}.copy()) + 0.0", "vec[float]", when=_some)
row(
    "sliding_window_view:axis",
    "np.lib.stride_tricks.sliding_window_view({mat[T]}, 2, {-2..1}).copy()",
    "cube[T]",
)
row("np.frombuffer:bytes", "np.frombuffer({A[int]}.tobytes(), np.int32).copy()", "vec[int32]")
row("shape:$", "{A[T]}.$", "int", "nbytes")
_PAIRED = """for {u:temp T}, {v:temp T} in np.nditer(({var vec[T]}.copy(), {var mat[T]}.copy())):
    {then T} = {u}.item() - {v}.item()
    {^block}"""
ARGUMENTS.row("np.nditer:two", _PAIRED, T=PLAIN, opens="loop", when=c.both(c.same_width, c.modest))
