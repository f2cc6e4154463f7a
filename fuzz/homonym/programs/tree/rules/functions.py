"""Variables, functions, parameters and calls."""

from homonym.programs.tree.table import Section
from homonym.programs.tree.types import (
    ARGUMENTS,
    ASSIGNABLE,
    CONSTANTS,
    OPERANDS,
    PLAIN,
    STORABLE,
    VALUES,
    Heads,
    head,
)

# Python would compile a typed container's methods to look into it, so most are seen as lists.
_RETURNED = Heads({*map(head, VALUES), "frozen"} - {"tlist", "tset", "dict", "number"})
RESULTS = tuple(type_ for type_ in VALUES if type_ != "number")
DEF = """def {new fn[S,R]}({params S}):
    {^body}
    return {^R}"""

CORE = Section("core", 1, 0.1, brings=PLAIN)
row = CORE.row
row("pass", "pass", needs="module", plain=True, weight=0)
row("let", "{new V} = {V}", V=STORABLE, plain=True, weight=3)
row("assign", "{set V} = {V}", V=ASSIGNABLE, weight=6)
row("seen", "{V}", "seen", V=_RETURNED, plain=True)
row("results", "({all seen},)", "results", plain=True)
row("results:one", "{seen}", "results", plain=True, weight=0)
row(
    "def",
    "@njit({options option})\n" + DEF,
    needs="module",
    opens="function returns[R]",
    R=(*RESULTS, "results"),
    plain=True,
)
row("call", "{var F[S,R]}({args[S]})", "R", F=("fn", "inner"), R=Heads(STORABLE), weight=8)
row("global", "{new V} = {const V}", needs="module", V=CONSTANTS)

row("params:none", "", "params[none]", plain=True, weight=0.3)
row("params:one", "{p:named P}", "params[one[P]]", P=OPERANDS, plain=True)
row(
    "params:two",
    "{p:named P}, {q:named Q}",
    "params[two[P,Q]]",
    P=OPERANDS,
    Q=OPERANDS,
    plain=True,
)
row(
    "params:three",
    "{p:named P}, {q:named Q}, {r:named R}",
    "params[three[P,Q,R]]",
    P=OPERANDS,
    Q=OPERANDS,
    R=OPERANDS,
    plain=True,
    weight=2,
)
row("args:none", "", "args[none]", plain=True)
row("args:one", "{p:P}", "args[one[P]]", plain=True)
row("args:two", "{p:P}, {q:Q}", "args[two[P,Q]]", plain=True)
row("args:three", "{p:P}, {q:Q}, {r:R}", "args[three[P,Q,R]]", plain=True)
row("args:positional", "{p:P}, {q:Q}", "args[positional[P,Q]]", plain=True)
row("args:single", "{p:P}", "args[single[P]]", plain=True)

OPTIONS = Section("options", 0.3, 0)
row = OPTIONS.row
row("cached", "cache=True", "option", weight=0)  # The generator decides this with the history.
row("cached:flag", "cache=True", "flag", weight=0)  # Where no other option is supported.
row("inline", 'inline="always"', "option", weight=2)
row("forceinline", "forceinline=True", "option")
row("nogil", "nogil=True", "option")
row("boundscheck", "boundscheck=True", "option")
row("debug", "debug=True", "option", weight=0.5)
row("numpy-errors", 'error_model="numpy"', "option", marks="numpy-errors")
row("fastmath:finite", 'fastmath={{"nnan", "ninf"}}', "option", marks="fastmath", weight=0.5)
row("fastmath:contract", 'fastmath={{"contract"}}', "option", marks="fastmath", weight=0.5)

KEYWORDS = Section("keywords", 0.3, 0.1)
row = KEYWORDS.row
row(
    "defaults",
    "{p:named P}, {q:named Q}={const Q}",
    "params[default[P,Q]]",
    P=ARGUMENTS,
    Q=(*CONSTANTS, "optional[int]"),
    weight=3,
)
row(
    "defaults:two",
    "{p:named P}, {q:named Q}={const Q}, {r:named R}={const R}",
    "params[defaults[P,Q,R]]",
    P=ARGUMENTS,
    Q=CONSTANTS,
    R=CONSTANTS,
    weight=2,
)
row("keyword-only", "{p:named P}, *, {q:named Q}", "params[keyword[P,Q]]", P=ARGUMENTS, Q=ARGUMENTS)
row(
    "keyword-only:default",
    "{p:named P}, {q:named Q}={const Q}, *, {r:named R}={const R}",
    "params[keywords[P,Q,R]]",
    P=ARGUMENTS,
    Q=CONSTANTS,
    R=CONSTANTS,
)
row(
    "positional-only",
    "{p:named P}, {q:named Q}, /",
    "params[positional[P,Q]]",
    P=ARGUMENTS,
    Q=ARGUMENTS,
)
row("star", "{p:named P}, *{q:named rest[Q]}", "params[star[P,Q]]", P=ARGUMENTS, Q=PLAIN)
row("args:all", "{p:P}, {q:Q}", "args[default[P,Q]]", plain=True)
row("omitted", "{p:P}", "args[default[P,Q]]")
row("args:all of three", "{p:P}, {q:Q}, {r:R}", "args[defaults[P,Q,R]]", plain=True)
row("omitted:two", "{p:P}", "args[defaults[P,Q,R]]")
row("omitted:last", "{p:P}, {q:Q}", "args[defaults[P,Q,R]]")
row("args:keyword", "{p:P}, q={q:Q}", "args[keyword[P,Q]]", plain=True)
row("args:keywords", "{p:P}, {q:Q}, r={r:R}", "args[keywords[P,Q,R]]", plain=True)
row("omitted:keyword", "{p:P}, {q:Q}", "args[keywords[P,Q,R]]")
row("omitted:both", "{p:P}", "args[keywords[P,Q,R]]")
row("args:star", "{p:P}, {many Q}", "args[star[P,Q]]", plain=True)
row("keyword:one", "p={p:P}", "args[one[P]]")
row("keyword:last", "{p:P}, q={q:Q}", "args[G[P,Q]]", G=("two", "default"), weight=2)
row("keyword:swapped", "q={q:Q}, p={p:P}", "args[G[P,Q]]", G=("two", "default", "keyword"))
row("keyword:skipping", "{p:P}, r={r:R}", "args[G[P,Q,R]]", G=("defaults", "keywords"))
row("keyword:two", "{p:P}, r={r:R}, q={q:Q}", "args[G[P,Q,R]]", G=("three", "defaults", "keywords"))
row("unpacked:pair", "*{pair[P,Q]}", "args[G[P,Q]]", G=("two", "default"), P=PLAIN, Q=PLAIN)
row("unpacked:rest", "{p:P}, *{triple[Q]}", "args[star[P,Q]]")
row("rest:len", "len({var rest[T]})", "int")
row("rest:item", "{var rest[T]}[{index}]", "T", weight=3)
row("rest:each", "{var rest[T]}", "over[T]", weight=3)

