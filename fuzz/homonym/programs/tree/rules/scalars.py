"""Numbers, enums and dates.

Numba computes integers in 64 bits, and does not check for overflow ("Integer width"). So a narrow
result is cast, and a call in which a value leaves its type is not made.
"""

import operator

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    NARROW,
    NUMBERS,
    PLAIN,
    REALS,
    SIGNED,
)

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%"}
BITWISE = {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
COMPARISONS = "< <= == != > >="
_SUMMABLE = (*PLAIN, "float32", "complex")
_ROUGH = ("float", "vec[float]", "mat[float]")

SCALARS = Section("scalars", 1, 0.1)
row = SCALARS.row
row("literal", "{literal T}", "T", T=(*PLAIN, "bool", "complex", "str", "bytes"), leaf=True)
row("literal:sized", "{dtype T}({literal T})", "T", T=(*NARROW, "float32", "complex64"), leaf=True)
row("small", "{0..4}", "small", leaf=True, weight=3)
row("small:remainder", "{int} % 4", "small", plain=True)
row("index", "{-2..1}", "index", leaf=True, weight=3)
row("index:remainder", "{int} % 3", "index", plain=True)
row("count", "{var N}", "int", N=("small", "index"), plain=True, weight=6)
row("exact", "{T}", "exact[T]", when=c.tidy, plain=True)
# A function that is not exactly rounded is seen only to two decimals, away from any tie.
row("rough", "np.rint({rough[T]} * 100) + 0.0", "T", T=_ROUGH, when=c.clear_of_ties, plain=True)
for name in ("add", "sub", "mul"):
    symbol = SYMBOLS[name]
    row(name, f"{{T}} {symbol} {{T}}", "T", T=_SUMMABLE, weight=4)
    row(
        f"{name}:in place",
        f"{{set T}} {symbol}= {{T}}",
        T=PLAIN,
        when=c.arithmetic(symbol),
        weight=2,
    )
row("div", "{T} / {T}", "T", T=FLOATS, when=c.divides, weight=3)
row("div:ints", "{int} / {int}", "float", when=c.both(c.divides, c.exact_as_floats))
row("div:in place", "{set float} /= {float}", when=c.last(c.nonzero))
for name in ("floordiv", "mod"):
    symbol = SYMBOLS[name]
    row(name, f"{{T}} {symbol} {{T}}", "T", T=PLAIN, when=c.both(c.divides, c.finite))
    row(f"{name}:in place", f"{{set int}} {symbol}= {{int}}", when=c.arithmetic(symbol), weight=0.5)
row("neg", "-{T}", "T", T=_SUMMABLE)
row("abs", "abs({T})", "T", T=(*PLAIN, "float32"))
row("$", "$({T}, {T})", "T", each="min max", T=(*PLAIN, "float32"), when=c.ordered)
row("compare:$", "{T} $ {T}", "bool", each=COMPARISONS, T=REALS)
row("compare:chained", "{T} < {T} <= {T}", "bool", T=PLAIN)
row("logic:$", "{T} $ {T}", "T", each="and or", T=("bool", *PLAIN))
row("not", "not {T}", "bool", T=("bool", *PLAIN))
row("convert:float", "float({int})", "float")
row("convert:int", "int({float})", "int", when=c.exact_as_floats)
row("convert:truth", "np.int64({bool})", "int", weight=0.5)

WIDTHS = Section("widths", 0.15, 0.15, brings=(*NARROW, "float32"))
row = WIDTHS.row
for name, symbol in (SYMBOLS | BITWISE).items():
    template = f"{{dtype T}}({{T}} {symbol} {{T}})"
    row(f"{name}:sized", template, "T", T=NARROW, when=c.arithmetic(symbol))
for name, symbol in BITWISE.items():
    row(name, f"{{int}} {symbol} {{int}}", "int", when=c.arithmetic(symbol))
    row(f"{name}:in place", f"{{set int}} {symbol}= {{int}}", when=c.arithmetic(symbol), weight=0.3)
row("bits:$", "{bool} $ {bool}", "bool", each="& | ^ == !=", weight=0.3)
row("invert", "{dtype T}(~{T})", "T", T=SIGNED)
row("neg:sized", "{dtype T}(-{T})", "T", T=SIGNED, when=c.fits(operator.neg))
row("abs:sized", "{dtype T}(abs({T}))", "T", T=INTEGERS, when=c.fits(abs))
row("$:sized", "$({T}, {T})", "T", each="min max", T=NARROW)
row("pow", "{int} ** {small}", "int", when=c.arithmetic("**"))
row(
    "convert",
    "{dtype T}({U})",
    "T",
    T=INTEGERS,
    U=REALS,
    when=c.both(c.modest, c.natural),
    weight=3,
)
row("convert:wrapping", "{dtype T}({dtype U}({U}))", "T", T=INTEGERS, U=INTEGERS, weight=3)
row("convert:real", "{dtype T}({U})", "T", T=FLOATS, U=REALS, when=c.exact_as_floats, weight=2)
row("convert:bool", "bool({T})", "bool", T=NUMBERS)
row("compare:mixed $", "{T} $ {U}", "bool", each="< == >=", T=REALS, U=REALS, when=c.dyadic)
row("divmod", "divmod({T}, {T})", "pair[T,T]", T=PLAIN, when=c.both(c.divides, c.finite))
row("bitcast", "np.float64({float}).view(np.int64)", "int", when=c.no_nan)
row("gcd", "math.gcd({int}, {int})", "int")
row(
    "hash",
    "hash({T})",
    "int",
    T=(*REALS, "bool", "pair[int,int]", "complex"),
    when=c.no_nan,
    weight=2,
)
row("limits:$", "{dtype T}(np.iinfo({dtype T}).$)", "T", each="min max", T=INTEGERS, weight=0.3)
row("$:by name", "operator.$({T}, {T})", "T", each="add sub mul", T=PLAIN, weight=0.3)

MATH = Section("math", 0.08, 0.2, brings=FLOATS)
row = MATH.row
row("math.$", "math.$({float})", "float", each="sqrt fabs")
row("math.$", "math.$({float})", "int", each="floor ceil trunc", when=c.exact_as_floats)
row("math.$", "math.$({T})", "bool", each="isnan isinf isfinite", T=FLOATS)
_INEXACT = "exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
_INEXACT += "atanh erf erfc gamma lgamma degrees radians"
row("math.$", "math.$({float})", "rough[float]", each=_INEXACT, when=c.modest, weight=0.5)
row("math.$", "math.$({float}, {float})", "rough[float]", each="atan2 hypot pow", when=c.modest)
row("math.$", "math.$({float}, {float})", "float", each="copysign nextafter", when=c.no_nan)
row("math.ldexp", "math.ldexp({float}, int({index}))", "float")
row("math.frexp", "math.frexp({float})[0]", "float", when=c.finite)
row("round", "round({float})", "int", when=c.exact_as_floats)
row("round:digits", "round({float}, {0..2})", "float", when=c.dyadic)
row("pow:float", "{float} ** {0..3}", "float", when=c.dyadic)
row(
    "pow:fraction", "{float} ** {float}", "rough[float]", when=c.both(c.modest, c.first(c.positive))
)
row("limits:eps", "np.finfo({dtype T}).eps", "T", T=FLOATS, weight=0.3)

COMPLEX = Section("complex", 0.05, 0.3, brings=COMPLEXES)
row = COMPLEX.row
_inside = c.both(c.off_the_axes, c.tiny)
row("complex", "complex({float}, {float})", "complex")
row("complex:narrow", "np.complex64({complex})", "complex64")
row("complex:$", "np.float64({T}.$) + 0.0", "float", each="real imag", T=COMPLEXES)
row("conjugate", "{T}.conjugate()", "T", T=COMPLEXES)
row("compare:complex $", "{T} $ {T}", "bool", each="== !=", T=COMPLEXES)
row("abs:complex", "abs({complex})", "rough[float]")
row("div:complex", "({complex} / {complex}).real", "rough[float]", when=c.last(c.nonzero))
row("pow:complex", "({complex} ** {complex}).imag", "rough[float]", when=_inside)
row("cmath.phase", "cmath.phase({complex})", "rough[float]", when=_inside)
row("cmath.polar", "cmath.polar({complex})[{0..1}]", "rough[float]", when=c.first(_inside))
row("cmath.rect", "cmath.rect({float}, {float}).imag", "rough[float]", when=c.modest)
row("cmath.$", "cmath.$({complex})", "bool", each="isnan isinf isfinite", weight=0.3)
_ANALYTIC = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
for part in ("real", "imag"):
    template = f"cmath.$({{complex}}).{part}"
    row(f"cmath.$:{part}", template, "rough[float]", each=_ANALYTIC, when=_inside, weight=0.4)

ENUMS = Section("enums", 0.04, 0.1, brings=("color", "level"))
row = ENUMS.row
_CLASS = "class {Color:named colors}(enum.Enum):\n    RED = 1\n    BLUE = 2"
row("enum", _CLASS, needs="module", marks="fixed")
_CLASS = "class {Level:named levels}(enum.IntEnum):\n    LOW = 1\n    HIGH = 5"
row("enum:int", _CLASS, needs="module", marks="fixed")
row("member:$", "{var colors}.$", "color", each="RED BLUE", leaf=True)
row("member:$", "{var levels}.$", "level", each="LOW HIGH", leaf=True)
row("member-by-name", '{var colors}["RED"]', "color")
row("compare:enum $", "{T} $ {T}", "bool", each="== != is", T=("color", "level"))
row("compare:level", "{level} < {int}", "bool")
row("member-value", "{T}.value", "int", T=("color", "level"), weight=3)
row("add:level", "{level} + {int}", "int", weight=2)

DATES = Section("dates", 0.03, 0.3, brings=("date", "days"))
row = DATES.row
row("date", 'np.datetime64({0..9}, "D")', "date", needs="const", leaf=True)
row("days", 'np.timedelta64({-3..9}, "D")', "days", needs="const", leaf=True)
row("add:date", "{date} + {days}", "date")
row("sub:date", "{date} - {days}", "date")
row("sub:dates", "{date} - {date}", "days")
row("np.$ of dates", "np.$({T}, {T})", "T", each="minimum maximum fmin fmax", T=("date", "days"))
row("add:days", "{days} + {days}", "days")
row("sub:days", "{days} - {days}", "days")
row("mul:days", "{days} * {small}", "days")
row("neg:days", "-{days}", "days")
row("abs:days", "abs({days})", "days")
row("div:days", "{days} / {days}", "float", when=lambda _, b: b.astype(int) != 0)
row("compare:dates $", "{T} $ {T}", "bool", each=COMPARISONS, T=("date", "days"), weight=0.5)
row("np.isnat", "np.isnat({T})", "bool", T=("date", "days"))
row("floordiv:days", "{days} // {index}", "days", when=c.last(c.nonzero))
row("div:days by number", "{days} / {T}", "days", T=PLAIN, when=c.last(c.both(c.tidy, c.nonzero)))
row("mul:days by float", "{days} * {float}", "days", when=c.last(c.tidy))
row("$:dates", "$({T}, {T})", "T", each="min max", T=("date", "days"))
row("date:none", 'np.datetime64("NaT", "D")', "date", needs="const", leaf=True, weight=0.1)
row("days:none", 'np.timedelta64("NaT", "D")', "days", needs="const", leaf=True, weight=0.1)
