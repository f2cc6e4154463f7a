"""Arrays: making them, views, indexing, stores and operators.

Where NumPy may give a view or a copy, the result can only be read: such a rule needs `read`. So
can a `frozen` array, which is a global, a read-only argument, or shared among threads.
"""

import operator

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.scalars import BITWISE, COMPARISONS, SYMBOLS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import (
    ARRAYS,
    DTYPES,
    FLOATS,
    INTEGERS,
    NUMBERS,
    PLAIN,
    REALS,
    SIGNED,
    of,
)

SIGNED_NUMBERS = (*SIGNED, *FLOATS, "complex")
_USUAL = of("A[T]", ("vec", "vec", "vec", "mat"), PLAIN)
_ROW, _DO = "[{T}, {T}, {T}]", ":\n    {^block}"
_HIGHER = ("mat", "cube")

ARRAY = Section("arrays", 0.3, 1.5, "read", brings=(*_USUAL * 10, *ARRAYS, "frozen[vec[float]]"))
row = ARRAY.row
row("array:counting", "np.arange(3).astype({dtype T})", "vec[T]", leaf=True, weight=0.2)
row("array", "np.array([{many T}], {dtype T})", "vec[T]", leaf=True, weight=4)
row("array:rows", "np.arange(9).reshape(3, 3).astype({dtype T})", "mat[T]", leaf=True)
row(
    "array:square",
    f"np.array([{_ROW}, {_ROW}, {_ROW}], {{dtype T}})",
    "mat[T]",
    leaf=True,
    weight=4,
)
row(
    "array:wide",
    f"np.array([{_ROW}, {_ROW}], {{dtype T}})",
    "mat[T]",
    needs="const",
    leaf=True,
    weight=0.7,
)
row(
    "array:cube",
    "(np.arange(27) % {2..7}).reshape(3, 3, 3).astype({dtype T})",
    "cube[T]",
    leaf=True,
)
row("strided", "np.repeat({A[T]}, 2, 0)[::2]", "A[T]", needs="const", leaf=True, weight=0.4)
row("fortran", "np.asfortranarray({A[T]})", "A[T]", A=_HIGHER, needs="const", leaf=True, weight=0.7)
row("empty", "{A[T]}[:0]", "A[T]", needs="const", leaf=True, weight=0.15)
row("frozen", "{A[T]}", "frozen[A[T]]", needs="const", leaf=True)
row(
    "read-only",
    "np.frombuffer({vec[T]}.tobytes(), {dtype T})",
    "frozen[vec[T]]",
    needs="const",
    leaf=True,
)
row("thawed", "{var frozen[V]}", "V", needs="read", plain=True, weight=20)
row("copy", "{A[T]}.copy()", "A[T]", T=DTYPES, plain=True, weight=0.5)
row("np.$", "np.$({small}, {dtype T})", "vec[T]", each="zeros ones", T=DTYPES)
row(
    "np.$:matrix", "np.$((3, {2..3}), {dtype T})", "mat[T]", each="zeros ones", T=DTYPES, weight=0.5
)
row("np.$", "np.$({A[T]})", "A[T]", each="zeros_like ones_like", T=DTYPES, weight=0.5)
row("np.full", "np.full({small}, {T}, {dtype T})", "vec[T]", T=DTYPES)
row("np.arange", "np.arange({small})", "vec[int]", weight=3)
row("np.empty", "{v:new vec[T]} = np.empty({small}, {dtype T})\n{v}[:] = {T}", T=DTYPES)
row("np.empty_like", "{v:new A[T]} = np.empty_like({A[T]})\n{v}.fill({T})", T=DTYPES, weight=0.5)
row(
    "astype",
    "{A[U]}.astype({dtype T})",
    "A[T]",
    T=NUMBERS,
    U=(*REALS, "bool"),
    when=c.both(c.modest, c.natural),
)

