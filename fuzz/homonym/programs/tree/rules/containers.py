"""Tuples, lists, sets and dicts. A set has no order, so only sorted items come out of one."""

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.control import CONTROL, LOOPED
from homonym.programs.tree.rules.scalars import COMPARISONS
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import ITEMS, KEYS, PLAIN, TUPLES, VALUES, head, of

_SORTED = (*PLAIN, "int32", "str")
_MEMBERS = ("int", "uint8", "pair[int,int]")
_LISTS, _SETS = ("list", "tlist"), ("set", "tset")
_PAIRS = of("pair[T,U]", PLAIN, PLAIN)


def _all(word: str) -> tuple[str, ...]:
    return tuple(type_ for type_ in VALUES if head(type_) == word)


TUPLE = Section("tuples", 0.22, 0.2, brings=TUPLES)
row = TUPLE.row
row("tuple", "({V}, {W})", "pair[V,W]", leaf=True)
row("tuple:three", "({T}, {T}, {T})", "triple[T]", leaf=True)
row(
    "namedtuple", '{Point:named points} = namedtuple("Point", "x y")', needs="module", marks="fixed"
)
row("point", "{var points}({T}, {T})", "point[T]", leaf=True)
row("point-by-name", "{var points}(y={T}, x={T})", "point[T]", T=PLAIN)
row("field:$", "{point[T]}.$", "T", each="x y", T=PLAIN)
row("item:first", "{pair[V,W]}[0]", "V", V=PLAIN, W=PLAIN)
row("item:last", "{var pair[V,W]}[-1]", "W", weight=2)
row("item:tuple", "{H[T]}[{index}]", "T", H=("triple", "point"), T=PLAIN)
row("slice:tuple $", "{triple[T]}[$]", "pair[T,T]", each="1: :2 ::2", T=PLAIN, weight=0.4)
row("slice:reversed tuple", "{triple[T]}[::-1]", "triple[T]", T=PLAIN, weight=0.4)
row("add:tuples", "{pair[T,T]} + ({T},)", "triple[T]", T=PLAIN)
row("unpacked:tuple", "(*{pair[T,T]}, {T})", "triple[T]", T=PLAIN)
row("unpack", "{new V}, {new W} = {pair[V,W]}", V=(*PLAIN, "pair[int,int]"), W=PLAIN, weight=2)
row("unpack:again", "{set V}, {set W} = {pair[V,W]}", V=PLAIN, W=PLAIN, weight=2)
row("unpack:three", "{new T}, {set T}, {new T} = {H[T]}", H=("triple", "vec", "list"), T=PLAIN)
row("unpack:nested", "({new int}, {new int}), {new T} = {pair[pair[int,int],T]}", T=PLAIN)
row("members", "{H[T]}", "over[T]", H=("triple", "point"), T=PLAIN)
row("two", "({T}, {T})", "over[T]", T=LOOPED[:-1], plain=True)
row("compare:tuples $", "{V} $ {V}", "bool", each=COMPARISONS, V=_PAIRS, when=c.no_nan, weight=0.3)
row("in:tuple", "{T} in {triple[T]}", "bool", T=PLAIN, when=c.no_nan)
row("tuple.index", "{triple[int]}.index({int})", "int", weight=0.5)
row("len:tuple", "len({var V})", "int", V=TUPLES, weight=0.5)
row("$:tuple", "$({triple[T]})", "T", each="min max sum", T=PLAIN, when=c.tidy, weight=0.5)

LIST = Section("lists", 0.2, 1.5, brings=of("list[T]", PLAIN) * 4 + _all("list"), along=(CONTROL,))
row = LIST.row
row("list", "[{many V}]", "list[V]", leaf=True)
row("list-of", "list({over[T]})", "list[T]", T=PLAIN)
_FILLED = """{v:new list[V]} = []
for {each T} in {over[T]}:
    {^body}
    {v}.append({^V})
    {^body}"""
