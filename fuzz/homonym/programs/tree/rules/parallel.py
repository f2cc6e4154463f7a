"""Parallel loops, free of races by construction.

Inside one, what is shared can only be read. Each iteration writes to its own element, or adds an
exact number to a reduction. The index is a `cursor`, since Numba may make it unsigned.
"""

from functools import partial

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY
from homonym.programs.tree.rules.functions import DEF, RESULTS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import PLAIN, of

PARALLEL = Section(
    "parallel", 0.4, 2, along=(ARRAY,), brings=of("A[T]", ("vec", "vec", "mat"), PLAIN)
)
row = PARALLEL.row
row(
    "parallel",
    "@njit(parallel=True, {options option})\n" + DEF,
    needs="module",
    opens="function team returns[R]",
    marks="numpy-errors threads",  # A parallel region has NumPy's error model.
    R=(*RESULTS, "results"),
    weight=0,
)
row("cursor", "np.int64({var cursor})", "int", plain=True, weight=10)
row("element:own", "{var frozen[vec[T]]}[{var cursor}]", "T", weight=20)
row("view:own row", "{var frozen[mat[T]]}[{var cursor}]", "vec[T]", needs="read", weight=10)

loop = partial(row, needs="team", opens="threads team", T=PLAIN, weight=2)
_BODY = ":\n    {^body}\n    "
_FOR = "for {i:each cursor} in prange({small})" + _BODY
_FROM = "{v:new T} = {exact[T]}\n" + _FOR
_OUT = "{out:new vec[T]} = np.zeros({small}, {dtype T})\nfor {i:each cursor} in prange(len({out}))"
loop(
    "prange", _OUT + _BODY + "{out}[{i}] = {^T}", T=(*PLAIN, "float32", "int32", "bool"), weight=12
)
loop(
    "prange:nested",
    """{out:new mat[T]} = np.empty(({small}, 3), {dtype T})
for {i:each cursor} in prange({out}.shape[0]):
    for {j:each cursor} in prange(3):
        {^body}
        {out}[{i}, {j}] = {^T}""",
)
_OUT = "{out:new mat[T]} = np.zeros((3, 3), {dtype T})\nfor {i:each cursor} in "
loop("prange:rows", _OUT + "prange({0..1}, 3)" + _BODY + "{out}[{i}, :] = {^T}")
loop(
    "pndindex",
    _OUT.replace("each cursor", "temp int") + "pndindex({out}.shape)" + _BODY + "{out}[{i}] = {^T}",
)
loop(
    "prange:in place",
    """for {i:each cursor} in prange(len({a:own H[T]})):
    {then T} = {a}[{i}]
    {^body}
    {a}[{i}] = {^T}""",
    opens="threads team sealed",
    H=("vec", "flat"),
    weight=8,
)
loop("prange:add", _FROM + "{v} += {^exact[T]}", weight=8)
loop("prange:sub", _FROM + "{v} -= {^exact[T]}")
loop("prange:$", _FROM + "{v} = $({v}, {^exact[T]})", each="min max")
loop("prange:mul", "{v:new int} = {1..3}\n" + _FOR + "{v} *= {^int} % 5")
loop("prange:count", _FOR + "if {^bool}:\n        {own int} += {^exact[int]}", weight=3)
loop(
    "prange:add arrays",
    "{v:new vec[T]} = np.zeros(3, {dtype T})\n" + _FOR + "{v} += np.full(3, {^exact[T]})",
)
for name, update in {
    "sum": "{v} + {^exact[T]}",
    "sum from the left": "{^exact[T]} + {v}",
    "difference": "{v} - {^exact[T]}",
}.items():
    loop(f"prange:{name}", _FROM + "{v} = " + update, weight=1)
