"""The types of trees. A type is text, such as `dict[str,vec[float]]`.

A *pattern* is a type in which a capital letter stands for a type, or for the word before a bracket.
"""

import functools
import re
from collections.abc import Mapping

Bindings = dict[str, str]

_LETTER = re.compile(r"\b[A-Z]\b")
_WORD = re.compile(r"\b[a-z]\w*")


class Heads(frozenset[str]):
    """As the domain of a letter: every type that starts with one of these words."""

    def __contains__(self, type_: object) -> bool:
        return super().__contains__(head(str(type_)))


Domain = tuple[str, ...] | Heads


@functools.lru_cache(maxsize=1 << 14)
def split(type_: str) -> tuple[str, tuple[str, ...]]:
    """The word before the bracket, and the types inside."""
    word, _, inside = type_.partition("[")
    parts, depth, start = [], 0, 0
    for at, character in enumerate(inside):
        depth += {"[": 1, "]": -1}.get(character, 0)
        if depth < 0 or (depth == 0 and character == ","):
            parts.append(inside[start:at])
            start = at + 1
    return word, tuple(parts)


def head(type_: str) -> str:
    return type_.partition("[")[0]


@functools.lru_cache(maxsize=1 << 14)
def letters(pattern: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_LETTER.findall(pattern)))


@functools.lru_cache(maxsize=1 << 14)
def words(pattern: str) -> frozenset[str]:
    return frozenset(_WORD.findall(pattern))


def filled(pattern: str, bindings: Mapping[str, str]) -> str:
    if not letters(pattern):
        return pattern
    return _LETTER.sub(lambda letter: bindings.get(letter[0], letter[0]), pattern)


def match(pattern: str, type_: str, bindings: Mapping[str, str]) -> Bindings | None:
    """`bindings`, with those added under which the pattern is the type."""
    found = dict(bindings)
    return found if _matches(pattern, type_, found) else None


def _matches(pattern: str, type_: str, found: Bindings) -> bool:
    if pattern.isupper() and len(pattern) == 1:
        return found.setdefault(pattern, type_) == type_
    (word, patterns), (other, types) = split(pattern), split(type_)
    if (found.setdefault(word, other) if word.isupper() else word) != other:
        return False
    pairs = zip(patterns, types, strict=False)
    return len(patterns) == len(types) and all(_matches(p, t, found) for p, t in pairs)


def of(pattern: str, *domains: tuple[str, ...]) -> tuple[str, ...]:
    """The pattern, with its letters filled from the domains in every way."""
    found = [pattern]
    for letter, domain in zip(letters(pattern), domains, strict=True):
        found = [filled(each, {letter: type_}) for each in found for type_ in domain]
    return tuple(found)


# `int`, `float` and `complex` are Python's, and the widest of NumPy's.
NARROW = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64")
INTEGERS = ("int", *NARROW)
SIGNED = ("int", "int8", "int16", "int32")
FLOATS = ("float", "float32")
COMPLEXES = ("complex", "complex64")
PLAIN = ("int", "float")
REALS = (*INTEGERS, *FLOATS)
NUMBERS = (*REALS, *COMPLEXES)
DTYPES = (*NUMBERS, "bool")
RANKS = {"vec": 1, "mat": 2, "cube": 3}
ARRAYS = of("A[T]", tuple(RANKS), DTYPES)

KEYS = ("int", "str", "uint8", "pair[int,int]")
ITEMS = (*PLAIN, "bool", "str", "int32", "float32", "complex", "pair[int,float]", "vec[float]")
TUPLES = (
    *of("pair[V,W]", (*PLAIN, "bool", "str", "uint8", "pair[int,int]"), PLAIN),
    *of("triple[T]", (*PLAIN, "str")),
    *of("point[T]", PLAIN),
)
IMMUTABLE = (*DTYPES, "str", "bytes", "color", "level", "date", "days", *TUPLES)
FROZEN = of("frozen[V]", ARRAYS)
OPTIONALS = of("optional[T]", PLAIN)
# What a module's global, a closure's capture and a default can be.
CONSTANTS = (*IMMUTABLE, *FROZEN)
VALUES = (
    *IMMUTABLE,
    *ARRAYS,
    *OPTIONALS,
    *of("L[V]", ("list", "tlist"), ITEMS),
    *of("tlist[V]", ("tlist[int]", "dict[int,int]")),
    "list[list[int]]",
    *of("H[T]", ("set", "tset"), ("int", "uint8", "pair[int,int]")),
    *of("dict[K,V]", KEYS, (*ITEMS, "tlist[int]", "dict[int,int]")),
    *of("pair[V,int]", ("vec[int]", "mat[float]", "list[int]")),
    *("record", "records", "number"),
)
# What Python can pass to a compiled function, with no compile of its own to build it.
ARGUMENTS = (
    *CONSTANTS,
    *ARRAYS,
    *OPTIONALS,
    *of("list[T]", PLAIN),
    "set[int]",
    "record",
    "records",
)
ARGUMENTS += ("tlist[int]", "rng")
OPERANDS = (*ARGUMENTS, "small", "index")
# Those that a variable can be given again. Each function and iterator has a type of its own.
ASSIGNABLE = Heads([*map(head, VALUES), "frozen", "box", "cell"])
STORABLE = Heads([*ASSIGNABLE, "fn", "iter", "flat", "rng"])
# A value of such a type is no expression by itself, but a piece of a call or a definition.
PIECES = frozenset(["args", "params", "option", "flag", "slice", "spec"])

CALLABLE = Heads(["fn", "host"])  # By a history.

FUNCTIONS = Heads([*CALLABLE, "inner", "factory", "apply", "ufunc", "stencil", "cfunc"])

_NUMPY = {"int": "int64", "float": "float64", "complex": "complex128"}


_KNOWN = frozenset([*VALUES, *CONSTANTS])


def is_usual(type_: str) -> bool:
    """False for a value that Numba does not promise, such as a list of functions."""
    return type_ in _KNOWN or type_ not in ASSIGNABLE or head(type_) in ("box", "cell")


def thawed(type_: str) -> str:
    return split(type_)[1][0] if head(type_) == "frozen" else type_


def dtype_name(scalar: str) -> str:
    return _NUMPY.get(scalar, scalar)


def numba_name(type_: str) -> str:
    """As a signature in a string has it."""
    word, parts = split(type_)
    if word in RANKS:
        return f"{numba_name(parts[0])}[{', '.join(':' * RANKS[word])}]"
    return {"bool": "boolean", "str": "unicode_type"}.get(word) or dtype_name(word)