row("list.append:in a loop", _FILLED, T=LOOPED, V=ITEMS, weight=6)
# Numba infers the type of an empty list from what is added to it later.
row("list.append:later", "{v:^new list[V]} = []\n{^block}\n{v}.append({^V})", V=ITEMS, weight=4)
row("mul:list", "{list[T]} * {small}", "list[T]", T=PLAIN)
row("add:lists", "{list[V]} + {list[V]}", "list[V]", V=ITEMS)
row("add:lists in place", "{set list[V]} += {list[V]}[:2]")
row("mul:list in place", "{set list[V]} *= {0..2}", weight=0.5)
row(
    "compare:lists $",
    "{list[T]} $ {list[T]}",
    "bool",
    each=COMPARISONS,
    T=PLAIN,
    when=c.no_nan,
    weight=0.3,
)
row("sorted", "sorted({H[T]})", "list[T]", H=("list", "vec"), T=PLAIN, when=c.ordered, weight=0.5)
row(
    "sorted:reversed",
    "sorted({list[T]}, reverse={bool})",
    "list[T]",
    T=PLAIN,
    when=c.ordered,
    weight=0.3,
)
row("np.array", "np.array({list[T]}, {dtype T})", "vec[T]", T=PLAIN)
row("np.array:inferred", "np.array({var list[T]})", "vec[T]", T=PLAIN, when=c.filled, weight=5)
row(
    "np.asarray:list", "np.asarray({L[T]})", "vec[T]", L=(*_LISTS, "triple"), T=PLAIN, when=c.filled
)
row("heapq.heapify", "heapq.heapify({var list[T]})", T=PLAIN, when=c.ordered, weight=0.4)
row("heapq.heappush", "heapq.heappush({var list[T]}, {T})", T=PLAIN, when=c.ordered, weight=0.4)
row("heapq.heappop", "heapq.heappop({var list[T]})", "T", T=PLAIN, when=c.ordered, weight=0.4)
row(
    "heapq.$",
    "heapq.$({var list[T]}, {T})",
    "T",
    each="heappushpop heapreplace",
    T=PLAIN,
    when=c.ordered,
    weight=0.3,
)
row("heapq.$", "heapq.$({1..3}, {list[int]})", "list[int]", each="nsmallest nlargest", weight=0.2)
row("reduce", "functools.reduce(lambda a, b: a - b, {list[T]}, {T})", "T", T=PLAIN, weight=0.4)
row("filter", "list(filter(lambda a: a > 0, {list[T]}))", "list[T]", T=PLAIN, weight=0.4)
row("slice:list", "{var list[V]}[{slice}]", "list[V]", weight=2)
# These serve typed lists too.
row("items", "{var L[V]}", "over[V]", L=_LISTS, plain=True, weight=4)
row("len:list", "len({var L[V]})", "int", L=_LISTS, weight=2)
row("truth:list", "bool({var L[V]})", "bool", L=_LISTS)
row("item:list", "{var L[V]}[{index}]", "V", L=_LISTS, weight=3)
row("in:list", "{T} in {var L[T]}", "bool", L=_LISTS, T=_SORTED, when=c.no_nan)
row(
    "$:list",
    "$({var L[T]})",
    "T",
    each="min max sum",
    L=_LISTS,
    T=PLAIN,
    when=c.both(c.filled, c.tidy),
    weight=0.5,
)
row("store:list", "{var L[V]}[{index}] = {V}", L=_LISTS, weight=2)
row("store:list slice", "{var L[T]}[{0..1}:2] = {L[T]}[:2]", L=_LISTS, T=PLAIN)
row("del:item", "del {var L[V]}[{index}]", L=_LISTS)
row("del:slice", "del {var L[V]}[{0..1}:{small}]", L=_LISTS)
row("list.append", "{var L[V]}.append({V})", L=_LISTS, weight=6)
row("list.insert", "{var L[V]}.insert({index}, {V})", L=_LISTS)
row("list.extend", "{var L[T]}.extend({H[T]})", L=_LISTS, H=("list", "triple"), T=PLAIN)
row("list.pop", "{var L[V]}.pop()", "V", L=_LISTS)
row("list.pop:at", "{var L[V]}.pop({index})", "V", L=_LISTS)
row("list.remove", "{var L[T]}.remove({T})", L=_LISTS, T=_SORTED, when=c.no_nan, weight=0.5)
row("list.$", "{var L[T]}.$({T})", "int", each="index count", L=_LISTS, T=_SORTED, when=c.no_nan)
row("list.$", "{var L[V]}.$()", each="reverse clear", L=_LISTS, weight=0.7)
row("list.sort", "{var L[T]}.sort()", L=_LISTS, T=_SORTED, when=c.ordered, weight=0.4)
row("list.copy", "{var L[V]}.copy()", "L[V]", L=_LISTS)

TYPED = Section("typed lists", 0.07, 4, brings=_all("tlist"), along=(LIST,))
row = TYPED.row
row("List", "List([{many V}])", "tlist[V]", leaf=True)
row("List.empty_list", "List.empty_list(types.{numba T})", "tlist[T]", T=(*PLAIN, "int32", "str"))
row("List.append", "{v:new tlist[V]} = List()\n{v}.append({V})", V=ITEMS, weight=3)
row("slice:List", "{var tlist[V]}[{slice}]", "tlist[V]")
row(
    "compare:Lists $",
    "{var tlist[T]} $ {tlist[T]}",
    "bool",
    each="== !=",
    T=PLAIN,
    when=c.no_nan,
    weight=0.5,
)
row("seen:List", "[{v:temp V} for {v} in {var tlist[V]}]", "seen", V=ITEMS, plain=True, weight=8)
row("seen:typed", "{var V}", "seen", V=(*_all("tlist"), *_all("dict")), plain=True)

