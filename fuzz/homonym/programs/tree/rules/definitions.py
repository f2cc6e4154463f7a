"""Numba's other decorators: classes, ufuncs, stencils, C callbacks, overloads and object mode.

A `host` can be called only from Python. No exception can leave a kernel or a callback. What is
`fixed` is defined once in a process: it is neither sent to another nor run again.
"""

from functools import partial

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY
from homonym.programs.tree.rules.functions import DEF, RESULTS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import PLAIN, of

_SCALARS = (*PLAIN, "bool", "int32", "str", "pair[int,float]")
_FIELDS = (*_SCALARS, "record", *of("vec[T]", PLAIN))
_BODY = ":\n    {^body}\n    return {^T}"

CLASSES = Section("classes", 0.1, 2)
row = CLASSES.row
row("spec", "typeof({const V})", "spec[V]", V=(*_SCALARS, "record"), leaf=True)
row("spec:array", "types.{numba vec[T]}", "spec[vec[T]]", leaf=True)
row(
    "jitclass",
    """@jitclass([("value", {spec[V]}), ("count", types.int64)])
class {Box:named boxes[V]}:
    def __init__(self, value):
        self.value = value
        self.count = 0
    def swap(self, {p:param V}):
        self.count += 1
        {q:param V} = self.value
        {^body}
        self.value = {^V}
        return {^V}
    @property
    def twice(self):
        return 2 * self.count""",
    needs="module",
    opens="function returns[V]",
    marks="fixed",
    V=_FIELDS,
    weight=2,
)
row("box", "{var boxes[V]}({V})", "box[V]", needs="!const", leaf=True)
row("method", "{var box[V]}.swap({V})", "V", weight=6)
row("property", "{var box[V]}.twice", "int", weight=2)
row("attribute", "{H[V]}.value", "V", H=("box", "cell"), V=_FIELDS, weight=5)
row("store:attribute", "{var H[V]}.value = {V}", H=("box", "cell"), V=_SCALARS, weight=3)
row("seen:object", "{var H[V]}.value", "seen", H=("box", "cell"), plain=True)
row(
    "structref",
    """@structref.register
class CellType(types.StructRef):
    def preprocess_fields(self, fields):
        return tuple((name, types.unliteral(type_)) for name, type_ in fields)
class {Cell:named cells[V]}(structref.StructRefProxy):
    pass
structref.define_proxy({Cell}, CellType, ["value"])
@overload_method(CellType, "mixed")
def mixed(self, {p:param V}):
    def implementation(self, {p}):
        {q:param V} = self.value
        {^body}
        return {^V}
    return implementation""",
    needs="module",
    opens="function returns[V]",
    marks="fixed",
    V=_SCALARS,
)
row("cell", "{var cells[V]}({V})", "cell[V]", needs="!const", leaf=True)
row("method:overloaded", "{var cell[V]}.mixed({V})", "V", weight=4)

KERNELS = Section("kernels", 0.12, 2, along=(ARRAY,))
row = KERNELS.row
_TYPED = (*PLAIN, "float32", "int32", "uint8")
kernel = partial(
    row, needs="module", opens="function", marks="numpy-errors fixed threads", T=_TYPED
)
_SIGNATURE = '["{numba T}({numba T}, {numba T})"]'
_PAIR = "({p:param T}, {q:param T})" + _BODY
_TARGETS, _WHERE = "cpu parallel", 'target="$", {options flag})\n'
kernel("ufunc", "@vectorize({options flag})\ndef {new ufunc[T]}" + _PAIR, T=PLAIN)
kernel("ufunc:eager", f"@vectorize({_SIGNATURE}, {{options flag}})\ndef {{new ufunc[T]}}" + _PAIR)
_HOST = "def {new host[positional[A[T],vec[T]],A[T]]}"
kernel("ufunc:$", f"@vectorize({_SIGNATURE}, {_WHERE}{_HOST}{_PAIR}", each=_TARGETS, weight=0.5)
kernel(
    "gufunc:$",
    '@guvectorize(["void({numba vec[T]}, {numba T}, {numba vec[T]})"], "(n),()->(n)", '
    + _WHERE
    + """def {new host[positional[A[T],T],A[T]]}({p:capture frozen[vec[T]]}, {q:param T}, out):
    for {i:each index} in range(len({p})):
        {^body}
        out[{i}] = {^T}""",
    each=_TARGETS,
    weight=0.5,
)
kernel(
    "gufunc:reducing on $",
    '@guvectorize(["void({numba vec[T]}, {numba vec[T]}, {numba vec[T]})"], "(n),(n)->()", '
    + _WHERE
    + "def {new host[positional[mat[T],vec[T]],vec[T]]}"
    + """({p:capture frozen[vec[T]]}, {q:capture frozen[vec[T]]}, out):
    {^body}
    out[0] = {^T}""",
    each=_TARGETS,
    weight=0.5,
)
row(
    "ufunc-call",
    "{var ufunc[T]}({A[T]}, {A[T]})",
    "A[T]",
    opens="read",
    when=c.same_shape,
    weight=5,
)
row("ufunc-call:scalar", "{var ufunc[T]}({A[T]}, {T})", "A[T]", opens="read", weight=3)
row("ufunc-call:scalars", "{var ufunc[T]}({T}, {T})", "T", weight=3)
row("ufunc-reduce", "{var ufunc[T]}.reduce({vec[T]})", "T", T=PLAIN, opens="read", when=c.filled)
row(
    "ufunc-reduceat",
    "{var ufunc[T]}.reduceat({vec[T]}, np.array([0, 1]))",
    "vec[T]",
    T=PLAIN,
    opens="read",
)
row("ufunc-at", "{var ufunc[T]}.at({var vec[T]}, {vec[int]} % 2, {T})", T=PLAIN, opens="read")
_AROUND = """@stencil
def {new stencil[$[T]]}(a):
    {p:param T} = a[%]
    {q:param T} = a[%]
    return {^T}"""