row("bounds:from", "{index}:", "slice", plain=True)
row("bounds:to", ":{index}", "slice", plain=True)
row("bounds:between", "{index}:{small}", "slice", plain=True)
row("bounds:step $", "::$", "slice", each="-1 2 -2", plain=True, weight=0.5)
row("bounds:all three", "{small}:{index}:-1", "slice", plain=True, weight=0.3)
row("view", "{A[T]}[{slice}]", "A[T]", T=DTYPES, opens="same", weight=2)
row("view:reversed", "{A[T]}[::-1]", "A[T]", T=DTYPES, opens="same", weight=2)
row("view:two", "{mat[T]}[{slice}, {slice}]", "mat[T]", T=DTYPES, opens="same")
row("view:row", "{mat[T]}[{index}]", "vec[T]", T=DTYPES, opens="same")
row("view:column", "{mat[T]}[:, {index}]", "vec[T]", T=DTYPES, opens="same")
row("view:plane", "{cube[T]}[..., {index}]", "mat[T]", T=DTYPES, opens="same")
row(
    "view:new axis $",
    "{vec[T]}[$]",
    "mat[T]",
    each=":,None None,:",
    T=DTYPES,
    opens="same",
    weight=0.3,
)
row("transpose", "{A[T]}.T", "A[T]", A=_HIGHER, T=DTYPES, opens="same", weight=2)
row("reshape", "{A[T]}.copy().reshape(-1)", "vec[T]", T=DTYPES)
row("reshape:rows", "{vec[T]}.copy().reshape((-1, 1))", "mat[T]", T=DTYPES, weight=0.5)
row("ravel", "{A[T]}.ravel()", "vec[T]", T=DTYPES, needs="read")
row("flatten", "{A[T]}.flatten()", "vec[T]", T=DTYPES)

row("element", "{vec[T]}[{index}]", "T", T=DTYPES, weight=3)
row("element:matrix", "{mat[T]}[{index}, {index}]", "T", T=DTYPES, weight=2)
row("element:cube", "{cube[T]}[{index}, {index}, {index}]", "T", T=DTYPES, weight=0.5)
row("fancy", "{A[T]}[{vec[int]} % 2]", "A[T]", T=DTYPES)
row("fancy:column", "{mat[T]}[{slice}, {vec[int]} % 2]", "mat[T]", T=DTYPES, weight=0.5)
row("masked", "{vec[T]}[{vec[bool]}]", "vec[T]", T=DTYPES, when=c.masks_filled)
row("len", "len({A[T]})", "int", T=DTYPES)
row("length", "len({var A[T]})", "small", plain=True, weight=3)
row(
    "shape:$", "{A[T]}.$", "int", each="shape[0] shape[-1] size ndim itemsize", T=DTYPES, weight=0.3
)
row("shape", "{mat[T]}.shape", "pair[int,int]", T=DTYPES, weight=0.5)
row("elements", "{vec[T]}", "over[T]", T=DTYPES, plain=True, weight=2)
row("rows", "{mat[T]}", "over[vec[T]]", T=DTYPES, opens="")
row("for:indices", "for {each index} in range(len({var vec[T]}))" + _DO, opens="loop", weight=3)
row(
    "np.ndindex",
    "for {each index}, {each index} in np.ndindex({var mat[T]}.shape)" + _DO,
    opens="loop",
)
row(
    "np.ndenumerate",
    "for {each pair[int,int]}, {each T} in np.ndenumerate({var mat[T]})" + _DO,
    opens="loop",
)
_NDITER = (
    "for {v:temp T} in np.nditer({var vec[T]}.copy()):\n    {then T} = {v}.item()\n    {^block}"
)
row("np.nditer", _NDITER, T=PLAIN, opens="loop", weight=0.5)
row("flat", "{var A[T]}.flat", "flat[T]", opens="", weight=0.5)
row("flat:element", "{A[T]}.flat[{0..2}]", "T", T=DTYPES)
row("flat:each", "{A[T]}.flat", "over[T]", T=DTYPES)
row("element:flat", "{var flat[T]}[{0..2}]", "T")
row("store:flat", "{var flat[T]}[{0..2}] = {T}")

row("store", "{var vec[T]}[{index}] = {T}", weight=4)
row("store:matrix", "{var mat[T]}[{index}, {index}] = {T}", weight=2)
row("store:fill", "{var A[T]}[{slice}] = {T}", weight=2)
row(
    "store:row",
    "{var mat[T]}[{index}] = {vec[T]}",
    opens="read",
    when=lambda m, _, v: m.shape[1] == len(v),
)
row(
    "store:column",
    "{var mat[T]}[:, {index}] = {vec[T]}",
    opens="read",
    when=lambda m, _, v: len(m) == len(v),
)
row("store:masked", "{var vec[T]}[{vec[bool]}] = {T}", opens="read", when=c.masks_filled)
row("store:fancy", "{var vec[T]}[{vec[int]} % 2] = {T}", opens="read")
row("add:to element", "{var vec[T]}[{index}] += {T}", T=PLAIN, weight=2)
# Each pair of slices takes equally much from two arrays of one shape, which may be one array.
for left, right in {"1:": ":-1", ":-1": "1:", "::2": "::2", "::-1": ":", ":": "::-1"}.items():
    template = f"{{var A[T]}}[{left}] $ {{A[T]}}[{right}]"
    row(f"store:slice {left}", template, each="=", opens="read", when=c.same_shape, weight=0.5)
    row(
        f"in-place:slice {left}",
        template,
        each="+=",
        T=PLAIN,
        opens="read",
        when=c.same_shape,
        weight=0.5,
    )

