"""Names as feedback: what a compiler called its own things, tried as the user's names."""

import random
import re
from collections.abc import Sequence

from msgspec.structs import replace

from homonym.case import edit, limits
from homonym.case.model import Case

_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def harvest(case: Case, symbols: Sequence[str]) -> list[str]:
    """The symbols of a run that the case did not choose, and that can serve as names."""
    own = {function.name for function in case.functions.values()}
    fitting = (s for s in symbols if 0 < len(s.encode()) <= limits.NAME_BYTES and "/" not in s)
    return [symbol for symbol in dict.fromkeys(fitting) if symbol not in own]


def near_misses(name: str) -> list[str]:
    """What the compiler may call the next such thing, or the one before."""
    number = _LAST_NUMBER.search(name)
    if not number:
        return [f"{name}_0", f"{name}_1"]
    values = [value for value in (int(number[0]) + 1, int(number[0]) - 1) if value >= 0]
    return [f"{name[: number.start()]}{value}{name[number.end() :]}" for value in values]


def planted(case: Case, names: Sequence[str], source: random.Random) -> Case:
    """`case` with one function renamed. Its results must not change."""
    name = source.choice(names)
    if source.random() < 0.25:
        name = source.choice(near_misses(name))
    function = source.choice(list(case.functions.values()))
    return edit.with_function(case, replace(function, name=name))
