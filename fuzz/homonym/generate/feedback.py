"""Names as feedback: what a compiler called its own things, tried as the user's names."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from homonym.case import edit, limits
from homonym.case.model import Case, Function

_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_WORD = re.compile(r"[^\W\d_]+")
NEAR_MISS_SHARE = 0.2

_Pair = tuple[frozenset[str], str, str]  # A form of name, and a kind of place.


class NameSlot(NamedTuple):
    """Where a case has a name."""

    function: Function
    field: Literal["name", "scope"]

    @property
    def name(self) -> str:
        return self.function.name if self.field == "name" else self.function.scope


def places(case: Case) -> list[NameSlot]:
    functions = case.functions.values()
    scopes = {
        function.scope: NameSlot(function, "scope") for function in functions if function.scope
    }
    return [*(NameSlot(function, "name") for function in functions), *scopes.values()]


def harvest(case: Case, symbols: Sequence[str]) -> list[str]:
    """The symbols of a run that the case did not choose, and that can serve as names."""
    own = {place.name for place in places(case)}
    fitting = (s for s in symbols if 0 < len(s.encode()) <= limits.NAME_BYTES and "/" not in s)
    return [symbol for symbol in dict.fromkeys(fitting) if symbol not in own]


def near_misses(name: str) -> list[str]:
    """What the compiler may call the next such thing, or the one before."""
    number = _LAST_NUMBER.search(name)
    if not number:
        return [f"{name}_0", f"{name}_1"]
    values = [value for value in (int(number[0]) + 1, int(number[0]) - 1) if value >= 0]
    return [f"{name[: number.start()]}{value}{name[number.end() :]}" for value in values]


def planted(case: Case, place: NameSlot, name: str) -> Case:
    """`case` with one thing renamed. Its results must not change."""
    if place.field == "name":
        return edit.with_function(case, replace(place.function, name=name))
    return edit.rewrite(
        case, Function, lambda f: replace(f, scope=name) if f.scope == place.name else f
    )


class Planter:
    """Tries every form of generated name on every kind of thing, the least tried pair first.

    The *form* of a name is the words in it that the user did not supply.
    """

    def __init__(self) -> None:
        self._tried: Counter[_Pair] = Counter()

    def mutant(self, case: Case, symbols: Sequence[str], source: random.Random) -> Case | None:
        # A name that never reached the compiler cannot meet another there.
        seen = [p for p in places(case) if any(p.name in symbol for symbol in symbols)]
        supplied = {word for place in places(case) for word in _WORD.findall(place.name)}
        choices: dict[_Pair, list[tuple[NameSlot, str]]] = {}
        for name in harvest(case, symbols):
            form = frozenset(_WORD.findall(name)) - supplied
            for place in seen or places(case):
                # Renaming what a name was made from would only change the name.
                if not re.search(rf"(?<![^\W_]){re.escape(place.name)}(?![^\W_])", name):
                    key: _Pair = (form, place.function.kind, place.field)
                    choices.setdefault(key, []).append((place, name))
        if not choices:
            return None
        key = min(choices, key=lambda key: (self._tried[key], source.random()))
        self._tried[key] += 1
        place, name = source.choice(choices[key])
        if source.random() < NEAR_MISS_SHARE:
            name = source.choice(near_misses(name))
        return planted(case, place, name)