for name, symbol in (SYMBOLS | BITWISE).items():
    domain, weight = (NUMBERS, 3.0) if name in ("add", "sub", "mul") else (INTEGERS, 0.3)
    when = c.arithmetic(symbol)
    for form, other in {"arrays": "{A[T]}", "array and scalar": "{T}"}.items():
        row(
            f"{name}:{form}",
            f"{{A[T]}} {symbol} {other}",
            "A[T]",
            T=domain,
            when=when,
            weight=weight,
        )
        template = f"{{set A[T]}} {symbol}= {other}"
        row(
            f"in-place:{name} {form}",
            template,
            T=domain,
            opens="read",
            when=when,
            weight=weight / 2,
        )
row("sub:scalar and array", "{T} - {A[T]}", "A[T]", T=NUMBERS, when=c.arithmetic("-"))
row(
    "add:broadcast",
    "{mat[T]} + {vec[T]}",
    "mat[T]",
    T=PLAIN,
    when=lambda m, v: m.shape[1] == len(v),
)
row("div:arrays", "{A[T]} / {A[T]}", "A[T]", T=FLOATS, when=c.same_shape)
row("div:array and scalar", "{A[T]} / {T}", "A[T]", T=FLOATS)
row("pow:array", "{A[T]} ** 2", "A[T]", T=PLAIN, when=c.dyadic)
row("neg:array", "-{A[T]}", "A[T]", T=SIGNED_NUMBERS, when=c.fits(operator.neg))
row("invert:array", "~{A[T]}", "A[T]", T=("bool", "int", "int16"), weight=0.5)
row(
    "compare:arrays $",
    "{A[T]} $ {A[T]}",
    "A[bool]",
    each=COMPARISONS,
    T=REALS,
    when=c.same_shape,
    weight=0.3,
)
row("compare:array and scalar $", "{A[T]} $ {T}", "A[bool]", each="< > ==", T=REALS)
row(
    "bits:arrays $", "{A[bool]} $ {A[bool]}", "A[bool]", each="& | ^", when=c.same_shape, weight=0.3
)
row("in:array", "{T} in {A[T]}", "bool", T=PLAIN, weight=0.3)
row("sum", "{A[T]}.sum()", "T", T=(*PLAIN, "float32", "complex"), when=c.tidy, weight=2)

RECORDS = Section("records", 0.08, 0.7, brings=("record", "records"))
row = RECORDS.row
_GIVEN = "np.array([({int}, {float}), ({int}, {float})], {var spans})"
row(
    "record-type",
    '{Span:named spans} = np.dtype([("n", "i8"), ("x", "f8")])',
    needs="module",
    marks="fixed",
)
row("records", "np.zeros({1..3}, {var spans})", "records", leaf=True)
row("records:given", _GIVEN, "records", needs="const", leaf=True, weight=4)
row("record", "{records}[{-1..0}]", "record", leaf=True)
row("view:records", "{records}[{slice}]", "records")
row("copy:records", "{records}.copy()", "records")
row("store:record", "{var records}[{index}] = {record}")
row("len:records", "len({records})", "int")
row("for:records", "for {each record} in {var records}" + _DO, opens="loop")
for name, type_ in {"n": "int", "x": "float"}.items():
    row(f"field:{name} of record", f'{{record}}["{name}"]', type_, weight=2)
    row(f"field:{name} of records", f'{{records}}["{name}"]', f"vec[{type_}]")
    row(f"store:field {name}", f'{{var record}}["{name}"] = {{{type_}}}', weight=2)
    row(f"store:field {name} of item", f'{{var records}}[{{index}}]["{name}"] = {{{type_}}}')