loop(
    "prange:div", "{v:new float} = {exact[float]}\n" + _FOR + "{v} /= 2.0 ** ({^int} % 3)", weight=1
)
loop("prange:two sums", _FROM + "{v} += {^exact[T]}\n    {v} += {^exact[T]}", weight=1)
_BETWEEN = "{v:new T} = {exact[T]}\nfor {i:each cursor} in prange({index}, {index})"
loop("prange:between", _BETWEEN + _BODY + "{v} += {^exact[T]}")
loop(
    "prange:sum in a loop",
    _FROM + "for {j:temp int} in range({^small}):\n        {v} += {^exact[T]}",
    weight=1,
)
_ARRAY = "{v:new A[T]} = {A[T]}.copy()\n" + _FOR
loop(
    "prange:add to array",
    _ARRAY + "{v} += {^exact[T]}",
    A=("vec", "mat"),
    when=c.first(c.tidy),
    weight=1,
)
loop(
    "prange:sub from array",
    _ARRAY + "{v} -= {^exact[T]}",
    A=("vec", "mat"),
    when=c.first(c.tidy),
    weight=1,
)

# Numba replaces these with parallel loops of its own.
replaced = partial(row, needs="team", opens="read", T=PLAIN, weight=1)
_some = c.both(c.filled, c.tidy)
replaced("np.$:parallel", "np.$({A[T]})", "T", each="min max", when=c.both(c.filled, c.ordered))
replaced("np.$:parallel", "np.$({A[float]})", "rough[float]", each="mean var std", when=_some)
replaced(
    "np.$:parallel", "np.$({vec[T]})", "int", each="argmin argmax", when=c.both(c.filled, c.no_nan)
)
replaced("np.prod:parallel", "np.prod({vec[int]} % 5)", "int")
replaced(
    "np.dot:parallel",
    "np.dot({A[float]}.copy(), {vec[float]}.copy()).sum() + 0.0",
    "float",
    A=("mat",),
    when=_some,
)
replaced(
    "np.linspace:parallel",
    "np.linspace({float}, {float}, {2..4})",
    "rough[vec[float]]",
    when=c.modest,
)
replaced("reduce:parallel", "functools.reduce(lambda a, b: a + b, {vec[T]}, {T})", "T", when=c.tidy)
replaced("sum:masked", "{a:var vec[T]}[{a} > {T}].sum()", "T", when=c.tidy)
replaced("store:where", "{a:var vec[T]}[{a} > {T}] = {T}", weight=2)
replaced(
    "store:where another", "{m:temp vec[bool]} = {a:var vec[T]} > {T}\n{a}[{m}] = ({a} * 2)[{m}]"
)
replaced("store:all", "{var A[T]}[:] = {T}", weight=2)
replaced("store:all of another", "{var A[T]}[:] = {A[T]}", when=c.same_shape, weight=2)
replaced("store:block", "{var mat[T]}[{slice}, {slice}] = {T}")
replaced("np.arange:parallel", "np.arange({index}, {small}, {1..2})", "vec[int]")
replaced(
    "np.dot:parallel-vectors",
    "np.dot({vec[float]}.copy(), {vec[float]}.copy()) + 0.0",
    "float",
    when=_some,
)
replaced(
    "np.sum:parallel",
    "np.sum({A[T]} * {A[T]})",
    "T",
    when=c.both(c.same_shape, c.tidy, c.positive),
    weight=2,
)
_NARROW = ("bool", "int8", "uint8", "int32")
replaced("np.sum:parallel of narrow", "np.int64(np.sum({A[T]}))", "int", T=_NARROW)
replaced("np.$:parallel of narrow", "np.$({vec[T]})", "T", each="min max", T=_NARROW, when=c.filled)
replaced(
    "np.$:parallel of ints",
    "np.$({A[T]})",
    "rough[float]",
    each="mean var std",
    T=("int", "int8"),
    when=_some,
)
replaced(
    "np.$:parallel of any", "np.$({A[T]})", "T", each="min max", when=c.both(c.filled, c.one_zero)
)
replaced("np.$:parallel of any", "np.$({A[T]})", "int", each="argmin argmax", when=c.filled)
replaced("np.arange:parallel of any", "np.arange({T}, {T}, {T})", "vec[T]", when=c.tidy)
replaced(
    "np.linspace:parallel of any",
    "np.linspace({T}, {T}, {small})",
    "rough[vec[float]]",
    when=c.modest,
)
replaced(
    "np.dot:parallel-transposed",
    "np.dot({vec[float]}.copy(), {mat[float]}.copy()) + 0.0",
    "vec[float]",
    when=_some,
)
