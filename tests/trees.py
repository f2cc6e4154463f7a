"""Tree programs built by hand. A letter is taken from the parts, or given, or else is `int`."""

from homonym.case.model import MAIN, Call, Case, Definition, Module, Process, Tree
from homonym.programs.tree import types
from homonym.programs.tree.check import gives
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.table import BINDERS, EXPRESSIONS

_DEFAULTS = {"A": "vec", "F": "fn", "L": "list"}


def t(name, *parts, **letters):
    """A number is a literal, and a list is a block. Names that the rule fixes are left out."""
    rule, given, built = RULES[name], iter(parts), []
    for hole in rule.holes:
        is_fixed = hole.kind in ("param", "capture", "named")
        built.append(hole.name if is_fixed else _part(next(given), hole))
        is_typed = hole.kind not in BINDERS and isinstance(built[-1], Tree) and built[-1].rule
        if is_typed:
            pattern = f"params[{hole.pattern}]" if hole.kind == "params" else hole.pattern
            letters = types.match(pattern, gives(built[-1]), letters) or letters
    assert next(given, None) is None
    return Tree(
        name, tuple(letters.get(x) or _DEFAULTS.get(x, "int") for x in rule.letters), tuple(built)
    )


def _part(value, hole):
    if isinstance(value, list):
        return Tree(parts=tuple(_value(item) for item in value))
    if hole.kind not in EXPRESSIONS:
        return value if isinstance(value, Tree) else str(value)
    if isinstance(value, int) and hole.pattern in ("small", "index"):
        return Tree(hole.pattern, (), (str(value),))
    return _value(value)


def _value(value):
    if isinstance(value, int | float):
        return Tree("literal", (type(value).__name__,), (str(value),))
    return value


def function(name, params, *body, rule="def", options=(), returns="int"):
    """The last of `body` is its result."""
    return t(rule, list(options), name, params, list(body[:-1]), body[-1], R=returns)


def program(*definitions, steps=None, args=None):
    """By default, it calls f1 once."""
    steps = steps or [Call("f1", given=args or t("args:one", 3))]
    return Case(
        "numba", (Module(MAIN, (), tuple(map(Definition, definitions))),), Process(tuple(steps))
    )


def vector(*items):
    return t("array", list(items), T=type(items[0]).__name__)
