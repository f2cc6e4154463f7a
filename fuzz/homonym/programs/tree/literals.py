"""Literals. A tree has each as text, and the source only has the value that it parses to."""

import math
import random

import numpy as np

from homonym.errors import BadInput
from homonym.programs.tree import types

_MOST_CHARACTERS = 200
_ANY_MAGNITUDE = 0.35  # Of the numbers that are not small.
_STRINGS = ("a", "b", "ab", "", "a b", "Ab1", "12", " a\t", "a,b,a", "é", "ß\n", "ǅ", "€a", "😀b")
_EDGE_FLOATS = ("nan", "inf", "-inf", "-0.0", "0.1", "1e+30", "1e-30", "16777217.0")


def parsed(text: str, type_: str) -> object:
    """Raises BadInput unless `text` is a value of the type."""
    try:
        if len(text) > _MOST_CHARACTERS:
            raise ValueError
        if type_ in types.INTEGERS:
            limits = np.iinfo(types.dtype_name(type_))
            if not limits.min <= int(text) <= limits.max:
                raise ValueError
            return int(text)
        if type_ in types.FLOATS:
            return float(text)
        if type_ in types.COMPLEXES:
            if not math.isfinite(abs(complex(text))):
                raise ValueError
            return complex(text)
        if type_ == "bool":
            return {"True": True, "False": False}[text]
        return {"str": text, "bytes": text.encode()}[type_]
    except (ValueError, KeyError, OverflowError):
        raise BadInput(f"{text[:40]!r} is not a valid {type_}") from None


def spelled(text: str, type_: str) -> str:
    """As a Python literal, with no dtype."""
    value = parsed(text, type_)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("nan", "np.nan").replace("inf", "np.inf")
    return repr(value)


def drawn(type_: str, source: random.Random, edges: float) -> str:
    """`edges` is the chance of a value at an end of the type's range, or of any magnitude."""
    is_edge = source.random() < edges
    if is_edge and type_ in (*types.INTEGERS, *types.FLOATS) and source.random() < _ANY_MAGNITUDE:
        return _of_any_magnitude(type_, source)
    if type_ in types.INTEGERS:
        limits = np.iinfo(types.dtype_name(type_))
        low, high = int(limits.min), int(limits.max)
        ends = [low, low + 1, high - 1, high, high // 2 + 1, min(high, 255), min(high, 2**31)]
        return str(source.choice(ends) if is_edge else source.randint(max(low, -3), 7))
    if type_ in types.FLOATS:
        usual = source.randint(-4, 7) / source.choice([1, 1, 2])
        return source.choice(_EDGE_FLOATS) if is_edge else repr(usual)
    if type_ in types.COMPLEXES:
        return repr(complex(source.randint(-3, 4), source.randint(-3, 4)))
    return source.choice(("True", "False") if type_ == "bool" else _STRINGS)


def _of_any_magnitude(type_: str, source: random.Random) -> str:
    if type_ in types.FLOATS:
        return repr(float(f"{source.uniform(-1, 1) * 2.0 ** source.randint(-20, 70):.6g}"))
    limits = np.iinfo(types.dtype_name(type_))
    return str(source.randint(int(limits.min), int(limits.max)) >> source.randrange(limits.bits))


def plainest(type_: str, span: range | None = None) -> tuple[str, ...]:
    """In order. One comes before zero, since more is defined for it."""
    if span:
        return tuple(map(str, sorted(span, key=lambda n: (n != 1, abs(n)))[:2]))
    if type_ in types.COMPLEXES:
        return ("1j",)
    if type_ in types.FLOATS:
        return "1.0", "0.0", "2.0"
    others = {"bool": ("True", "False"), "str": ("a", ""), "bytes": ("a",)}
    return others.get(type_, ("1", "0", "2"))
