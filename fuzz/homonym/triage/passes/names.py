"""Passes over names, for failures that need some of them to stay related."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Function

_PLAIN = tuple("fghkmnpqrs")


def simpler_names(case: Case, failing: int) -> Iterator[Case]:
    """A letter for a name: wherever it occurs, then where it begins a name, then on its own."""
    functions = case.functions.values()
    if all(function.kind != "kernel" for function in functions):
        return  # `plain_names` does as much in one run, where no name derives from another.
    names = [*dict.fromkeys(name for f in functions for name in (f.name, f.scope) if name)]
    letter = next((letter for letter in _PLAIN if letter not in names), None)
    for name in sorted(names, key=len):
        if letter and name not in _PLAIN:
            yield _respelled(case, re.escape(name), letter)
            yield _respelled(case, rf"^{re.escape(name)}(?![^\W_])", letter)
            yield _respelled(case, rf"^{re.escape(name)}$", letter)


def _respelled(case: Case, pattern: str, letter: str) -> Case:
    def change(function: Function) -> Function:
        name, scope = (re.sub(pattern, letter, old) for old in (function.name, function.scope))
        return replace(function, name=name, scope=scope)

    return edit.rewrite(case, Function, change)
