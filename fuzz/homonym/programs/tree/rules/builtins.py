"""Python's built-in functions and operators, in the forms that other sections lack."""

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.control import CONTROL
from homonym.programs.tree.rules.scalars import SYMBOLS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import PLAIN

_DO = ":\n    {^block}"
_RANGE = "range({index}, {index}, {index})"
_SEQUENCES = ("list", "triple", "vec")

BUILTINS = Section("builtins", 0.14, 0.5, along=(CONTROL,), brings=("bool", "float"))
row = BUILTINS.row
for name, symbol in SYMBOLS.items():
    defined = c.both(c.tidy, c.last(c.nonzero))
    row(f"{name}:int and float", f"{{int}} {symbol} {{float}}", "float", when=defined, weight=0.5)
    row(f"{name}:float and int", f"{{float}} {symbol} {{int}}", "float", when=defined, weight=0.5)
    row(
        f"{name}:truth and int", f"bool({{bool}}) {symbol} {{int}}", "int", when=defined, weight=0.5
    )
row("add:truths", "bool({bool}) + bool({bool})", "int")
row("neg:truth", "-bool({bool})", "int")
row("pos", "+{T}", "T", T=PLAIN, weight=0.5)
row("pow:any power", "{float} ** {index}", "rough[float]", when=c.both(c.tidy, c.first(c.nonzero)))
row("pow:builtin", "pow({int}, {small})", "int", when=c.arithmetic("**"))
row("pow:in place", "{set int} **= {small}", when=c.arithmetic("**"), weight=0.5)
row("round:int", "round({int})", "int", weight=0.5)
row("round:any digits", "round(float({float}), int({index}))", "float")
row("part:$", "{T}.$", "T", each="real imag conjugate()", T=PLAIN, weight=0.3)
row("$:three", "$({T}, {T}, {T})", "T", each="min max", T=PLAIN, when=c.one_zero)
row("$:mixed", "float($({int}, {float}))", "float", each="min max", when=c.tidy)
row("$:truths", "$({bool}, {bool})", "bool", each="min max", weight=0.5)
row("$:sequence", "$({H[T]})", "T", each="min max", H=_SEQUENCES, T=PLAIN, when=c.one_zero)
row("sum:start", "sum({H[T]}, {T})", "T", H=_SEQUENCES, T=PLAIN, when=c.tidy)
row("sum:range", f"sum({_RANGE})", "int")
row("range:any", _RANGE, "over[int]", weight=3)
row("len:any range", f"len({_RANGE})", "int")
row("in:any range", f"{{T}} in {_RANGE}", "bool", T=PLAIN)
row("range-part:$", f"{_RANGE}.$", "int", each="start stop step", weight=0.3)
row("slice.indices", "slice({index}, {index}, {index}).indices({small})", "triple[int]")
row("in:negated", "{T} not in {H[T]}", "bool", H=_SEQUENCES, T=PLAIN, when=c.no_nan)
_FROM = "for {each int}, {each T} in enumerate({over[T]}, {index})"
row("enumerate:from", _FROM + _DO, opens="loop", T=PLAIN)
_THREE = "for {each T}, {each U}, {each int} in zip({over[T]}, {over[U]}, {over[int]})"
row("zip:three", _THREE + _DO, opens="loop", T=PLAIN, U=PLAIN)
_NESTED = "for {each int}, ({each T}, {each U}) in enumerate(zip({over[T]}, {over[U]}))"
row("zip:counted", _NESTED + _DO, opens="loop", T=PLAIN, U=PLAIN)
row("getattr", 'getattr({T}, "real")', "T", T=PLAIN, weight=0.5)
row("getattr:default", 'getattr({T}, "absent", {T})', "T", T=PLAIN, weight=0.5)
row("hasattr:$", 'hasattr({T}, "$")', "bool", each="real absent", T=PLAIN, weight=0.3)
row("type", "type({T})({int})", "T", T=PLAIN, when=c.modest, weight=0.5)
row("isinstance:several", "isinstance({var V}, (float, str))", "bool", V=(*PLAIN, "bool", "str"))
row("hash:tuple", "hash(({T}, ({U}, {bool})))", "int", T=PLAIN, U=PLAIN, when=c.no_nan)
row("complex:one", "complex({T})", "complex", T=PLAIN, weight=0.5)
row("convert:int from truth", "int({bool})", "int", weight=0.5)
row("truth:tuple", "bool({triple[T]}[{0..3}:])", "bool", T=PLAIN, weight=0.3)
row(
    "compare:longer tuple $",
    "{pair[T,T]} $ {triple[T]}",
    "bool",
    each="< == >=",
    T=PLAIN,
    when=c.no_nan,
    weight=0.4,
)
row("slice:any of a list", "{list[T]}[{index}:{index}:{index}]", "list[T]", T=PLAIN)
row("list slice assignment", "{var L[T]}[{slice}] = {L[T]}", L=("list", "tlist"), T=PLAIN)
# Numba declines a step here as the program runs.
row("del:any slice", "del {var L[T]}[{index}:{index}]", L=("list", "tlist"), T=PLAIN)
row("list.index:between", "{var L[int]}.index({int}, {index}, {small})", "int", L=("list", "tlist"))
row("list.extend:itself", "{v:var L[T]}.extend({v})", L=("list", "tlist"), T=PLAIN, weight=0.5)
row("list.sort:reversed", "{var list[int]}.sort(reverse={bool})", weight=0.3)