kernel("stencil", _AROUND.replace("%", "{-1..1}"), each="vec", T=PLAIN, weight=1.5)
kernel("stencil:matrix", _AROUND.replace("%", "{-1..1}, {-1..1}"), each="mat", T=PLAIN)
row("stencil-call", "{var stencil[V]}({V})", "V", opens="read", weight=8)
_FILLING = _AROUND.replace("@stencil", "@stencil(cval={literal T})")
kernel("stencil:border", _FILLING.replace("%", "{-2..2}"), each="vec", T=PLAIN, weight=0.5)
_WINDOW = """@stencil(neighborhood=(({lo:-1..0}, {hi:0..1}),))
def {new stencil[vec[T]]}(a):
    {p:param T} = a[0]
    for offset in range({lo}, {hi} + 1):
        {p} = a[offset] - {p}
    return {^T}"""
kernel("stencil:neighborhood", _WINDOW, T=("float",), weight=0.5)
_BESIDE = """@stencil$
def {new stencil[both[T]]}(a, b):
    {p:param T} = a[{-1..1}]
    {q:param T} = b[{-1..1}]
    return {^T}"""
for name, options in {"two arrays": "", "weights": '(standard_indexing=("b",))'}.items():
    kernel(f"stencil:{name}", _BESIDE.replace("$", options), T=PLAIN, weight=0.5)
_OF_TWO = "{var stencil[both[T]]}({vec[T]}, {vec[T]})"
row("stencil-call:two", _OF_TWO, "vec[T]", opens="read", weight=8)
method = partial(row, T=PLAIN, opens="read", when=c.filled)
method("ufunc-reduce:axis", "{var ufunc[T]}.reduce({mat[T]}, axis={-2..1})", "vec[T]")
method("ufunc-reduce:initial", "{var ufunc[T]}.reduce({vec[T]}, initial={T})", "T")
method("ufunc-reduceat:any", "{var ufunc[T]}.reduceat({vec[T]}, {vec[int]} % 3)", "vec[T]")
_ALONG = "{var ufunc[T]}.reduceat({mat[T]}, {vec[int]} % 2, axis={0..1})"
method("ufunc-reduceat:axis", _ALONG, "mat[T]")
method("ufunc-at:values", "{var ufunc[T]}.at({var vec[T]}, {picks[vec]}, {vec[T]}.copy())")

EXTENDING = Section("extending", 0.08, 1)
row = EXTENDING.row
extension = partial(row, needs="module", opens="function returns[T]", marks="fixed", T=RESULTS)
_CFUNC = '@cfunc("{numba T}({numba T})", {options flag})\ndef {new cfunc[T]}({p:param T})'
extension("cfunc", _CFUNC + _BODY, T=_TYPED)
row("cfunc-call", "{var cfunc[T]}({T})", "T", weight=5)
extension(
    "register_jitable",
    "@register_jitable\n" + DEF.replace("fn[S,R]", "inner[S,T]").replace("^R", "^T"),
)
_OVERLOAD = "def {f:new inner[single[T],T]}({p:param T})" + _BODY
extension(
    "overload:$", _OVERLOAD + '\noverload({f}, inline="$")(lambda {p}: {f})', each="never always"
)
# The block runs in Python, on what is passed to it. Numba refuses an output that is never read.
_OBJMODE = 'with objmode({v:new T}="{numba T}"):\n    {v} = max({var T}, {literal T})\n{v} += 0'
row("objmode", _OBJMODE, needs="!try !threads", marks="fixed", when=c.ordered, T=PLAIN, weight=4)