SET = Section("sets", 0.05, 4, brings=(*_all("set"), "tset[int]"), along=(CONTROL,))
row = SET.row
_UPDATES = "update difference_update intersection_update symmetric_difference_update"
_ALGEBRA = "union difference intersection symmetric_difference"
row("set", "{{{many T}}}", "set[T]", leaf=True)
row("set-of", "set({H[int]})", "set[int]", H=("list", "vec", "triple"))
row("Set", "{v:new tset[T]} = Set.empty(types.{numba T})\n{v}.add({T})", T=("int", "uint8"))
row("set.$", "{var H[T]}.$({T})", each="add discard remove", H=_SETS, weight=2)
row("set.clear", "{var set[T]}.clear()", weight=0.3)
row("set.$", "{var set[T]}.$({set[T]}.copy())", each=_UPDATES)
row("set.$", "{set[T]}.$({set[T]})", "set[T]", each=_ALGEBRA, T=_MEMBERS)
row("set.$", "{set[T]}.$({set[T]})", "bool", each="issubset issuperset isdisjoint", T=_MEMBERS)
row("set-algebra:$", "{set[T]} $ {set[T]}", "set[T]", each="| & - ^", T=_MEMBERS, weight=0.5)
row("set-algebra:$=", "{set set[T]} $= {set[T]}", each="| & - ^", weight=0.5)
row("compare:sets $", "{set[T]} $ {set[T]}", "bool", each=COMPARISONS, T=_MEMBERS, weight=0.4)
row("in:set", "{T} in {var H[T]}", "bool", H=_SETS, weight=2)
row("len:set", "len({var H[T]})", "int", H=_SETS)
row("seen:Set", "set([{v:temp T} for {v} in {var tset[T]}])", "seen", plain=True)

DICT = Section("dicts", 0.1, 4, brings=_all("dict")[:2] * 16 + _all("dict"), along=(CONTROL,))
row = DICT.row
_SCALARS = (*PLAIN, "int32", "float32", "bool", "str")
row("dict", "{{{K}: {V}}}", "dict[K,V]", needs="!const", leaf=True)
row("dict:three", "{{{K}: {V}, {K}: {V}, {K}: {V}}}", "dict[K,V]", K=KEYS, V=_SCALARS)
row("dict:by name $", '{{"a": {T}, "b": {T}, "c": {U}}}["$"]', "T", each="a b", T=PLAIN, U=PLAIN)
row("dict-of", "dict([({int}, {T}), ({int}, {T})])", "dict[int,T]", T=PLAIN)
row(
    "Dict.empty",
    "Dict.empty(types.{numba K}, types.{numba V})",
    "dict[K,V]",
    K=KEYS[:-1],
    V=_SCALARS,
)
row("Dict:$", "{v:new dict[K,V]} = $\n{v}[{K}] = {V}", each="Dict() dict()", K=KEYS, V=ITEMS)
row("store:dict", "{var dict[K,V]}[{K}] = {V}", weight=5)
row("add:to item", "{d:var dict[K,T]}[{k:var K}] = {d}.get({k}, {T}) + {T}", T=PLAIN, weight=2)
row("item:dict", "{var dict[K,V]}[{K}]", "V")
row("del:key", "if {k:var K} in {d:var dict[K,V]}:\n    del {d}[{k}]")
row("dict.$", "{var dict[K,V]}.$({K}, {V})", "V", each="get pop", V=_SCALARS)
row("dict.get:optional", "{var dict[K,T]}.get({K})", "optional[T]", T=PLAIN)
row("dict.setdefault", "{var dict[K,V]}.setdefault({K}, {V})")
row("dict.popitem", "{var dict[K,T]}.popitem()[1]", "T", T=PLAIN)
row("dict.update", "{var dict[K,V]}.update({dict[K,V]})")
row("dict.clear", "{var dict[K,V]}.clear()", weight=0.4)
row("dict.copy", "{var dict[K,V]}.copy()", "dict[K,V]")
row("keys", "{var dict[K,V]}", "over[K]", weight=6)
row("dict.keys", "{var dict[K,V]}.keys()", "over[K]", weight=2)
row("dict.values", "{var dict[K,V]}.values()", "over[V]", weight=2)
_ITEMS = "for {each K}, {each V} in {var dict[K,V]}.items():\n    {^block}"
row("dict.items", _ITEMS, opens="loop", weight=2)
row("in:dict", "{K} in {var dict[K,V]}", "bool", weight=2)
row("len:dict", "len({var dict[K,V]})", "int")
row("compare:dicts $", "{dict[int,int]} $ {dict[int,int]}", "bool", each="== !=", weight=0.4)
row("seen:dict", "list({var dict[K,V]}.items())", "seen", V=ITEMS, plain=True, weight=8)