# Numba inlines these: they neither recur nor leave their function ("Inner function and closure").
INNER = Section("inner functions", 0.25, 0.2)
row = INNER.row
row(
    "inner",
    DEF.replace("fn[S,R]", "inner[S,R]"),
    opens="function returns[R]",
    R=RESULTS,
    weight=6,
)
row(
    "inner:lambda",
    "{new inner[S,R]} = lambda {params S}: {^R}",
    opens="function",
    R=RESULTS,
    weight=2,
)
row(
    "nonlocal",
    """def {new inner[one[T],T]}({p:param T}):
    nonlocal {v:own T}
    {v} = {^T} - {v}
    return {v}""",
    opens="function",
    T=PLAIN,
    weight=2,
)

CLOSURES = Section("closures", 0.25, 0.2)
row = CLOSURES.row
_MADE = """
    @njit({options option})
    def {f:temp fn[S,R]}({params S}):
        {^body}
        return {^R}
    return {f}"""
row(
    "factory",
    "def {new factory[single[V],fn[S,R]]}({k:capture V}):" + _MADE,
    needs="module",
    opens="function returns[R]",
    V=CONSTANTS,
    R=(*RESULTS, "results"),
    plain=True,
    weight=0,
)
row(
    "factory:two",
    "def {new factory[positional[V,W],fn[S,R]]}({k:capture V}, {m:capture W}):" + _MADE,
    needs="module",
    opens="function returns[R]",
    V=Heads([*map(head, CONSTANTS), "fn"]),
    W=Heads([*map(head, CONSTANTS), "fn"]),
    R=(*RESULTS, "results"),
    plain=True,
    weight=0,
)
row("made", "{new F} = {var factory[C,F]}({const args[C]})", needs="module", plain=True, weight=0)
row(
    "lambda",
    "{new fn[S,R]} = njit({options option})(lambda {params S}: {^R})",
    needs="module",
    opens="function",
    R=RESULTS,
)
row(
    "lambda:two on a line",
    "{new fn[one[P],R]}, {new fn[one[P],R]} = "
    "map(njit({options option}), (lambda {p:param P}: {^R}, lambda {p}: {^twin R}))",
    needs="module",
    opens="function",
    P=ARGUMENTS,
    R=RESULTS,
)
row(
    "namesake",
    """@njit({options option})
def same({params S}):
    {^body}
    return {^R}
{new fn[S,R]} = same""",
    needs="module",
    opens="function returns[R]",
    R=RESULTS,
)
row("rewrap", "{new fn[S,R]} = njit({options option})({var fn[S,R]}.py_func)", needs="module")
row(
    "higher-order",
    """@njit
def {new apply[P,R]}(function, {p:param P}):
    {q:param R} = function({p})
    {^body}
    return {^R}""",
    needs="module",
    opens="function returns[R]",
    P=PLAIN,
    R=PLAIN,
)
row("higher-order:call", "{var apply[P,R]}({var fn[one[P],R]}, {P})", "R", weight=4)
row("map", "list(map({var fn[one[P],R]}, {list[P]}))", "list[R]", P=PLAIN, R=PLAIN)
row(
    "higher-order:one",
    "@njit\ndef {new fn[one[P],R]}({p:param P}):\n    return {^R}",
    needs="module",
    opens="function",
    P=PLAIN,
    R=PLAIN,
)

# One path has to return with no recursion, for Numba to infer the type ("Recursive calls").
RECURSION = Section("recursion", 0.07, 0.3)
row = RECURSION.row
row(
    "recur",
    """@njit({options flag})
def {f:new fn[two[small,T],T]}({p:param small}, {q:param T}):
    if {p} <= 0:
        return {^T}
    {v:then T} = {f}({p} - 1, {^T})
    {^body}
    return {^T}""",
    needs="module",
    opens="function returns[T]",
    T=RESULTS,
)
row(
    "recur:mutual",
    """@njit({options flag})
def {g:temp fn[two[small,T],T]}({p:param small}, {q:param T}):
    if {p} <= 0:
        return {q}
    return {f:new fn[two[small,T],T]}({p} - 1, {^T})
@njit
def {f}({p}, {q}):
    if {p} <= 0:
        return {^T}
    return {g}({p} - 1, {^T})""",
    needs="module",
    opens="function",
    T=PLAIN,
)
